package scaleup

import (
	"errors"
	"time"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// Fleet is a cluster's node groups and their autoscalers. It never changes, and is safe for concurrent use.
type Fleet struct{}

// Survey finds the groups and autoscalers.
func Survey(state *cluster.State, settings Settings, now time.Time) *Fleet { return &Fleet{} }

// Found reports whether any autoscaler is in sight.
func (f *Fleet) Found() bool { return false }

// Names lists the groups.
func (f *Fleet) Names() []string { return nil }

// Predict says what new nodes would do for the waiting replicas, and leaves the trial as it was.
// Asked is the real pod whose events and age count, or nil once a what-if has changed the template.
func (f *Fleet) Predict(trial *fit.Trial, waiting []*cluster.Pod, asked *cluster.Pod) *Prediction {
	return &Prediction{}
}

// Grower returns a function that adds to the trial a node that an autoscaler would surely add for
// a pod, and returns its index, or -1. It keeps count against the limits, and doesn't place the pod.
func (f *Fleet) Grower(trial *fit.Trial) func(*cluster.Pod) int {
	return func(*cluster.Pod) int { return -1 }
}

// WithMaxSize returns a copy in which a group may have this many nodes.
func (f *Fleet) WithMaxSize(name string, size int) (*Fleet, error) { return nil, errors.ErrUnsupported }

// AddNodes puts new nodes of a group, with their DaemonSet pods, into a forked state, and returns the fleet that has them.
func (f *Fleet) AddNodes(fork *cluster.State, name string, count int) (*Fleet, error) {
	return nil, errors.ErrUnsupported
}

// Command gives the shell line that carries a remedy out, or "" where none is known.
func (f *Fleet) Command(r Remedy, kubeContext string) string { return "" }

// Rooms says what a new node of each group has left after its DaemonSets.
func (f *Fleet) Rooms() []Room { return nil }

// Room is the largest requests that a new node holds.
type Room struct {
	Group string
	Free  cluster.Resources
	// Autoscaled is false where only add-nodes would bring the node.
	Autoscaled bool
}

// Remedy is max-size=Group:Count or add-nodes=Group:Count.
type Remedy struct {
	Kind  report.ChangeKind
	Group string
	Count int
}

// Prediction is what the autoscalers would do for some waiting replicas.
type Prediction struct {
	// Helped counts the replicas that would surely get a node.
	Helped int
	// Nodes are those that would come for them, with only their DaemonSet pods.
	Nodes []*cluster.Node
	// NodeDue is set while nodes for all the replicas are on their way, or about to be asked for.
	NodeDue time.Time
	// Outlook is Wait when all are helped, Unsure when a node is not ruled out, and else Act.
	Outlook report.Outlook
}

// ScaleUps gives the verdict on each group.
func (p *Prediction) ScaleUps() []report.ScaleUp { return []report.ScaleUp{} }

// Sentence is for an alert's third line. It is empty when no autoscaler is in sight.
func (p *Prediction) Sentence() string { return "" }

// Section explains the verdicts.
func (p *Prediction) Section() report.Section { return report.Section{Title: "Autoscaler"} }

// Remedies lists the changes to groups that would give waiting replicas a node, best first.
func (p *Prediction) Remedies() []Remedy { return nil }

// Additions reads like "3 nodes to general", and is empty when Nodes is.
func (p *Prediction) Additions() string { return "" }

// Caveats are what a fix that counts on Nodes should add to its notes.
func (p *Prediction) Caveats() []string { return nil }
