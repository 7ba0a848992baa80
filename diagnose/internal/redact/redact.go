// Package redact takes out of a finished report what its reader may not see. It works on the text,
// so that no part of the engine can forget it: all of them write other namespaces' pods and
// workloads as namespace/name, and taints as key=value:Effect.
package redact

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// Hidden stands for a name or value that the reader may not see.
const Hidden = "(hidden)"

var (
	qualifiedName = regexp.MustCompile(`[a-z0-9][a-z0-9.-]*/[a-z0-9]([a-z0-9.-]*[a-z0-9])?`)
	// Our own spelling of a taint is also Karpenter's; the braces are the scheduler's and the autoscaler's.
	ourTaint   = regexp.MustCompile(`=[\w.-]+(:(?:NoSchedule|PreferNoSchedule|NoExecute))`)
	theirTaint = regexp.MustCompile(`(taint \{[^:{}]+: )[^{}]+\}`)
)

// Redactor hides names, taint values, both or neither.
type Redactor struct {
	visible    func(namespace string) bool
	namespaces []string
	// labels hides a taint's key=value where it is a label too, as it usually is on a dedicated pool.
	labels *strings.Replacer
	taints map[cluster.Ref]bool
}

// New returns a redactor. With a nil visible, every namespace is.
func New(state *cluster.State, visible func(namespace string) bool, taintValues bool) *Redactor {
	r := &Redactor{visible: visible}
	if visible != nil {
		r.namespaces = state.Inhabited()
	}
	if !taintValues {
		return r
	}
	r.taints = map[cluster.Ref]bool{}
	var pairs []string
	for _, n := range state.Nodes() {
		for _, taint := range n.Taints {
			if id := (cluster.Ref{Kind: taint.Key, Name: taint.Value}); taint.Value != "" && !r.taints[id] {
				r.taints[id], pairs = true, append(pairs, taint.Key+"="+taint.Value)
			}
		}
	}
	slices.SortFunc(pairs, func(a, b string) int { return len(b) - len(a) }) // So that no value's tail survives.
	var replacements []string
	for _, pair := range pairs {
		key, _, _ := strings.Cut(pair, "=")
		replacements = append(replacements, pair, key+"="+Hidden)
	}
	r.labels = strings.NewReplacer(replacements...)
	return r
}

func (r *Redactor) text(s string) string {
	if r.visible != nil && strings.Contains(s, "/") {
		s = qualifiedName.ReplaceAllStringFunc(s, func(name string) string {
			namespace, _, _ := strings.Cut(name, "/")
			if _, known := slices.BinarySearch(r.namespaces, namespace); known && !r.visible(namespace) {
				return Hidden
			}
			return name
		})
	}
	if r.labels != nil && strings.ContainsAny(s, "={") {
		s = r.labels.Replace(theirTaint.ReplaceAllString(ourTaint.ReplaceAllString(s, "="+Hidden+"$1"), "${1}"+Hidden+"}"))
	}
	return s
}

// Fields redacts in place.
func (r *Redactor) Fields(fields ...*string) {
	for _, field := range fields {
		*field = r.text(*field)
	}
}

// Lines redacts in place.
func (r *Redactor) Lines(lists ...[]string) {
	for _, lines := range lists {
		for i := range lines {
			lines[i] = r.text(lines[i])
		}
	}
}

// Error returns err itself when it has nothing to hide.
func (r *Redactor) Error(err error) error {
	if text := r.text(err.Error()); text != err.Error() {
		return errors.New(text)
	}
	return err
}

// Report redacts in place.
func (r *Redactor) Report(out *report.Report) {
	if r.visible == nil && r.labels == nil {
		return
	}
	r.Fields(&out.CauseKey, &out.Summary.Impact, &out.Summary.Cause, &out.Summary.Shared, &out.Summary.Action, &out.Preemption.Reason)
	r.Lines(out.Advice, out.Unchecked)
	if view := out.Scheduler; view != nil {
		r.Fields(&view.Message, &view.Disagreement)
	}
	for _, s := range out.Sections {
		r.Lines(s.Table, s.Lines)
	}
	for _, n := range out.Nodes {
		r.blockers(n.Blockers)
	}
	for _, c := range out.Preemption.Candidates {
		r.Lines(c.Victims)
	}
	for i := range out.ScaleUp {
		r.Fields(&out.ScaleUp[i].Reason)
		r.blockers(out.ScaleUp[i].Blockers)
	}
	// Commands with a hole in them wouldn't work as printed, so such a fix goes whole.
	out.Fixes = slices.DeleteFunc(out.Fixes, func(fix report.Fix) bool {
		return slices.ContainsFunc(fix.WhatIf, func(word string) bool { return r.text(word) != word })
	})
	for i := range out.Fixes {
		fix := &out.Fixes[i]
		r.Fields(&fix.Result, &fix.Cost)
		r.Lines(fix.Notes)
	}
}

func (r *Redactor) blockers(blockers []report.Blocker) {
	for i := range blockers {
		b := &blockers[i]
		if r.Fields(&b.Pod, &b.Wants); r.labels != nil && b.Value != "" && (b.Code == report.Taint || r.taints[cluster.Ref{Kind: b.Key, Name: b.Value}]) {
			b.Value = Hidden
		}
	}
}
