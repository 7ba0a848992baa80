package layout_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/layout"
	"github.com/whypending/whypending/internal/slacktest"
)

var reportGen = diagnose.Workload{Kind: "Deployment", Namespace: "batch", Name: "report-gen"}

func smallReport() *diagnose.Report {
	return &diagnose.Report{
		Workload: reportGen,
		Outlook:  diagnose.Act,
		Summary:  diagnose.Summary{Impact: "5 of 6 running, 1 Pending for 12m", Cause: "Needs 1500m CPU", Action: "Won't clear by itself."},
		Fixes:    []diagnose.Fix{{WhatIf: []string{"cpu=1000m", "maxUnavailable=2"}, Result: "all 6 run", Commands: []string{"kubectl patch"}}},
	}
}

func hugeReport() *diagnose.Report {
	r := smallReport()
	r.Fixes, r.Unchecked = nil, []string{"device claims"}
	var rows []string
	for i := range 5000 {
		rows = append(rows, fmt.Sprintf("ip-10-0-%d.eu-west-1.compute.internal  <none>  4×1500m", i))
	}
	for i := range 30 {
		r.Sections = append(r.Sections, diagnose.Section{Title: fmt.Sprint("Part ", i), Table: rows, Lines: []string{strings.Join(rows, " ")}})
		r.Fixes = append(r.Fixes, diagnose.Fix{
			WhatIf: []string{"cpu=1"}, Result: "all run", YAML: strings.Join(rows[:50], "\n"),
			Commands: []string{fmt.Sprintf("kubectl begin-%d;", i), fmt.Sprintf("kubectl patch -p '%s' end-%d;", strings.Repeat("a&", 30), i)},
		})
	}
	return r
}

func TestAnyReportFits(t *testing.T) {
	s := newSlack(t)
	r := hugeReport()
	post(t, s, "a", chat.Answer(chat.Request{Cluster: "prod", Workload: reportGen}, r))
	m := s.All()[0]
	if !m.Contains("Needs 1500m CPU", "Part 0", "Fix 1", "device claims", "Shortened to fit", "[Share to channel]") {
		t.Errorf("what matters most is missing:\n%s", m)
	}
	for i, fix := range r.Fixes[:3] {
		if m.Contains(fmt.Sprintf("*Fix %d*", i+1)) != m.Contains(fix.Commands...) {
			t.Errorf("fix %d is shown in part:\n%s", i+1, m)
		}
	}
}

func TestRefusedBlocksGoAsText(t *testing.T) {
	s := newSlack(t)
	client := clientOf(s)
	details := layout.Details(layout.Incident{Report: hugeReport()})
	refusal := slacktest.Fault{Code: "invalid_blocks"}
	s.FailNext("chat.postMessage", refusal)
	s.FailNext("chat.update", refusal)
	ref := post(t, s, "a", details)
	if err := client.Update(t.Context(), ref, details); err != nil {
		t.Fatal(err)
	}
	if m := s.All()[0]; strings.Contains(string(m.Blocks), "section") || !m.Contains("Fix 1", hugeReport().Fixes[0].Commands[1]) {
		t.Errorf("the fallback is:\n%s", m)
	}
	if _, found, err := client.Find(t.Context(), slacktest.Channel, "a", time.Now()); !found {
		t.Errorf("a message without blocks lost its mark: %v", err)
	}
}

func TestAWhatIfsCommandsAreNeverCut(t *testing.T) {
	r := smallReport()
	command := "kubectl patch -p '" + strings.Repeat("x", 2000) + "'"
	r.Sections = []diagnose.Section{{Title: "Any title", Table: []string{command}, Script: true}}
	if shown := chat.Answer(chat.Request{}, r).String(); !strings.Contains(shown, command) {
		t.Errorf("the command is not whole in:\n%s", shown)
	}
}

func TestAReportAloneNeedsNoListener(t *testing.T) {
	s := newSlack(t)
	post(t, s, "a", chat.Report("prod", smallReport()))
	if m := s.All()[0]; !m.Contains("prod · batch/report-gen", "Fix 1", "kubectl patch") || strings.Contains(string(m.Blocks), `"button"`) {
		t.Errorf("want the whole report and no buttons, got:\n%s", m)
	}
}

func TestClusterTextCannotPingOrLink(t *testing.T) {
	const text = "<!channel> <@U123> <https://example.com|click> ``` @here"
	r := &diagnose.Report{
		Workload: diagnose.Workload{Kind: text, Namespace: "a", Name: "b"},
		Summary:  diagnose.Summary{Impact: text, Cause: text, Action: text},
		Sections: []diagnose.Section{{Title: text, Table: []string{text}, Lines: []string{text}}},
		Fixes:    []diagnose.Fix{{WhatIf: []string{text}, Result: text, Cost: text, Commands: []string{"echo <!here>"}, YAML: text, Notes: []string{text}}},
		Changes:  []string{text}, Advice: []string{text}, Unchecked: []string{text},
	}
	in := layout.Incident{Cluster: text, Report: r, Owner: "<!channel>", Links: []layout.Link{{Label: text, URL: text}}}
	members := []layout.Member{{Cluster: text, Workload: r.Workload, Impact: text, Cause: text, Owner: text}}
	s := newSlack(t)
	for _, m := range []chat.Message{
		layout.Alert(in), layout.Details(in), layout.CauseChanged(in), layout.Reminder(in), chat.Notice(text).WithNotes(text),
		layout.Resolved(layout.Resolution{Cluster: text, Cause: text}), layout.Digest(layout.Group{Cause: text, Members: members}),
		chat.Answer(chat.Request{Text: text, Workload: r.Workload}, r), layout.List(chat.Request{}, text, members, 1),
	} {
		post(t, s, "a", m)
	}
	for _, m := range s.All() {
		blocks := string(m.Blocks)
		if strings.ContainsAny(m.Raw(), "<>") || strings.Count(blocks, `"mrkdwn"`) != strings.Count(blocks, `"verbatim":true`) {
			t.Errorf("live markup in:\n%s", m.Raw())
		}
		if strings.Count(m.String(), "```")%2 != 0 {
			t.Errorf("a code block is left open in:\n%s", m.Raw())
		}
	}
}

func TestOwnerIsMentionedHoweverItIsWritten(t *testing.T) {
	s := newSlack(t)
	for owner, want := range map[string]string{
		"U012AB": "<@U012AB>", "@U012AB": "<@U012AB>", "<@U012AB>": "<@U012AB>",
		"S012AB": "<!subteam^S012AB>", "<!subteam^S012AB|@sre>": "<!subteam^S012AB>",
		"@payments": "payments", "<!here>": "here",
	} {
		post(t, s, "a", layout.Alert(layout.Incident{Report: smallReport(), Owner: owner}))
		if all := s.All(); !strings.Contains(all[len(all)-1].Raw(), "Owner: "+want+"\n") {
			t.Errorf("owner %q gave:\n%s", owner, all[len(all)-1].Raw())
		}
	}
}

func TestGistIgnoresAgesAlone(t *testing.T) {
	alert := func(impact, cause string) chat.Message {
		r := smallReport()
		r.Summary.Impact, r.Summary.Cause = impact, cause
		return layout.Alert(layout.Incident{Report: r})
	}
	base := alert("1 Pending for 12m", "asks for 500m CPU")
	older := alert("1 Pending for 1h5m", "asks for 500m CPU")
	if layout.Gist(older) != layout.Gist(base) {
		t.Error("an age changed the gist")
	}
	for _, other := range []chat.Message{alert("2 Pending for 12m", "asks for 500m CPU"), alert("1 Pending for 12m", "asks for 600m CPU")} {
		if layout.Gist(other) == layout.Gist(base) {
			t.Errorf("the gist misses the change in:\n%s", other)
		}
	}
}
