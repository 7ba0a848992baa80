package ask_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/ask"
)

func TestCommands(t *testing.T) {
	s := ask.New(prod(t))
	for line, want := range map[string][]string{
		"/whypending": {"prod · batch/report-gen: 5 of 6 running", "1500m", "workload=ml", "Fix 1", "kubectl", "[Share to channel]"},
		"/whypending `report-gen`\u00a0—namespace batch": {"batch/report-gen: 5 of 6"},
		"/whypending report-gen --avoid resize":          {"5 of 6", "!cpu="},
		"/whypending -n shop":                            {"Nothing is Pending in namespace shop of prod."},
		"/whypending -n bacth":                           {"There is no namespace bacth. Did you mean batch?"},
		"/whypending batch":                              {"write -n batch"},
		"/whypending -nbatch":                            {"batch/report-gen: 5 of 6"},
		"/whatif cpu=1200m,replicas=5":                   {"with cpu=1200m replicas=5"},
		"/whatif uncordon node-a":                        {"write uncordon=node-a"},
		"/whypending report-gne":                         {"report-gne", "prod · batch/report-gen (Deployment)", "[Explain]", "![Share to channel]"},
		"/whypending no-such-thing":                      {"no-such-thing", "what is stuck"},
		"/whypending help":                               {"/whatif cpu=1200m", "add-nodes=GROUP:N"},
		"/whypending --namespce x":                       {"--namespace", "help"},
		"/whypending --cluster mars":                     {`no cluster named "mars"`, "prod"},
		"/whypending " + strings.Repeat("x", 2001):       {"longer than the limit"},
		"/whatif CPU = “1200m”":                          {"batch/report-gen with cpu=1200m", "5 + 0 + 1"},
		"/whatif":                                        {"needs a change"},
		"/whatif cpu=12x":                                {"12x", "help"},
	} {
		expect(t, s, command(line), want...)
	}
}

// chat knows the engine's commands by their section's title, and shows a script whole or not at all.
func TestAWhatIfsCommandsAreAScript(t *testing.T) {
	answer := expect(t, ask.New(prod(t)), command("/whatif cpu=1000m maxUnavailable=2"), "kubectl", "!Fix 1")
	if stored, _ := answer.Message.MarshalJSON(); !strings.Contains(string(stored), `"kind":"script"`) {
		t.Errorf("no script in %s", stored)
	}
}

func TestSeveralStuckWorkloads(t *testing.T) {
	var pods []runtime.Object
	for i := range 20 {
		pods = append(pods, hugePod(fmt.Sprint("team-", i), "train"))
	}
	s := ask.New(prod(t, pods...))
	expect(t, s, command("/whypending"), "21 workloads are stuck", "For each one shown", "64000m", "/train (Pod): 0 of 1 running", "and 6 more", "!report-gen")
	expect(t, s, command("/whypending -n team-3"), "team-3/train", "[All nodes]")
	expect(t, s, command("/whypending train"), "team-0/train", "[Explain]", "team-1/train", "and 5 more", "![Share to channel]")
	expect(t, s, command("/whatif cpu=100m"), "team-0/train", "[Show what-if]", "![All nodes]")
}

func TestButtons(t *testing.T) {
	c, loop := prod(t), &incidents{members: []diagnose.Workload{reportGen, {Kind: "Job", Namespace: "batch", Name: "done"}}}
	c.Incidents = loop
	s := ask.New(c)
	expect(t, s, click(chat.Recheck), "5 of 6 running", "!Fix 1")
	expect(t, s, click(chat.AllNodes), "node-a", "node-b")
	expect(t, s, click(chat.Snooze), "Snoozed for 4h")
	expect(t, s, click(chat.Wake), "Unsnoozed")
	expect(t, s, chat.Request{Action: chat.Explain, Digest: "d", Asker: onCall}, "1 of 2", "batch/report-gen")
	expect(t, s, chat.Request{Action: chat.Snooze, Digest: "d", Asker: onCall}, "Snoozed")
	want := []string{
		"recheck batch/report-gen", "U0ONCALL snoozes batch/report-gen for 4h0m0s",
		"U0ONCALL snoozes batch/report-gen for 0s", "U0ONCALL snoozes d for 4h0m0s",
	}
	if diff := cmp.Diff(want, loop.told); diff != "" {
		t.Error(diff)
	}

	form := click(chat.OpenForm)
	form.Text = "cpu=1200m"
	if current := expect(t, s, form).Current; !slices.Contains(current, "cpu=1500m") || !slices.Contains(current, "replicas=6") {
		t.Errorf("the form would start from %q", current)
	}

	loop.err = ask.ErrNoIncident
	expect(t, s, click(chat.Snooze), "no longer open")
	loop.err = errors.New("nats: timeout")
	expect(t, s, click(chat.Snooze), "Try again", "!Snoozed")
	expect(t, s, click(chat.Recheck), "5 of 6 running")
}

func TestAnUnwellCacheIsDeclared(t *testing.T) {
	c, synced := prod(t), false
	c.Synced = func() bool { return synced }
	c.Stale = func() string { return "the API server is unreachable" }
	s := ask.New(c)
	expect(t, s, command("/whypending"), "Cluster prod can't be read", "unreachable", "bot check", "!report-gen")
	synced = true
	expect(t, s, command("/whypending"), "5 of 6 running", "stale", "unreachable")
	expect(t, s, command("/whypending -n shop"), "Nothing is Pending", "stale")
}

func TestAPanicIsAnswered(t *testing.T) {
	c := clusterOf("prod")
	c.Snapshot = func() *diagnose.Snapshot { panic("bug") }
	expect(t, ask.New(c), command("/whypending"), "hit a bug")
}

func TestTheTerminalNeedsNoPermission(t *testing.T) {
	s := ask.New(restricted(prod(t)))
	for line, want := range map[string]string{"/whatif replicas=5": "with replicas=5", "report-gen": "5 of 6", "/whatif": "needs a change"} {
		if answer := s.Type(t.Context(), line).String(); !strings.Contains(answer, want) {
			t.Errorf("%s gave:\n%s", line, answer)
		}
	}
}
