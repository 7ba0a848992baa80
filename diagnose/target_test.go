package diagnose_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/diagnose/internal/build"
)

func threeDeployments() *diagnose.Snapshot {
	return snapshotOf(slices.Concat(
		objects{build.Node("a", "cpu=1", "")},
		build.Deployment(build.Pod("shop/web", "cpu=2"), "", ""),
		build.Deployment(build.Pod("job/web", "cpu=2"), ""),
		build.Deployment(build.Pod("shop/checkout", ""), "a"),
	)...)
}

func TestEverySpellingOfATargetFindsIt(t *testing.T) {
	s := threeDeployments()
	for target, want := range map[string]string{
		"checkout": "shop/checkout", "deploy/checkout": "shop/checkout", "Deployments.v1.apps/Checkout": "shop/checkout",
		"shop/web": "shop/web", "shop/deploy/web": "shop/web", "job/web": "job/web",
		"rs/checkout-abc": "shop/checkout", "po/web-abc-1": "shop/web", "checkout-abc-0": "shop/checkout",
	} {
		if report, _ := onlyReport(t, s, target, later); report.Workload.String() != want {
			t.Errorf("%s found %s, want %s", target, report.Workload, want)
		}
	}
	if report, _ := onlyReport(t, s, "pod/web-abc-1", later); report.Pod != "web-abc-1" {
		t.Errorf("asked about web-abc-1, told about %s", report.Pod)
	}
}

func TestAnUnclearTargetGetsChoices(t *testing.T) {
	resize, err := diagnose.ParseChanges([]string{"cpu=1"})
	if err != nil {
		t.Fatal(err)
	}
	for want, q := range map[string]diagnose.Question{
		"true [job/web shop/web]":  {Changes: resize},
		"true [job/web shop/web] ": {Target: "web"},
		"false [shop/checkout]":    {Target: "deploy/chekout", Namespace: "shop"},
		"false [shop/checkout] ":   {Target: "checkout", Namespace: "default"},
		"false []":                 {Target: "a/b/c/d"},
	} {
		_, err := threeDeployments().Ask(t.Context(), q, later)
		target, ok := errors.AsType[*diagnose.TargetError](err)
		if !ok || fmt.Sprint(target.Ambiguous, " ", target.Choices) != strings.TrimSpace(want) {
			t.Errorf("%+v gave %#v, want %s", q, err, want)
		}
	}
}

func TestHiddenNamespacesAndTaintValuesStayOut(t *testing.T) {
	s := snapshotOf(
		build.Node("a", "cpu=2", ""), build.Node("b", "cpu=2", "tenant=acme", "tenant=acme:NoSchedule"),
		build.Pod("vault/unsealer", "cpu=2", build.On("a"), build.Priority(-1), build.Labelled("app=db")), build.Pod("vault/stuck", "cpu=9"),
		build.Pod("p", "cpu=1", build.Avoids("db", "kubernetes.io/hostname"), build.Refused("0/2 nodes are available: 1 node(s) had untolerated taint {tenant: acme}.")),
	)
	opts := later
	if _, text := onlyReport(t, s, "p", opts); !strings.Contains(text, "vault/unsealer") || !strings.Contains(text, "acme") {
		t.Fatalf("the open report has nothing to hide: %s", text)
	}
	opts.Visible, opts.RedactTaintValues = func(namespace string) bool { return namespace == "shop" }, true
	if _, text := onlyReport(t, s, "", opts); strings.Contains(text, "unsealer") || strings.Contains(text, "vault") || strings.Contains(text, "acme") {
		t.Errorf("leaked: %s", text)
	}
	for _, target := range []string{"vault/stuck", "stuck", "stuk"} {
		_, err := s.Ask(t.Context(), diagnose.Question{Target: target}, opts)
		if refusal, ok := errors.AsType[*diagnose.TargetError](err); !ok || len(refusal.Choices) > 0 {
			t.Errorf("%s gave %#v", target, err)
		}
	}
}

func FuzzTarget(f *testing.F) {
	for _, seed := range []string{"web", "shop/deploy/web", "deployments.v1.apps/checkout", "//", "po/\x00"} {
		f.Add(seed)
	}
	s := threeDeployments()
	f.Fuzz(func(t *testing.T, target string) {
		answer, err := s.Ask(t.Context(), diagnose.Question{Target: target}, diagnose.Options{SkipFixes: true})
		if _, refused := errors.AsType[*diagnose.TargetError](err); !refused && (err != nil || len(answer.Reports) == 0) {
			t.Errorf("%q gave %+v, %v", target, answer, err)
		}
	})
}
