package scaleup

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const textStatusSample = `Cluster-autoscaler status at 2024-03-11 09:20:31.5 +0000 UTC:
Cluster-wide:
  Health:      Healthy (ready=4 unready=0 (resourceUnready=0) notStarted=1 longNotStarted=0 registered=5 longUnregistered=0)
               LastTransitionTime: 2024-03-11 07:20:41.0032 +0000 UTC m=+25.5431

NodeGroups:
  Name:        apps
  Health:      Healthy (ready=3 unready=0 (resourceUnready=0) notStarted=1 longNotStarted=0 registered=4 longUnregistered=2 cloudProviderTarget=6 (minSize=1, maxSize=9))
               LastTransitionTime: 2024-03-11 07:20:41.0032 +0000 UTC m=+25.5431
  ScaleUp:     Backoff (ready=4 cloudProviderTarget=6)
               LastProbeTime:      2024-03-11 09:20:30.9011 +0000 UTC m=+7215.4410
               LastTransitionTime: 2024-03-11 09:17:02 +0000 UTC m=+7006.8699
  ScaleDown:   NoCandidates (candidates=0)
               LastTransitionTime: 2024-03-11 07:20:41.0032 +0000 UTC m=+25.5431

  Name:        old
  Health:      Unhealthy (ready=1 unready=0 notStarted=0 longNotStarted=0 registered=1 longUnregistered=0 cloudProviderTarget=1 (minSize=0, maxSize=12))
`

const yamlStatusSample = `autoscalerStatus: Running
clusterWide:
  health:
    status: Healthy
nodeGroups:
- health:
    cloudProviderTarget: 6
    maxSize: 9
    minSize: 1
    nodeCounts:
      longUnregistered: 2
      registered: {notStarted: 1, ready: 3, total: 4, suspended: 0}
    status: Healthy
  name: apps
  scaleUp:
    backoffInfo: {}
    lastTransitionTime: "2024-03-11T09:17:02Z"
    status: Backoff
- health: {cloudProviderTarget: 1, maxSize: 12, nodeCounts: {registered: {total: 1}}, status: Unhealthy}
  name: old
  scaleUp: {lastTransitionTime: null}
time: 2024-03-11 09:20:31.5 +0000 UTC
`

func TestBothFormatsSayTheSame(t *testing.T) {
	want := status{written: time.Date(2024, 3, 11, 9, 20, 31, 5e8, time.UTC), groups: []groupStatus{
		{name: "apps", sized: true, target: 6, min: 1, max: 9, registered: 4, notStarted: 1, longUnregistered: 2, backoff: true, changed: time.Date(2024, 3, 11, 9, 17, 2, 0, time.UTC)},
		{name: "old", sized: true, target: 1, max: 12, registered: 1, unhealthy: true},
	}}
	for _, text := range []string{textStatusSample, yamlStatusSample, strings.ReplaceAll(textStatusSample, "\n", "\r\n")} {
		got, err := parseStatus(text)
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(status{}, groupStatus{})); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}

func TestAStatusCutShortInventsNoMaximum(t *testing.T) {
	most := map[string]int{"apps": 9, "old": 12}
	for _, text := range []string{textStatusSample, yamlStatusSample} {
		for end := range len(text) {
			s, _ := parseStatus(text[:end])
			for _, g := range s.groups {
				if want, known := most[g.name]; known && g.sized && g.max != want {
					t.Fatalf("cut at %d: %+v", end, g)
				}
			}
		}
	}
}

func TestUnknownStatus(t *testing.T) {
	for _, text := range []string{"", "hello", "{{{", `{"version": 9, "pools": []}`, "- a\n- b"} {
		if s, err := parseStatus(text); err == nil {
			t.Errorf("%q gives %+v", text, s)
		}
	}
}

func FuzzStatus(f *testing.F) {
	f.Add(textStatusSample)
	f.Add(yamlStatusSample)
	f.Fuzz(func(t *testing.T, text string) {
		s, _ := parseStatus(text)
		for _, g := range s.groups {
			if g.name == "" || g.target < 0 || g.max < 0 || !g.sized && !s.damaged {
				t.Errorf("%+v in %+v", g, s)
			}
			parseCloudName(g.name)
		}
	})
}
