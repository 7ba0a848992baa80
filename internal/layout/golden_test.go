package layout_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/layout"
)

var update = flag.Bool("update", false, "rewrite testdata/*.golden; read the diff afterwards")

// recordedReport opens what the engine once said of the scenario one-replica-short, so that the
// golden files change with the layout and not with the engine's wording.
func recordedReport(t *testing.T, name string) *diagnose.Report {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	var answer diagnose.Answer
	if err := json.Unmarshal(data, &answer); err != nil {
		t.Fatal(err)
	}
	return answer.Reports[0]
}

func members(n int, cause string, endings ...layout.Ending) []layout.Member {
	all := make([]layout.Member, n)
	for i := range all {
		all[i] = layout.Member{
			Cluster: "prod", Workload: diagnose.Workload{Kind: "Deployment", Namespace: "shop", Name: fmt.Sprint("api-", i)},
			Impact: "0 of 3 running, 3 Pending for 4m", Cause: cause, Owner: "S0SHOP",
		}
		if len(endings) > 0 {
			all[i].Ending = endings[i%len(endings)]
		}
	}
	return all
}

func TestGolden(t *testing.T) {
	const cause = "No node has the label pool=general"
	report := recordedReport(t, "report")
	plain := layout.Incident{Cluster: "prod", Report: report}
	full := layout.Incident{
		Cluster: "prod", Report: report, Owner: "U0OWNER",
		Links:   []layout.Link{{Label: "Dashboard", URL: "https://grafana.example.com/d/pods?a=1&b=2"}, {Label: "Runbook", URL: "https://wiki.example.com/pending"}},
		Snoozed: layout.Snoozed{By: "U0ONCALL", Until: time.Date(2030, 1, 2, 15, 0, 0, 0, time.UTC)},
	}
	group := layout.Group{Cluster: "prod", Cause: cause, Action: "Won't clear by itself.", Members: members(14, cause, "", "", "", "", "", layout.Scheduled)}
	mixed := slices.Concat(members(1, cause), members(3, report.Summary.Cause)[1:])
	asked := chat.Request{Action: chat.Explain, Cluster: "prod", Workload: report.Workload}
	as := func(action chat.Action) chat.Request {
		return chat.Request{Action: action, Cluster: "prod", Workload: report.Workload, Share: action == chat.WhatIf, Asker: chat.Asker{User: "U0ONCALL"}}
	}
	s := newSlack(t)
	for name, m := range map[string]chat.Message{
		"alert":           layout.Alert(plain),
		"alert-with-all":  layout.Alert(full),
		"details":         layout.Details(plain),
		"cause-changed":   layout.CauseChanged(layout.Incident{Cluster: "prod", Report: smallReport()}),
		"relapsed":        layout.Relapsed(layout.Incident{Cluster: "prod", Report: smallReport()}),
		"reminder":        layout.Reminder(layout.Incident{Cluster: "prod", Report: report, Owner: "S0BATCH"}),
		"resolved":        layout.Resolved(layout.Resolution{Cluster: "prod", Workload: report.Workload, Ending: layout.ScaledAway, Took: 14 * time.Minute, Cause: report.Summary.Cause}),
		"failed":          layout.Resolved(layout.Resolution{Cluster: "prod", Workload: report.Workload, Ending: layout.JobFailed, Took: 14 * time.Minute, Cause: cause}),
		"muted":           layout.Resolved(layout.Resolution{Cluster: "prod", Workload: report.Workload, Ending: layout.Muted, Took: 14 * time.Minute, Cause: cause}),
		"digest-ended":    layout.Digest(layout.Group{Cluster: "prod", Cause: cause, Took: time.Hour, Members: members(6, cause, layout.Scheduled, layout.Deleted, layout.JobFailed, layout.Muted)}),
		"digest":          layout.Digest(group),
		"digest-reminder": layout.DigestReminder(group),
		"digest-mixed":    layout.Digest(layout.Group{Cluster: "prod", Members: mixed}),
		"digest-resolved": layout.Digest(layout.Group{Cluster: "prod", Cause: cause, Took: time.Hour, Members: members(18, cause, layout.Scheduled, layout.Scheduled, layout.Deleted)}),
		"recheck":         chat.Answer(as(chat.Recheck), report),
		"all-nodes":       chat.Answer(as(chat.AllNodes), report),
		"whatif-shared":   chat.Answer(as(chat.WhatIf), recordedReport(t, "whatif")),
		"list-one-cause":  layout.List(asked, "2 workloads are stuck, worst first:", members(2, cause), 2),
		"list":            layout.List(asked, "17 workloads are stuck, worst first:", mixed, 17),
		"choices":         layout.Choices(asked, `No workload matches "api".`, members(2, ""), 2),
		"help":            layout.Help(),
	} {
		post(t, s, name, m)
		all, path := s.All(), "testdata/"+name+".golden"
		got := all[len(all)-1].String() + "\n"
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}
