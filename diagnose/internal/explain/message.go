package explain

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/report"
)

// reason is what a tally counts: a blocker code, or for a shortage the resource. A wording that
// we don't know stands for itself.
type reason struct {
	code report.Code
	text string
}

// message is a scheduler's FailedScheduling message, without its half on preemption.
type message struct {
	// nodes is the N of "0/N nodes are available", or 0.
	nodes int
	tally map[reason]int
	// exhaustive is set for old schedulers, which counted every failed filter and not just the first.
	exhaustive bool
}

// prefiltered stands for nodes that the scheduler never tried because the pod names others.
var prefiltered = reason{code: report.NodeAffinity, text: "prefiltered"}

// wordings are tried in order, so each comes before any that it contains.
var wordings = []struct {
	code      report.Code
	fragments []string
}{
	{report.Cordoned, []string{"were unschedulable", "NodeUnschedulable"}},
	{report.Taint, []string{"taint", "Taint", "were not ready", "NodeNotReady", "out of disk", "pressure", "unavailable network"}},
	{report.VolumeNodeAffinity, []string{"volume node affinity", "PersistentVolume's node affinity", "VolumeNodeAffinityConflict"}},
	{report.NodeAffinity, []string{"node affinity", "node selector", "MatchNodeSelector"}},
	{report.HostPort, []string{"free ports", "PodFitsHostPorts"}},
	{report.VolumeInUse, []string{"no available disk", "ReadWriteOncePod", "NoDiskConflict"}},
	{report.VolumeLimit, []string{"max volume count", "MaxVolumeCount"}},
	{report.VolumeZone, []string{"volume zone", "NoVolumeZoneConflict"}},
	{report.NoVolume, []string{"persistent volumes to bind", "enough free storage", "non-existent pv", "PersistentVolumeClaims", "VolumeBindingNoMatch"}},
	{report.TopologySpread, []string{"topology spread"}},
	{report.ExistingAntiAffinity, []string{"existing pods anti-affinity", "ExistingPodsAntiAffinityRulesNotMatch"}},
	{"", []string{"pod affinity/anti-affinity", "MatchInterPodAffinity"}}, // Old schedulers printed it beside the precise reason.
	{report.PodAntiAffinity, []string{"pod anti-affinity rules", "PodAntiAffinityRulesNotMatch"}},
	{report.PodAffinity, []string{"pod affinity rules", "PodAffinityRulesNotMatch"}},
	{report.Device, []string{"cannot allocate all claims", "resourceclaim not available", "device class"}},
}

var (
	pasted      = strings.NewReplacer("’", "'", "‘", "'", "''", "'", "│", " ", "┃", " ")
	header      = regexp.MustCompile(`0/(\d{1,7}) nodes are available:? ?`)
	oldHeader   = regexp.MustCompile(`(?:fit failure summary on nodes ?|match all of the (?:following )?predicates):+ ?`)
	trailer     = regexp.MustCompile(`\.? ?(?:no new claims to deallocate|still not schedulable|deallocation of ResourceClaim completed|preemption:).*$`)
	countFirst  = regexp.MustCompile(`(?:^|, )(\d{1,7}) `)
	countBehind = regexp.MustCompile(`([^,()]+) \((\d{1,7})\)`)
)

// parseMessage reads any form that a scheduler has printed. One that counts no nodes gives no tally.
func parseMessage(text string) message {
	text = trailer.ReplaceAllString(strings.Join(strings.Fields(pasted.Replace(text)), " "), "")
	m := message{tally: map[reason]int{}}
	if at := oldHeader.FindStringIndex(text); at != nil {
		m.exhaustive = true
		for _, item := range countBehind.FindAllStringSubmatch(text[at[1]:], -1) {
			m.add(item[1], item[2])
		}
		return m
	}
	at := header.FindStringSubmatchIndex(text)
	if at == nil {
		return m
	}
	m.nodes, _ = strconv.Atoi(text[at[2]:at[3]]) // The pattern admits only digits.
	text = text[at[1]:]
	items := countFirst.FindAllStringSubmatchIndex(text, -1)
	for i, item := range items {
		end := len(text)
		if i+1 < len(items) {
			end = items[i+1][0]
		}
		m.add(text[item[1]:end], text[item[2]:item[3]])
	}
	return m
}

func (m *message) add(text, count string) {
	n, _ := strconv.Atoi(count) // The patterns admit only digits.
	r := reasonOf(strings.Trim(text, ". "))
	if r == (reason{}) {
		m.exhaustive = true
		return
	}
	m.tally[r] += n
}

func reasonOf(text string) reason {
	if resource, short := strings.CutPrefix(text, "Insufficient "); short || text == "Too many pods" {
		if !short {
			resource = "pods"
		}
		return reason{report.InsufficientResource, resource}
	}
	if strings.Contains(text, "satisfy plugin(s) [NodeAffinity]") || strings.Contains(text, "filtered out by the prefilter") {
		return prefiltered
	}
	for _, w := range wordings {
		for _, fragment := range w.fragments {
			if strings.Contains(text, fragment) {
				return reason{code: w.code}
			}
		}
	}
	return reason{text: text}
}

func (r reason) String() string {
	if r.code == report.InsufficientResource {
		return "short of " + r.text
	}
	return cmp.Or(string(r.code), strconv.Quote(r.text))
}
