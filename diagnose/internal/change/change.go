// Package change is the one vocabulary of what-ifs, fixes and printed commands. A change is read
// from words, applied to a copy of the cluster, and written back as words, kubectl commands and YAML.
package change

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// Change is one word of a what-if. Every change is comparable.
type Change interface {
	// String is the word that Parse reads back.
	String() string
	// About gives the change's kind, and the taint key, node, group or the like that it touches.
	About() (kind report.ChangeKind, subject string)
}

// Set is changes that are made together.
type Set []Change

// Words spells the set so that Parse reads it back.
func (s Set) Words() []string {
	var spelled []string
	var container string
	for _, c := range s {
		if r, ok := c.(Resize); ok && r.Container != container {
			container = r.Container
			spelled = append(spelled, "container="+container)
		}
		spelled = append(spelled, c.String())
	}
	return spelled
}

// KindOf gives a change's kind.
func KindOf(c Change) report.ChangeKind {
	kind, _ := c.About()
	return kind
}

// Has reports whether any change is of one of these kinds.
func (s Set) Has(kinds ...report.ChangeKind) bool {
	return slices.ContainsFunc(s, func(c Change) bool { return slices.Contains(kinds, KindOf(c)) })
}

// Resize sets a request. Without a Container it means the one that contributes most.
type Resize struct {
	Resource  corev1.ResourceName
	Value     int64
	Container string
}

func (c Resize) String() string { return string(c.Resource) + "=" + words.Exact(c.Resource, c.Value) }

func (c Resize) About() (report.ChangeKind, string) { return report.KindResize, string(c.Resource) }

// Replicas scales the workload.
type Replicas int

func (c Replicas) String() string { return "replicas=" + strconv.Itoa(int(c)) }

func (c Replicas) About() (report.ChangeKind, string) { return report.KindReplicas, "" }

// Pace sets maxUnavailable or, with Surge, maxSurge.
type Pace struct {
	Surge bool
	Value intstr.IntOrString
}

func (c Pace) key() string {
	if c.Surge {
		return "maxSurge"
	}
	return "maxUnavailable"
}

func (c Pace) String() string { return c.key() + "=" + c.Value.String() }

func (c Pace) About() (report.ChangeKind, string) { return report.KindStrategy, c.key() }

// Strategy sets the type of the update strategy.
type Strategy cluster.StrategyType

func (c Strategy) String() string { return "strategy=" + string(c) }

func (c Strategy) About() (report.ChangeKind, string) { return report.KindStrategy, string(c) }

// Tolerate adds a toleration. An empty Value or Effect stands for any.
type Tolerate struct {
	Key, Value string
	Effect     corev1.TaintEffect
}

func (c Tolerate) String() string { return "tolerate=" + c.Taint() }

// Taint spells what is tolerated.
func (c Tolerate) Taint() string {
	if c.Effect == "" {
		return words.Label(c.Key, c.Value)
	}
	return words.Label(c.Key, c.Value) + ":" + string(c.Effect)
}

func (c Tolerate) About() (report.ChangeKind, string) { return report.KindTolerate, c.Key }

// Select sets a key of the node selector.
type Select struct{ Key, Value string }

func (c Select) String() string { return "selector=" + c.Key + "=" + c.Value }

func (c Select) About() (report.ChangeKind, string) { return report.KindSelector, c.Key }

// Unselect removes a key from the node selector and from required node affinity.
type Unselect string

func (c Unselect) String() string { return "selector=-" + string(c) }

func (c Unselect) About() (report.ChangeKind, string) { return report.KindSelector, string(c) }

// Drop lifts a rule. Where Kubernetes has a soft form of it, it stays as a preference.
type Drop string

// The rules that can be dropped.
const (
	PodAffinity     Drop = "podAffinity"
	PodAntiAffinity Drop = "podAntiAffinity"
	NodeAffinity    Drop = "nodeAffinity"
	Spread          Drop = "spread"
	HostPort        Drop = "hostPort"
)

func (c Drop) String() string { return "drop=" + string(c) }

func (c Drop) About() (report.ChangeKind, string) { return report.KindRelax, string(c) }

// TaintsPolicy sets nodeTaintsPolicy on each hard spread constraint.
type TaintsPolicy corev1.NodeInclusionPolicy

func (c TaintsPolicy) String() string { return "nodeTaintsPolicy=" + string(c) }

func (c TaintsPolicy) About() (report.ChangeKind, string) { return report.KindRelax, string(Spread) }

// MinDomains sets minDomains on the hard spread constraints that have one, or else on all.
type MinDomains int32

func (c MinDomains) String() string { return "minDomains=" + strconv.Itoa(int(c)) }

func (c MinDomains) About() (report.ChangeKind, string) { return report.KindRelax, string(Spread) }

// MaxSkew sets maxSkew on each hard spread constraint.
type MaxSkew int32

func (c MaxSkew) String() string { return "maxSkew=" + strconv.Itoa(int(c)) }

func (c MaxSkew) About() (report.ChangeKind, string) { return report.KindRelax, string(Spread) }

// Priority names a PriorityClass or, with no Class, gives a number.
type Priority struct {
	Class string
	Value int32
}

func (c Priority) String() string {
	if c.Class != "" {
		return "priority=" + c.Class
	}
	return "priority=" + strconv.Itoa(int(c.Value))
}

func (c Priority) About() (report.ChangeKind, string) { return report.KindPriority, c.Class }

// Move has another workload's pod made again on another node.
type Move struct{ Namespace, Name string }

func (c Move) String() string { return "move=" + c.Namespace + "/" + c.Name }

func (c Move) About() (report.ChangeKind, string) { return report.KindMove, c.Namespace + "/" + c.Name }

// Uncordon opens a node, and lifts the cordon's taint.
type Uncordon string

func (c Uncordon) String() string { return "uncordon=" + string(c) }

func (c Uncordon) About() (report.ChangeKind, string) { return report.KindUncordon, string(c) }

// Label sets a node's label.
type Label struct{ Node, Key, Value string }

func (c Label) String() string { return "label=" + c.Node + ":" + c.Key + "=" + c.Value }

func (c Label) About() (report.ChangeKind, string) { return report.KindLabel, c.Node }

// Drain cordons and empties a Node or, with none, each node that has a label.
type Drain struct{ Node, Key, Value string }

func (c Drain) String() string { return "drain=" + c.target() }

func (c Drain) target() string {
	if c.Node != "" {
		return c.Node
	}
	return c.Key + "=" + c.Value
}

func (c Drain) About() (report.ChangeKind, string) { return report.KindDrain, c.target() }

// AddNodes adds nodes to a group.
type AddNodes struct {
	Group string
	Count int
}

func (c AddNodes) String() string { return "add-nodes=" + c.Group + ":" + strconv.Itoa(c.Count) }

func (c AddNodes) About() (report.ChangeKind, string) { return report.KindAddNodes, c.Group }

// MaxSize sets the most nodes that the autoscaler may give a group.
type MaxSize struct {
	Group string
	Size  int
}

func (c MaxSize) String() string { return "max-size=" + c.Group + ":" + strconv.Itoa(c.Size) }

func (c MaxSize) About() (report.ChangeKind, string) { return report.KindMaxSize, c.Group }
