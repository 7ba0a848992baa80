package query

import (
	"errors"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
)

func TestParse(t *testing.T) {
	whatIf := Query{Target: "deploy/report-gen", Changes: []string{"cpu=1200m"}, Namespace: "batch"}
	changes := func(words ...string) Query { return Query{Changes: words} }
	for text, want := range map[string]Query{
		"":     {},
		" \n ": {},

		"deploy/report-gen cpu=1200m -n batch":                           whatIf,
		"-n batch cpu=1200m deploy/report-gen":                           whatIf,
		"deploy report-gen cpu=1200m --namespace=batch":                  whatIf,
		"Deploy/report-gen cpu = 1200m -n Batch":                         whatIf,
		"deploy/report-gen cpu =1200m, --namespace = batch":              whatIf,
		"deploy/report-gen? cpu= 1200m —namespace batch":                 whatIf,
		"“deploy/report-gen” cpu=‘1200m’ –n batch":                       whatIf,
		"`deploy/report-gen` ```cpu=1200m``` -n \"batch\"":               whatIf,
		"*deploy/report-gen* _cpu=1200m_ -n batch":                       whatIf,
		"deploy/report\u2011gen\u00a0cpu=1200m\u202f-n\tba\u200btch\r\n": whatIf,
		"deploy／report-gen ｃｐｕ＝１２００ｍ -n batch":                           whatIf,
		"/whatif deploy/report-gen cpu=1200m -n batch":                   whatIf,
		"kubectl whypending whatif deploy/report-gen cpu=1200m -n batch": whatIf,

		"CPU=1": changes("CPU=1"),
		"<http://nvidia.com/gpu|nvidia.com/gpu>=1":           changes("nvidia.com/gpu=1"),
		"<http://nvidia.com/gpu=1|nvidia.com/gpu=1>":         changes("nvidia.com/gpu=1"),
		"<http://nvidia.com/gpu> = 1":                        changes("nvidia.com/gpu=1"),
		"tolerate=<https://a.io/b|a.io/b>=c:NoSchedule":      changes("tolerate=a.io/b=c:NoSchedule"),
		"selector = pool = a cpu = 1":                        changes("selector=pool=a", "cpu=1"),
		"selector= -pool":                                    changes("selector=-pool"),
		"selector=–pool":                                     changes("selector=-pool"),
		"selector=role= cpu=1":                               changes("selector=role=", "cpu=1"),
		"priority= -5":                                       changes("priority=-5"),
		"tolerate=a&amp;b":                                   changes("tolerate=a&b"),
		"label=<http://ip-1.ec2.internal|ip-1.internal>:a=b": changes("label=ip-1.internal:a=b"),

		"selector=role= -n a": {Changes: []string{"selector=role="}, Namespace: "a"},
		"batch/report-gen -A": {Target: "batch/report-gen", AllNamespaces: true},
		"a—b":                 {Target: "a--b"},
		"deploy":              {Target: "deploy"},
		"—cluster Prod --avoid tolerate, add-nodes": {Cluster: "Prod", Avoid: []string{"tolerate", "add-nodes"}},
		"--avoid=tolerate=workload --avoid move":    {Avoid: []string{"tolerate=workload", "move"}},
		"Help":                                      {Help: true},
		"deploy/a —help":                            {Help: true},
		"deploy/help":                               {Target: "deploy/help"},
	} {
		got, err := Parse(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("Parse(%q): error %v (-want +got):\n%s", text, err, diff)
		}
		if again, err := Parse(want.String()); err != nil || !cmp.Equal(want, again) {
			t.Errorf("Parse(%q) = %+v, %v; want %+v", want.String(), again, err, want)
		}
	}
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"--namespce a":       "the nearest known one is --namespace",
		"a -n":               "-n needs a value, as in -n shop",
		"-n -A":              "-n needs a value",
		"-n a -n b":          `-n is given twice, as "a" and "b"`,
		"-A=false":           "-A takes no value",
		"-n &lt;!here&gt;":   `"<!here>" is not a namespace's name`,
		"deploy/a cpu 1200m": `can't tell what "cpu" means after "deploy/a"`,
		"memory=2 Gi":        `write memory=2Gi`,
		"cpu=1200 m":         `write cpu=1200m`,
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): error %v, want %q", text, err, want)
		}
	}
}

func TestLengthLimit(t *testing.T) {
	longest := strings.Repeat("a", MaxLength)
	if _, err := Parse(longest); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := Parse(longest + "a"); !errors.Is(err, ErrTooLong) {
		t.Errorf("past the limit: %v", err)
	}
	if _, err := ParseWords([]string{longest, "a=b"}); !errors.Is(err, ErrTooLong) {
		t.Errorf("words past the limit: %v", err)
	}
}

func TestAllNamespacesWins(t *testing.T) {
	question, err := Query{Target: "a", Namespace: "b", AllNamespaces: true}.Question()
	if err != nil || question.Target != "a" || question.Namespace != "" {
		t.Errorf("question = %+v, %v", question, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"deploy a CPU = 1 —n b", "<http://a.io/b|a.io/b>=1 --avoid move, label", "“a” selector= -b -A -c x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		q, err := Parse(text)
		if err != nil {
			return
		}
		for _, word := range append([]string{q.Target, q.Namespace, q.Cluster}, q.Changes...) {
			if strings.ContainsFunc(word, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || r == '`' }) {
				t.Errorf("Parse(%q) kept %q", text, word)
			}
		}
		_, _ = q.Question() // It must not panic.
	})
}
