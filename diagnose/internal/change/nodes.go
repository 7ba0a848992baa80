package change

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/scaleup"
)

var cordonTaint = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

func (a *Applied) changeNodes() error {
	for _, c := range a.Set {
		var err error
		switch c := c.(type) {
		case Uncordon:
			err = a.editNode(string(c), func(n *corev1.Node) {
				if !n.Spec.Unschedulable {
					a.notef("%s changes nothing: the node is not cordoned.", c)
				}
				setCordon(n, false)
			})
		case Label:
			err = a.editNode(c.Node, func(n *corev1.Node) {
				labels := map[string]string{}
				maps.Copy(labels, n.Labels)
				labels[c.Key], n.Labels = c.Value, labels
			})
		case Drain:
			err = a.cordon(c)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", c, err)
		}
	}
	if a.State != a.Before.State && a.Fleet.Found() {
		a.Fleet = scaleup.Survey(a.State, a.Autoscaler, a.Now)
	}
	return nil
}

func (a *Applied) editNode(name string, edit func(*corev1.Node)) error {
	n := a.State.Node(name)
	if n == nil {
		var names []string
		for _, known := range a.State.Nodes() {
			names = append(names, known.Name)
		}
		return fmt.Errorf("there is no node %s%s", name, hint(name, names))
	}
	object := n.Object.DeepCopy()
	edit(object)
	a.fork().SetNode(object)
	return nil
}

func setCordon(n *corev1.Node, cordoned bool) {
	n.Spec.Unschedulable = cordoned
	n.Spec.Taints = slices.DeleteFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == cordonTaint.Key })
	if cordoned {
		n.Spec.Taints = append(n.Spec.Taints, cordonTaint)
	}
}

func (a *Applied) cordon(c Drain) error {
	names := []string{c.Node}
	if c.Node == "" {
		if names = c.nodes(a.State); len(names) == 0 {
			return unknownLabel(a.State, c)
		}
	}
	for _, name := range names {
		if err := a.editNode(name, func(n *corev1.Node) { setCordon(n, true) }); err != nil {
			return err
		}
	}
	a.Drained = slices.Compact(slices.Sorted(slices.Values(append(a.Drained, names...))))
	return nil
}

// Empties reports whether the drain is of this node.
func (c Drain) Empties(n *cluster.Node) bool {
	value, labelled := n.Labels[c.Key]
	return c.Node == n.Name || labelled && value == c.Value
}

func (c Drain) nodes(state *cluster.State) []string {
	var names []string
	for _, n := range state.Nodes() {
		if c.Empties(n) {
			names = append(names, n.Name)
		}
	}
	return names
}

func unknownLabel(state *cluster.State, c Drain) error {
	values, withValue := map[string]bool{}, map[string]bool{}
	for _, n := range state.Nodes() {
		for key, value := range n.Labels {
			if key == c.Key {
				values[key+"="+value] = true
			} else if value == c.Value {
				withValue[key+"="+value] = true
			}
		}
	}
	if len(values) == 0 {
		values = withValue // People write zone=a for topology.kubernetes.io/zone=a.
	}
	return fmt.Errorf("no node has that label%s", hint(c.target(), slices.Sorted(maps.Keys(values))))
}

func (a *Applied) changeGroups() error {
	var err error
	for _, c := range All[MaxSize](a.Set) {
		if a.Fleet, err = a.Fleet.WithMaxSize(c.Group, c.Size); err != nil {
			return fmt.Errorf("%s: %w", c, err)
		}
	}
	total := 0
	for _, c := range All[AddNodes](a.Set) {
		if total += c.Count; total > MaxNodes {
			return fmt.Errorf("%s: a what-if adds at most %d nodes", c, MaxNodes)
		}
		if a.Fleet, err = a.Fleet.AddNodes(a.fork(), c.Group, c.Count); err != nil {
			return fmt.Errorf("%s: %w", c, err)
		}
	}
	return nil
}

// questionTaint notes a toleration that opens none of today's nodes. A group at zero may still have the taint.
func (a *Applied) questionTaint(c Tolerate) {
	tolerations, seen := []corev1.Toleration{c.toleration()}, map[string]bool{}
	for _, n := range a.State.Nodes() {
		for _, t := range n.Taints {
			if !fit.Repels(t, tolerations) {
				return
			}
			seen[t.Key] = true
		}
	}
	if near := nearestWord(c.Key, slices.Sorted(maps.Keys(seen))); near != "" && near != c.Key {
		a.notef("None of today's nodes has the taint %s: did you mean %s?", c.Taint(), near)
	} else if c.Effect != corev1.TaintEffectPreferNoSchedule {
		a.notef("None of today's nodes has the taint %s.", c.Taint())
	}
}
