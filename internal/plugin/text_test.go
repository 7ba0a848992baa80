package plugin

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/whypending/whypending/diagnose"
)

func TestLayoutWrapsOnlyProse(t *testing.T) {
	answer := &diagnose.Answer{Notes: []string{"A note."}, Reports: []*diagnose.Report{{
		Workload: diagnose.Workload{Kind: "Job", Namespace: "a", Name: "b"},
		Summary:  diagnose.Summary{Impact: "1 Pending", Cause: "A cause that is too long for one line of forty", Action: "Act"},
		Sections: []diagnose.Section{
			{Title: "Empty"},
			{Title: "Nodes", Table: []string{"a row that is too long for one line of forty"}, Lines: []string{"two\nlines\r"}},
		},
		Fixes: []diagnose.Fix{{
			WhatIf: []string{"cpu=1", "maxSurge=0"}, Result: "all run", Cost: "none",
			Commands: []string{"kubectl a command that is too long for one line"}, YAML: "spec:\n  a: b\n",
		}},
		Unchecked: []string{"an item that is too long for one line of forty"},
	}}}
	const want = `A note.

a/b (Job): 1 Pending
  A cause that is too long for one line
    of forty
  Act

Nodes
  a row that is too long for one line of forty
  two lines\r

Fixes, each replayed against this
  cluster
  1. cpu=1 maxSurge=0: all run
     Cost: none
       kubectl a command that is too long for one line
     In the manifest:
       spec:
         a: b

Not checked
  - an item that is too long for one
    line of forty
`
	var out strings.Builder
	if err := writeText(&out, answer, layout{style: style{width: 40}}); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestWhenColourIsUsed(t *testing.T) {
	for _, test := range []struct {
		when, noColor, term string
		width               int
		want                bool
	}{
		{when: "auto", width: 80, want: true},
		{when: "auto"},
		{when: "auto", width: 80, noColor: "1"},
		{when: "auto", width: 80, term: "dumb"},
		{when: "never", width: 80},
		{when: "always", noColor: "1", want: true},
	} {
		t.Setenv("NO_COLOR", test.noColor)
		t.Setenv("TERM", test.term)
		if got := styleFor(test.width, test.when).colour; got != test.want {
			t.Errorf("%+v: colour = %t", test, got)
		}
	}
}

func TestProgressIsErased(t *testing.T) {
	screen, w := io.Pipe()
	stop := redraw(w, func() string { return "7 objects" })
	reader := bufio.NewReader(screen)
	if first, err := reader.ReadString('s'); first != "\r7 objects" {
		t.Fatalf("drew %q, %v", first, err)
	}
	go func() {
		stop()
		w.Close()
	}()
	if rest, err := io.ReadAll(reader); !strings.HasSuffix(string(rest), "\r         \r") {
		t.Errorf("ended with %q, %v", rest, err)
	}
}

func TestHelpListsOnlyRealKinds(t *testing.T) {
	for _, kind := range changeKinds {
		if err := diagnose.CheckAvoid([]string{kind.name}); err != nil {
			t.Error(err)
		}
	}
}
