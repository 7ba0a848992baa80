package report

// Outcome is what an autoscaler would do with one node group.
type Outcome string

// The outcomes; the first that applies wins.
const (
	Ignored     Outcome = "Ignored"
	Unknown     Outcome = "Unknown"
	WouldNotFit Outcome = "WouldNotFit"
	AtMaxSize   Outcome = "AtMaxSize"
	Backoff     Outcome = "Backoff"
	InProgress  Outcome = "InProgress"
	WouldScale  Outcome = "WouldScale"
)

// ScaleUp is the verdict on one node group or Karpenter NodePool.
type ScaleUp struct {
	// Group is the pool's name in the node label.
	Group    string    `json:"group"`
	Outcome  Outcome   `json:"outcome"`
	NewNodes int       `json:"newNodes"`
	Blockers []Blocker `json:"blockers"`
	// Reason is the verdict in a sentence.
	Reason string `json:"reason,omitempty"`
}
