package scaleup

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// ground is a kind of reason that an autoscaler gives for adding no node.
type ground int

const (
	otherGround ground = iota
	// misfit is a filter's refusal of the new node. The rest are given without testing the pod.
	misfit
	groupFull
	backedOff
	notReady
	resourceLimit
	nodeLimit
)

// reason is one item of a refusal.
type reason struct {
	// groups is how many node groups it is given for; 0 where the message doesn't say.
	groups int
	pool   string
	ground ground
	code   report.Code
	// text never holds a taint's value, which may have to stay private.
	text string
}

// phrase recognises a reason by any of its marks. Where it has a text, that replaces the autoscaler's.
type phrase struct {
	marks  []string
	ground ground
	code   report.Code
	text   string
}

var clusterAutoscalerPhrases = []phrase{
	{marks: []string{"max node group size reached", "max limit reached"}, ground: groupFull},
	{marks: []string{"in backoff"}, ground: backedOff},
	{marks: []string{"not ready for scale-up"}, ground: notReady},
	{marks: []string{"max total nodes"}, ground: nodeLimit},
	{marks: []string{"max cluster ", "exceeded quota", "exceeds cluster node count"}, ground: resourceLimit},
	{[]string{"taint"}, misfit, report.Taint, "had a taint that the pod doesn't tolerate"},
	{[]string{"were unschedulable"}, misfit, report.Cordoned, ""},
	{[]string{"volume node affinity", "PersistentVolume's node affinity"}, misfit, report.VolumeNodeAffinity, ""},
	{[]string{"node selector", "node affinity", "MatchNodeSelector"}, misfit, report.NodeAffinity, ""},
	{[]string{"Insufficient ", "Too many pods"}, misfit, report.InsufficientResource, ""},
	{[]string{"free ports"}, misfit, report.HostPort, ""},
	{[]string{"volume zone"}, misfit, report.VolumeZone, ""},
	{[]string{"max volume count"}, misfit, report.VolumeLimit, ""},
	{[]string{"ersistentVolumeClaim", "persistentvolumeclaim", "persistent volumes", "free storage"}, misfit, report.NoVolume, ""},
	{[]string{"topology spread"}, misfit, report.TopologySpread, ""},
	{[]string{"existing pods anti-affinity"}, misfit, report.ExistingAntiAffinity, ""},
	{[]string{"pod affinity/anti-affinity"}, misfit, "", ""},
	{[]string{"pod anti-affinity"}, misfit, report.PodAntiAffinity, ""},
	{[]string{"pod affinity"}, misfit, report.PodAffinity, ""},
	{[]string{"cannot allocate all claims"}, misfit, report.Device, ""},
}

var karpenterPhrases = []phrase{
	{[]string{"did not tolerate"}, misfit, report.Taint, "a taint that the pod doesn't tolerate"},
	{[]string{"exceed limits", "exceed provisioner limits", "limits have been exhausted"}, resourceLimit, "", "every instance type would pass the pool's limits"},
	{[]string{"incompatible volume requirements"}, misfit, report.VolumeNodeAffinity, ""},
	{[]string{"incompatible requirements"}, misfit, report.NodeAffinity, ""},
	{[]string{"unsatisfiable topology"}, misfit, report.TopologySpread, ""},
	{[]string{"minValues"}, otherGround, "", "too few instance types are left for the pool's minValues"},
	{[]string{"filtered out all"}, otherGround, "", "the pool's requirements leave no instance type"},
	{[]string{"no instance type has enough resources", "no instance type which had enough resources"}, misfit, report.InsufficientResource, "no allowed instance type is big enough"},
	{[]string{"no instance type has the required offering"}, otherGround, "", "no instance type is on offer in that zone and capacity type"},
	{[]string{"no instance type"}, otherGround, "", "no instance type has both the size and the labels"},
}

func recognise(text string, phrases []phrase) reason {
	for _, p := range phrases {
		if slices.ContainsFunc(p.marks, func(mark string) bool { return strings.Contains(text, mark) }) {
			return reason{ground: p.ground, code: p.code, text: cmp.Or(p.text, words.Quote(text))}
		}
	}
	return reason{text: words.Quote(text)}
}

var (
	refusalPrefix = regexp.MustCompile(`^pod didn't trigger scale-up(?: \(it wouldn't fit if a new node is added\))?:? *`)
	nextReason    = regexp.MustCompile(`, \d+ `)
	countedReason = regexp.MustCompile(`^(\d{1,6}) (?:node\(s\) )?(.*)$`)
	resizeItem    = regexp.MustCompile(`\{(\S+) (\d{1,9})->(\d{1,9}) \(max: (\d{1,9})\)\}`)
	groupResize   = regexp.MustCompile(`group (\S+) size (?:set )?to (\d{1,9}) instead of (\d{1,9}) \(max: (\d{1,9})\)`)
	groupFailure  = regexp.MustCompile(`group (\S+?):? (?:due to )?(.+)$`)
	zonalFailure  = regexp.MustCompile(`^Node scale up in zones ?(.*?) associated with this pod failed: (.*?)\.?(?: Pod is at risk.*)?$`)
	poolPrefix    = regexp.MustCompile(`^incompatible with (?:nodepool|provisioner) "([^"]+)"(?:, daemonset overhead=\{[^}]*\})?,? *`)
	poolSuffix    = regexp.MustCompile(`nodepool: "([^"]+)"|NodePool=([\w.-]+)`)
	nominee       = regexp.MustCompile(`nodeclaim/([\w.-]+)`)
	straightQuote = strings.NewReplacer("’", "'", "‘", "'", "“", `"`, "”", `"`)
)

func tidy(message string) string {
	return strings.Join(strings.Fields(straightQuote.Replace(message)), " ")
}

// parseRefusal reads a NotTriggerScaleUp message. Old releases' "it wouldn't fit" is dropped: they
// said it whatever the cause.
func parseRefusal(message string) []reason {
	var reasons []reason
	list := strings.TrimSuffix(refusalPrefix.ReplaceAllString(tidy(message), ""), ".")
	for _, item := range splitBefore(list, nextReason) {
		groups := 0
		item = strings.Trim(item, ", ")
		if m := countedReason.FindStringSubmatch(item); m != nil {
			groups, item = number(m[1]), m[2]
		}
		if item != "" {
			r := recognise(item, clusterAutoscalerPhrases)
			r.groups = groups
			reasons = append(reasons, r)
		}
	}
	return reasons
}

// parseKarpenterRefusal reads the message of Karpenter's FailedScheduling, an entry for each pool.
func parseKarpenterRefusal(message string) []reason {
	var reasons []reason
	_, list, found := strings.Cut(tidy(message), "schedule pod, ")
	if !found {
		list = tidy(message)
	}
	for item := range strings.SplitSeq(list, "; ") {
		pool := ""
		if m := poolPrefix.FindStringSubmatch(item); m != nil {
			pool, item = m[1], item[len(m[0]):]
		} else if m := poolSuffix.FindStringSubmatch(item); m != nil {
			pool = m[1] + m[2]
		}
		item, _, _ = strings.Cut(item, " (counts = ")
		r := recognise(strings.TrimSpace(item), karpenterPhrases)
		if r.pool = pool; r.text != "" && !slices.Contains(reasons, r) {
			reasons = append(reasons, r)
		}
	}
	return reasons
}

// resize is one group's part of a scale-up.
type resize struct {
	group         string
	from, to, max int
}

// parseResizes reads a pod's TriggeredScaleUp, or the status ConfigMap's ScaledUpGroup.
func parseResizes(message string) []resize {
	if m := groupResize.FindStringSubmatch(message); m != nil {
		return []resize{{m[1], number(m[3]), number(m[2]), number(m[4])}}
	}
	var resizes []resize
	for _, m := range resizeItem.FindAllStringSubmatch(message, -1) {
		resizes = append(resizes, resize{m[1], number(m[2]), number(m[3]), number(m[4])})
	}
	return resizes
}

// parseGroupFailure reads FailedToScaleUpGroup, ScaleUpFailed and ScaleUpTimedOut.
func parseGroupFailure(message string) (group, cause string) {
	if m := groupFailure.FindStringSubmatch(tidy(message)); m != nil {
		return m[1], m[2]
	}
	return "", ""
}

// parseZonalFailure reads GKE's FailedScaleUp. It may name no zone.
func parseZonalFailure(message string) (zones []string, cause string) {
	if m := zonalFailure.FindStringSubmatch(tidy(message)); m != nil {
		return strings.Fields(strings.ReplaceAll(m[1], ",", " ")), m[2]
	}
	return nil, message
}

// number converts digits that a pattern has matched.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
