package change

import (
	"slices"
	"strings"
	"testing"
)

var spellings = map[string]string{
	"cpu=1200m":              "cpu=1200m",
	"CPU=1.5 Memory=2gib":    "cpu=1500m memory=2Gi",
	"cpu=.5 memory=1G":       "cpu=500m memory=1G",
	"cpu=1200000m":           "cpu=1200000m",
	"nvidia.com/gpu=1":       "nvidia.com/gpu=1",
	"ephemeral_storage=10Gi": "ephemeral-storage=10Gi",
	"hugepages-2mi=64Mi":     "hugepages-2Mi=64Mi",
	"cpu=1 container=App":    "container=app cpu=1000m",
	"container=a cpu=1 container=b cpu=2 memory=1Gi": "container=a cpu=1000m container=b cpu=2000m memory=1Gi",
	"replicas=8 replicas=8":                          "replicas=8",
	"max-unavailable=2 maxsurge=25%":                 "maxUnavailable=2 maxSurge=25%",
	"strategy=recreate":                              "strategy=Recreate",
	"tolerate=gpu":                                   "tolerate=gpu",
	"tolerate=team=ml:noschedule":                    "tolerate=team=ml:NoSchedule",
	"tolerate=example.com/spot:NoExecute":            "tolerate=example.com/spot:NoExecute",
	"selector=-disk selector=tier=":                  "selector=-disk selector=tier=",
	"drop=podantiaffinity drop=spread":               "drop=podAntiAffinity drop=spread",
	"nodeTaintsPolicy=honor minDomains=2 maxSkew=3":  "nodeTaintsPolicy=Honor minDomains=2 maxSkew=3",
	"priority=High":                                  "priority=high",
	"priority=-5":                                    "priority=-5",
	"move=shop/api-1":                                "move=shop/api-1",
	"uncordon=a label=a:disk=ssd":                    "uncordon=a label=a:disk=ssd",
	"drain=a drain=pool=Spot":                        "drain=a drain=pool=Spot",
	"add-nodes=general:2 maxSize=big:10":             "add-nodes=general:2 max-size=big:10",
}

var refusals = map[string]string{
	"cpuu=1":                    "did you mean cpu?",
	"cup=1":                     "did you mean cpu?",
	"replica=3":                 "did you mean replicas?",
	"maxUnavailible=1":          "did you mean maxUnavailable?",
	"ram=1Gi":                   "did you mean memory?",
	"gpu=1":                     "did you mean nvidia.com/gpu?",
	"limits.cpu=2":              `did you mean "cpu"?`,
	"frobnicate=1":              "the changes are cpu, memory",
	"drop=antiAffinity":         "did you mean podAntiAffinity?",
	"strategy=BlueGreen":        "choose from Recreate and RollingUpdate",
	"cpu":                       "cpu needs a value, as in cpu=500m",
	"cpu=1200":                  "1200 whole cores. Did you mean cpu=1200m?",
	"cpu=2Gi":                   "cores or millicores",
	"cpu=-1":                    "write it as cpu=500m",
	"cpu=1e999999999":           "write it as cpu=500m",
	"memory=512m":               "Did you mean memory=512Mi?",
	"memory=512":                "512 bytes",
	"memory=2GB":                "Did you mean memory=2Gi?",
	"memory=9999999999999999Ei": "no machine is that large",
	"nvidia.com/gpu=0.5":        "whole units",
	"replicas=20001":            "from 0 to 20000",
	"maxSurge=101%":             "from 0 to 100",
	"priority=2000000000":       "to 1000000000",
	"tolerate=:NoSchedule":      "not a valid key",
	"tolerate=a:Never":          "unknown value",
	"selector=disk":             "write it as selector=KEY=VALUE",
	"selector=a=$(id)":          "not a valid value",
	"uncordon=--all":            "not a valid name",
	"move=api-1":                "write it as move=NAMESPACE/POD",
	"label=a":                   "write it as label=NODE:KEY=VALUE",
	"add-nodes=general":         "write it as add-nodes=GROUP:2",
	"add-nodes=general:0":       "from 1 to 5000",
	"container=app":             "needs a resource",
	"cpu=1 container=a memory=1Gi container=b cpu=2": "can't tell whose",
	"cpu=1 cpu=2":                        "contradict",
	"drain=a uncordon=a":                 "contradict",
	strings.Repeat("cpu=1 ", MaxWords+1): "at most 64 changes",
	strings.Repeat("x", MaxWordLength+1): "limit of 700 characters",
}

func TestWordsAreReadAndSpeltBack(t *testing.T) {
	for input, want := range spellings {
		set, err := Parse(strings.Fields(input))
		if got := strings.Join(set.Words(), " "); err != nil || got != want {
			t.Errorf("%s gives %q, %v; want %q", input, got, err, want)
		}
	}
}

func TestARefusalSaysWhatToWrite(t *testing.T) {
	for input, want := range refusals {
		if _, err := Parse(strings.Fields(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s gives %v; want %q", input, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seeds := range []map[string]string{spellings, refusals} {
		for input := range seeds {
			f.Add(input)
		}
	}
	f.Fuzz(func(t *testing.T, input string) {
		set, err := Parse(strings.Split(input, " "))
		if err != nil {
			return
		}
		if again, err := Parse(set.Words()); err != nil || !slices.Equal(again, set) {
			t.Errorf("%q is spelt %q, which gives %v, %v", input, set.Words(), again, err)
		}
	})
}
