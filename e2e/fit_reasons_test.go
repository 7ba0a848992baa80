//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose"
)

// This file reads the scheduler's message on its own, so that the engine's parser is under test too.

// fitCodes maps the start of each of the scheduler's reasons to a blocker code.
var fitCodes = map[string]string{
	"node(s) were unschedulable":                                        "Cordoned",
	"node(s) had untolerated taint":                                     "Taint",
	"node(s) didn't match Pod's node affinity/selector":                 "NodeAffinity",
	"node(s) didn't have free ports":                                    "HostPort",
	"Too many pods":                                                     "pods",
	"node(s) had no available disk":                                     "VolumeInUse",
	"node has pod using PersistentVolumeClaim":                          "VolumeInUse",
	"node(s) unavailable due to PersistentVolumeClaim with ReadWriteOn": "VolumeInUse",
	"node(s) exceed max volume count":                                   "VolumeLimit",
	"node(s) didn't match PersistentVolume's node affinity":             "VolumeNodeAffinity",
	"node(s) had volume node affinity conflict":                         "VolumeNodeAffinity",
	"node(s) didn't find available persistent volumes":                  "NoVolume",
	"node(s) did not have enough free storage":                          "NoVolume",
	"node(s) had no available volume zone":                              "VolumeZone",
	"node(s) didn't match pod topology spread constraints":              "TopologySpread",
	"node(s) didn't match pod affinity rules":                           "PodAffinity",
	"node(s) didn't match pod anti-affinity rules":                      "PodAntiAffinity",
	"node(s) didn't satisfy existing pods anti-affinity rules":          "ExistingAntiAffinity",
	"cannot allocate all claims":                                        "Device",
	"resourceclaim not available on the node":                           "Device",
	"node(s) didn't satisfy plugin(s)":                                  fitSkipped,
	"node is filtered out by the prefilter result":                      fitSkipped,
}

// fitSkipped counts nodes that the scheduler ruled out by name, without running a filter on them.
const fitSkipped = "skipped"

// fitCauses maps part of each reason for refusing a pod outright to the cause that we must give.
var fitCauses = map[string]diagnose.Code{
	"not found":                   "MissingClaim",
	"is being deleted":            "MissingClaim",
	"waiting for ephemeral":       "MissingClaim",
	"was not created for pod":     "MissingClaim",
	"unbound immediate Persisten": "UnboundClaim",
}

// fitSchedulerTally counts nodes by reason. For a pod that was refused outright it gives the cause.
func fitSchedulerTally(message string) (tally map[string]int, cause diagnose.Code, err error) {
	_, reasons, _ := strings.Cut(message, " nodes are available: ")
	reasons, _, _ = strings.Cut(reasons, ". ")
	for part, cause := range fitCauses {
		if strings.Contains(reasons, part) {
			return nil, cause, nil
		}
	}
	tally = map[string]int{}
	for entry := range strings.SplitSeq(strings.TrimSuffix(reasons, "."), ", ") {
		number, reason, _ := strings.Cut(entry, " ")
		count, err := strconv.Atoi(number)
		code := fitCode(reason)
		switch {
		case reason == fitRefusal:
		case err != nil || code == "":
			return nil, "", fmt.Errorf("the test doesn't know the reason %q", entry)
		default:
			tally[code] += count
		}
	}
	return tally, "", nil
}

func fitCode(reason string) string {
	if resource, ok := strings.CutPrefix(reason, "Insufficient "); ok {
		return resource
	}
	for start, code := range fitCodes {
		if strings.HasPrefix(reason, start) {
			return code
		}
	}
	return ""
}

// fitFirstReasons is what the scheduler would print for a node: all that its first failing filter found.
func fitFirstReasons(blockers []diagnose.Blocker) map[string]bool {
	filter := func(b diagnose.Blocker) diagnose.Code {
		if b.Code == "NoVolume" {
			return "VolumeNodeAffinity"
		}
		return b.Code
	}
	reasons := map[string]bool{}
	for _, b := range blockers {
		switch {
		case filter(b) != filter(blockers[0]):
		case b.Code == "InsufficientResource":
			reasons[string(b.Resource)] = true
		default:
			reasons[string(b.Code)] = true
		}
	}
	return reasons
}

// fitNamesItsNodes reports whether the scheduler skips all but some named nodes. Version 1.30
// leaves the others out of its message.
func fitNamesItsNodes(pod *corev1.Pod) bool {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return false
	}
	terms := pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	return !slices.ContainsFunc(terms, func(term corev1.NodeSelectorTerm) bool {
		return len(term.MatchFields) == 0 || term.MatchFields[0].Operator != corev1.NodeSelectorOpIn
	})
}
