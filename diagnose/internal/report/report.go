// Package report holds the values that the engine answers with. Package diagnose re-exports
// them, so every field and JSON name here is a public promise.
package report

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Workload names the top owner of some pods. A bare pod is its own workload.
type Workload struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// String gives "namespace/name".
func (w Workload) String() string { return w.Namespace + "/" + w.Name }

// Report describes one workload, as it is or as a what-if leaves it.
// Its strings are plain text that can hold words from the cluster: escape them for the medium.
type Report struct {
	Workload Workload `json:"workload"`
	// Pod is the waiting pod that Nodes describes. It is empty when that pod doesn't exist yet.
	Pod string `json:"pod,omitempty"`
	// Cause is empty when nothing waits.
	Cause Code `json:"cause,omitempty"`
	// CauseKey is equal for reports with the same code and evidence (key, taint, pool).
	// It holds no counts or times, and is for comparing only.
	CauseKey string  `json:"causeKey,omitempty"`
	Summary  Summary `json:"summary"`
	Outlook  Outlook `json:"outlook"`
	// NodeDue is set while a node that the pods fit is on its way: after it, the node is overdue.
	NodeDue time.Time `json:"nodeDue,omitzero"`
	// Runs says that every replica would end up running, counting the rollout, preemption and
	// the nodes that an autoscaler would add.
	Runs bool `json:"runs"`

	Requests corev1.ResourceList `json:"requests"`
	// RequestParts says where each part of Requests came from.
	RequestParts []RequestPart `json:"requestParts,omitempty"`
	Replicas     Replicas      `json:"replicas"`
	Nodes        []Node        `json:"nodes"`
	Rollout      Rollout       `json:"rollout,omitempty"`
	// RolloutUncertain is set with Stalls when some choices of the controller or scheduler complete.
	RolloutUncertain bool       `json:"rolloutUncertain,omitempty"`
	Preemption       Preemption `json:"preemption"`
	ScaleUp          []ScaleUp  `json:"scaleUp"`
	Fixes            []Fix      `json:"fixes"`
	// Advice is what may help but can't be replayed.
	Advice []string `json:"advice,omitempty"`
	// Unchecked lists what the pod uses that was not, or could not be, evaluated.
	Unchecked []string `json:"unchecked,omitempty"`
	// Scheduler is the scheduler's last word on Pod, when it has said any.
	Scheduler *SchedulerView `json:"scheduler,omitempty"`

	// Changes are the words of the what-if that this report answers.
	Changes []string `json:"changes,omitempty"`
	// Current is today's size in change words, such as "cpu=1500m" and "replicas=6".
	Current []string `json:"current,omitempty"`
	// Sections is the explanation in reading order, without Summary, Fixes and Advice.
	Sections []Section `json:"sections,omitempty"`
}

// Summary is the three lines of an alert.
type Summary struct {
	// Impact reads like "5 of 6 running, 1 Pending for 12m". It doesn't name the workload.
	Impact string `json:"impact"`
	// Cause is one cause, with names and numbers.
	Cause string `json:"cause"`
	// Shared is Cause without this workload's own numbers: true of all reports with this CauseKey.
	Shared string `json:"shared,omitempty"`
	// Action says whether to wait or act.
	Action string `json:"action"`
}

// Outlook says whether anyone has to do anything.
type Outlook string

// The outlooks.
const (
	Healthy Outlook = "Healthy"
	Wait    Outlook = "Wait"
	Act     Outlook = "Act"
	Unsure  Outlook = "Unsure"
)

// Replicas counts a workload's pods.
type Replicas struct {
	Desired int `json:"desired"`
	// Fit is how many of Desired could run at once on today's nodes, with no scale-up or preemption.
	Fit int `json:"fit"`
}

// RequestPart is one source of a pod's requests.
type RequestPart struct {
	// Source reads like "container app" or "injected sidecar istio-proxy".
	Source   string              `json:"source"`
	Requests corev1.ResourceList `json:"requests"`
}

// Node is one node's verdict on the waiting pod.
type Node struct {
	Name string `json:"name"`
	// Blockers is all that stops the pod, in the scheduler's order.
	Blockers []Blocker `json:"blockers"`
	// Holds is how many replicas the node has room for, its own counted; 0 if it is closed to them.
	Holds int `json:"holds"`
}

// Rollout says whether the controller gets from today's pods to the template.
type Rollout string

// The rollout results. Completes is said only when no choice of pod or node was found that stalls.
const (
	Completes Rollout = "Completes"
	Stalls    Rollout = "Stalls"
)

// Preemption says whether evicting lower-priority pods would make room.
type Preemption struct {
	Possible bool `json:"possible"`
	// Candidates come best first, by the scheduler's rules.
	Candidates []Candidate `json:"candidates,omitempty"`
	// Reason says why not.
	Reason string `json:"reason,omitempty"`
}

// Candidate is a node that preemption could clear.
type Candidate struct {
	Node string `json:"node"`
	// Victims are "namespace/name".
	Victims []string `json:"victims"`
	// BudgetViolations counts the victims that a PodDisruptionBudget would rather keep.
	BudgetViolations int `json:"budgetViolations,omitempty"`
}

// SchedulerView sets the scheduler's last message against our own tally.
type SchedulerView struct {
	Message string `json:"message"`
	// Disagreement is empty when the tallies agree or the message holds none.
	Disagreement string `json:"disagreement,omitempty"`
}

// Section is a titled part of an explanation: Table first, then Lines.
type Section struct {
	Title string `json:"title"`
	// Table rows are aligned for a fixed-width font.
	Table []string `json:"table,omitempty"`
	// Script says that Table's rows are shell lines, to be shown whole or not at all.
	Script bool     `json:"script,omitempty"`
	Lines  []string `json:"lines,omitempty"`
}
