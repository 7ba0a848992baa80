package diagnose

import "github.com/whypending/whypending/diagnose/internal/report"

// The vocabularies of a report. A later release may add values to each.
type (
	// Code names a reason for a pod to wait.
	Code = report.Code
	// Outlook says whether anyone has to do anything.
	Outlook = report.Outlook
	// Rollout says whether the controller gets from today's pods to the template.
	Rollout = report.Rollout
	// Outcome is what an autoscaler would do with one node group.
	Outcome = report.Outcome
	// ChangeKind is a family of what-if changes.
	ChangeKind = report.ChangeKind
)

// Blocker codes, in the order in which the scheduler checks them.
const (
	Cordoned             = report.Cordoned
	Taint                = report.Taint
	NodeAffinity         = report.NodeAffinity
	HostPort             = report.HostPort
	InsufficientResource = report.InsufficientResource
	VolumeInUse          = report.VolumeInUse
	VolumeLimit          = report.VolumeLimit
	VolumeNodeAffinity   = report.VolumeNodeAffinity
	NoVolume             = report.NoVolume
	VolumeZone           = report.VolumeZone
	TopologySpread       = report.TopologySpread
	PodAffinity          = report.PodAffinity
	PodAntiAffinity      = report.PodAntiAffinity
	ExistingAntiAffinity = report.ExistingAntiAffinity
	Device               = report.Device
)

// Causes that belong to no node.
const (
	SchedulingGated = report.SchedulingGated
	MissingClaim    = report.MissingClaim
	UnboundClaim    = report.UnboundClaim
	NoNodes         = report.NoNodes
	NotAttempted    = report.NotAttempted
	CreateRejected  = report.CreateRejected
	Preempting      = report.Preempting
	NotStarted      = report.NotStarted
	Unexplained     = report.Unexplained
)

// The outlooks.
const (
	Healthy = report.Healthy
	Wait    = report.Wait
	Act     = report.Act
	Unsure  = report.Unsure
)

// The rollout results.
const (
	Completes = report.Completes
	Stalls    = report.Stalls
)

// The scale-up outcomes; the first that applies wins.
const (
	Ignored     = report.Ignored
	Unknown     = report.Unknown
	WouldNotFit = report.WouldNotFit
	AtMaxSize   = report.AtMaxSize
	Backoff     = report.Backoff
	InProgress  = report.InProgress
	WouldScale  = report.WouldScale
)

// The kinds of change.
const (
	KindResize   = report.KindResize
	KindReplicas = report.KindReplicas
	KindStrategy = report.KindStrategy
	KindTolerate = report.KindTolerate
	KindSelector = report.KindSelector
	KindRelax    = report.KindRelax
	KindPriority = report.KindPriority
	KindMove     = report.KindMove
	KindUncordon = report.KindUncordon
	KindLabel    = report.KindLabel
	KindDrain    = report.KindDrain
	KindAddNodes = report.KindAddNodes
	KindMaxSize  = report.KindMaxSize
)
