package diagnose

import (
	"github.com/whypending/whypending/diagnose/internal/explain"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// The parts of an answer. docs/json.md describes each field.
type (
	// Report describes one workload, as it is or as a what-if leaves it.
	Report = report.Report
	// Workload names the top owner of some pods.
	Workload = report.Workload
	// Summary is the three lines of an alert.
	Summary = report.Summary
	// Section is a titled part of an explanation.
	Section = report.Section
	// Fix is a what-if after which every replica runs.
	Fix = report.Fix
	// Blocker is one reason why a node refuses a pod.
	Blocker = report.Blocker
	// Node is one node's verdict.
	Node = report.Node
	// ScaleUp is what an autoscaler would do with one group.
	ScaleUp = report.ScaleUp
	// Replicas counts a workload's pods.
	Replicas = report.Replicas
	// RequestPart is one source of a pod's requests.
	RequestPart = report.RequestPart
	// Preemption says whether evicting lower-priority pods would make room.
	Preemption = report.Preemption
	// Candidate is a node that preemption could clear.
	Candidate = report.Candidate
	// SchedulerView sets the scheduler's last message against our own tally.
	SchedulerView = report.SchedulerView
)

const apiVersion = "whypending/v1"

// Answer is the reply to a Question.
type Answer struct {
	// APIVersion is "whypending/v1", the version of the JSON form.
	APIVersion string `json:"apiVersion"`
	// Reports come worst first.
	Reports []*Report `json:"reports"`
	// Notes speak of the answer as a whole, such as "Nothing is Pending in namespace shop."
	Notes []string `json:"notes,omitempty"`
	// NamespaceDoubt is set when nothing is Pending in a namespace that doesn't exist. It repeats the
	// note that says so.
	NamespaceDoubt string `json:"-"`
}

// AllNodes gives a row for each node of the report, where its Sections group nodes that fail alike.
func AllNodes(r *Report) Section { return explain.AllNodes(r) }
