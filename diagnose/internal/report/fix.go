package report

// ChangeKind is a family of what-if changes.
type ChangeKind string

// The kinds of change.
const (
	KindResize   ChangeKind = "resize"
	KindReplicas ChangeKind = "replicas"
	KindStrategy ChangeKind = "strategy"
	KindTolerate ChangeKind = "tolerate"
	KindSelector ChangeKind = "selector"
	KindRelax    ChangeKind = "relax"
	KindPriority ChangeKind = "priority"
	KindMove     ChangeKind = "move"
	KindUncordon ChangeKind = "uncordon"
	KindLabel    ChangeKind = "label"
	KindDrain    ChangeKind = "drain"
	KindAddNodes ChangeKind = "add-nodes"
	KindMaxSize  ChangeKind = "max-size"
)

// Fix is a what-if after which every replica runs.
type Fix struct {
	// Kind is that of the change that removes the leading blocker.
	Kind ChangeKind `json:"kind"`
	// WhatIf is the changes as words, such as ["cpu=1000m", "maxUnavailable=2"].
	WhatIf []string `json:"whatif"`
	// Result reads like "all 6 run, with room for 2 more".
	Result string `json:"result"`
	// Commands are shell lines that carry the fix out, in order.
	Commands []string `json:"commands"`
	Cost     string   `json:"cost"`
	// YAML is the part of the manifest to change.
	YAML  string   `json:"yaml,omitempty"`
	Notes []string `json:"notes,omitempty"`
}
