package change

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/scaleup"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// World is what changes apply to.
type World struct {
	State *cluster.State
	// Subject is nil for a question about the nodes alone.
	Subject *workload.Subject
	Fleet   *scaleup.Fleet
	// Autoscaler and Now are what Fleet was surveyed with.
	Autoscaler scaleup.Settings
	Now        time.Time
}

// Applied is a world after some changes, with what it takes to get there.
type Applied struct {
	World
	Before World
	Set    Set
	// Resized has an entry for each request that changed.
	Resized []Resized
	// Drained names the nodes that were emptied, and Displaced says where other workloads' pods went.
	Drained   []string
	Displaced []Displaced
	// Notes are side effects, and changes that had no effect.
	Notes []string
	// Manual is set when a change is to something that admission adds, which no command reaches.
	Manual bool

	// model is the admitted pod's spec, and template the one in the manifest, as changed so far.
	model, template *corev1.PodSpec
	// newClass is a PriorityClass that has to be created first.
	newClass *Priority
}

// OnNodes reports whether the set changes nodes and other pods only, and so needs no workload.
func (s Set) OnNodes() bool {
	return !s.Has(report.KindResize, report.KindReplicas, report.KindStrategy, report.KindTolerate,
		report.KindSelector, report.KindRelax, report.KindPriority)
}

// Apply makes the changes in a copy of the world. Its errors are for the person who asked.
func (s Set) Apply(before World) (*Applied, error) {
	a := &Applied{World: before, Before: before, Set: s}
	if before.Subject == nil && !s.OnNodes() {
		return nil, errors.New("name the workload to change, as in deploy/NAME")
	}
	if before.Subject != nil {
		subject := *before.Subject
		a.Subject = &subject
	}
	steps := []func() error{a.changeNodes, a.changeGroups, a.displace}
	if !s.OnNodes() {
		steps = append(steps, a.changeController, a.changePod)
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// All lists a set's changes of one type.
func All[T Change](s Set) []T {
	var found []T
	for _, c := range s {
		if typed, ok := c.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

func (a *Applied) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(a.Notes, note) {
		a.Notes = append(a.Notes, note)
	}
}

// fork makes the state safe to write to. Changes to the workload alone never pay for it.
func (a *Applied) fork() *cluster.State {
	if a.State == a.Before.State {
		a.State = a.State.Fork()
	}
	return a.State
}

// Controller names the object whose template makes a workload's pods, or the bare pod itself.
func Controller(s *workload.Subject) cluster.Ref {
	if s.Owner != nil {
		return s.Owner.Ref
	}
	return workload.RefOf(s.Workload)
}

// Template is the pod's spec as its manifest has it or, with no manifest in sight, as it was admitted.
func Template(s *workload.Subject) *corev1.PodSpec {
	if s.Owner != nil {
		return s.Owner.Template.Spec.Decode()
	}
	return s.Model.Spec.Decode()
}

func (a *Applied) changePod() error {
	a.model, a.template = a.Subject.Model.Spec.Decode(), Template(a.Subject)
	// A key that is removed and set is replaced, whichever word came first.
	removalsFirst := func(c Change) int {
		if _, removes := c.(Unselect); removes {
			return 0
		}
		return 1
	}
	for _, c := range slices.SortedStableFunc(slices.Values(a.Set), func(x, y Change) int { return cmp.Compare(removalsFirst(x), removalsFirst(y)) }) {
		if err := a.editPod(c); err != nil {
			return fmt.Errorf("%s: %w", c, err)
		}
	}
	if err := a.checkResizes(); err != nil {
		return err
	}
	if model := a.Subject.Model.Edited(func(spec *corev1.PodSpec) { *spec = *a.model }); model.Spec != a.Subject.Model.Spec {
		a.Subject = a.Subject.Retemplated(model)
	}
	return nil
}

func (a *Applied) editPod(c Change) error {
	switch c := c.(type) {
	case Resize:
		return a.resize(c)
	case Priority:
		return a.prioritise(c)
	case rule:
		if c == HostPort && a.model.HostNetwork {
			return errors.New("the pod uses hostNetwork, which makes each of its ports a host port")
		}
		if t, tolerates := c.(Tolerate); tolerates {
			a.questionTaint(t)
		}
		if !c.edit(a.model) {
			a.notef("%s changes nothing: the pod has no such rule, or is like that already.", c)
		} else if !c.edit(a.template) {
			a.Manual = true
			a.notef("%s changes a rule that is not in the template: a webhook or RuntimeClass adds it, and it must be changed there.", c)
		}
	}
	return nil
}
