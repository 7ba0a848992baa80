package change

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/report"
)

var kinds = []report.ChangeKind{
	report.KindResize, report.KindReplicas, report.KindStrategy, report.KindTolerate, report.KindSelector,
	report.KindRelax, report.KindPriority, report.KindMove, report.KindUncordon, report.KindLabel,
	report.KindDrain, report.KindAddNodes, report.KindMaxSize,
}

// Veto rules out a kind of change or, with a Subject, those of the kind that touch it.
type Veto struct {
	Kind    report.ChangeKind
	Subject string
}

// ParseVetoes reads entries such as "add-nodes" or "tolerate=workload", alone or between commas.
// With the first error it still returns the entries that it could read.
func ParseVetoes(entries ...string) (vetoes []Veto, err error) {
	for entry := range strings.SplitSeq(strings.Join(entries, ","), ",") {
		name, subject, _ := strings.Cut(entry, "=")
		if name = strings.TrimSpace(name); name == "" && subject == "" {
			continue
		}
		if kind, unknown := oneOf(name, kinds...); unknown == nil {
			vetoes = append(vetoes, Veto{kind, strings.TrimSpace(subject)})
		} else if err == nil {
			err = fmt.Errorf("can't avoid that kind of fix: %w", unknown)
		}
	}
	return vetoes, err
}

// Forbids reports whether the veto covers a change.
func (v Veto) Forbids(c Change) bool {
	kind, subject := c.About()
	names := []string{"", subject}
	switch c := c.(type) {
	case Tolerate:
		// A veto that names a value covers the key, so that tolerating by key alone can't get round it.
		key, _, _ := strings.Cut(strings.Replace(v.Subject, ":", "=", 1), "=")
		return kind == v.Kind && (key == "" || strings.EqualFold(key, c.Key))
	case Move:
		names = append(names, c.Namespace)
	case Label:
		names = append(names, c.Key)
	}
	return kind == v.Kind && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, v.Subject) })
}
