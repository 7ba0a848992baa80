package report

import corev1 "k8s.io/api/core/v1"

// Code names a reason for a pod to wait.
type Code string

// Blocker codes, in the order in which the scheduler checks them.
const (
	Cordoned             Code = "Cordoned"
	Taint                Code = "Taint"
	NodeAffinity         Code = "NodeAffinity"
	HostPort             Code = "HostPort"
	InsufficientResource Code = "InsufficientResource"
	VolumeInUse          Code = "VolumeInUse"
	VolumeLimit          Code = "VolumeLimit"
	VolumeNodeAffinity   Code = "VolumeNodeAffinity"
	NoVolume             Code = "NoVolume"
	VolumeZone           Code = "VolumeZone"
	TopologySpread       Code = "TopologySpread"
	PodAffinity          Code = "PodAffinity"
	PodAntiAffinity      Code = "PodAntiAffinity"
	ExistingAntiAffinity Code = "ExistingAntiAffinity"
	Device               Code = "Device"
)

// Causes that belong to no node.
const (
	SchedulingGated Code = "SchedulingGated"
	MissingClaim    Code = "MissingClaim"
	UnboundClaim    Code = "UnboundClaim"
	NoNodes         Code = "NoNodes"
	NotAttempted    Code = "NotAttempted"
	CreateRejected  Code = "CreateRejected"
	Preempting      Code = "Preempting"
	NotStarted      Code = "NotStarted"
	Unexplained     Code = "Unexplained"
)

// Blocker is one reason why a node refuses a pod, with its evidence. Which fields are set
// depends on Code; docs/json.md has the table.
type Blocker struct {
	Code     Code                `json:"code"`
	Resource corev1.ResourceName `json:"resource,omitempty"`
	// Key is a taint's or label's key, a topology key, a port, a driver, or a claim's name.
	Key string `json:"key,omitempty"`
	// Value is the node's value for Key.
	Value string `json:"value,omitempty"`
	// Wants is the rule that the node fails: a selector, a taint's effect, or a volume's place.
	Wants string `json:"wants,omitempty"`
	// Pod is the "namespace/name" that holds the port or volume, or that repels.
	Pod string `json:"pod,omitempty"`
	// Requested, Used and Capacity are millicores for cpu, else bytes or counts.
	// Requested + Used > Capacity is the shortage.
	Requested int64 `json:"requested,omitempty"`
	Used      int64 `json:"used,omitempty"`
	Capacity  int64 `json:"capacity,omitempty"`
}
