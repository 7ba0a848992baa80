package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
)

const namesShown = 3

// describe words the result.
func (sc *scene) describe() {
	r := &sc.result
	switch {
	case r.Unknown && slices.Contains(cluster.OwnerKinds, sc.Kind):
		r.Summary = fmt.Sprintf("The rollout is not checked: the %s itself is not in sight.", sc.Kind)
	case r.Unknown:
		r.Summary = fmt.Sprintf("The rollout is not checked: we don't know how a %s replaces its pods.", sc.Kind)
	case r.Verdict == report.Completes:
		r.Summary, r.Lines = sc.completion(), sc.caveats()
	case r.Verdict == report.Stalls:
		r.Summary, r.Lines = sc.stallSummary(), append(sc.holdLines(), sc.reasons...)
		if r.Uncertain && r.Stall.Hold != Unproved && r.Stall.Hold != Gated {
			r.Lines = append(r.Lines, cmp.Or(sc.doubt, "It hangs on which pods are removed first and which nodes are picked: other choices finish."))
		}
	}
}

func (sc *scene) completion() string {
	r, start := &sc.result, "The rollout completes"
	switch {
	case r.Recreate:
		start = "Once recreated, it runs"
	case sc.OwnerKind() == "CronJob":
		return "The change applies from the next run, which has room."
	case sc.opts.ByHand && len(r.Delete) > 0:
		start = "Once " + sc.deletion() + ", the rollout completes"
	}
	switch {
	case r.Available == 0:
		return start + "."
	case r.MinAvailable == 0:
		return start + ", but for a while no replica is available."
	case r.MinAvailable >= min(r.Available, sc.Desired):
		return start + ", and availability never drops."
	default:
		return fmt.Sprintf("%s, with at least %d of %d replicas available on the way.", start, r.MinAvailable, sc.Desired)
	}
}

// deletion reads like "db-1 and db-2 are deleted".
func (sc *scene) deletion() string {
	return names(sc.result.Delete) + agree(len(sc.result.Delete), " is", " are") + " deleted"
}

func (sc *scene) caveats() []string {
	var lines []string
	if evicted := sc.result.Evicted; len(evicted) > 0 {
		keys := make([]string, len(evicted))
		for i, p := range evicted {
			keys[i] = p.Key
		}
		lines = append(lines, "On the way the new pods would evict "+words.List(keys, namesShown)+".")
	}
	kept, why := len(sc.kept), "until deleted"
	if sc.OwnerKind() == "StatefulSet" && sc.Strategy.Type == cluster.OnDelete {
		kept = len(sc.old)
	} else if sc.OwnerKind() == "StatefulSet" {
		kept, why = min(sc.Strategy.Partition, len(sc.old)), fmt.Sprintf("while the partition is %d", sc.Strategy.Partition)
	}
	if kept > 0 {
		lines = append(lines, fmt.Sprintf("%s %s the old template %s.", words.Count(kept, "running pod"), agree(kept, "keeps", "keep"), why))
	}
	if n := len(only(only(sc.current, isBound), isUnready)); n > 0 {
		lines = append(lines, fmt.Sprintf("That assumes the new pods become ready: %d %s not yet.", n, agree(n, "is", "are")))
	}
	waits := sc.OwnerKind() == "StatefulSet" || sc.Strategy.Type == cluster.Recreate
	if leaving := only(sc.Pods, func(p *cluster.Pod) bool { return p.Terminating }); waits && len(leaving) > 0 {
		lines = append(lines, "It waits for "+names(leaving)+" to finish terminating.")
	}
	return lines
}

func (sc *scene) stallSummary() string {
	r, st := &sc.result, sc.result.Stall
	switch {
	case r.OutOfTime && st.Hold == Unproved:
		return "The rollout may stall: time ran out before it was checked."
	case st.Hold == Unproved:
		return "The rollout may stall: every order that we tried finishes, but there are too many to try them all."
	case st.Hold == Paused:
		return "Nothing rolls out: the Deployment is paused."
	case st.Hold == Unscalable:
		return "Nothing rolls out: Kubernetes can't change the replicas of a Recreate Deployment that has pods of several revisions."
	case st.Hold == Partition:
		return fmt.Sprintf("The rollout stalls: partition %d keeps the lower ordinals on the old template.", sc.Strategy.Partition)
	case st.Hold == Deletion && r.Recreate && sc.OwnerKind() == "CronJob":
		return "The change applies only to later runs: the waiting Job must be deleted."
	case st.Hold == Deletion && r.Recreate:
		return fmt.Sprintf("A %s's spec can't be changed: it must be deleted and created again.", strings.ReplaceAll(sc.Kind, "Pod", "pod"))
	case st.Hold == Deletion && len(r.Delete) == 0:
		return fmt.Sprintf("Nothing rolls out: this %s replaces a pod only when someone deletes it.", sc.OwnerKind())
	case st.Hold == Deletion:
		return "The rollout stalls until " + sc.deletion() + "."
	case r.Uncertain:
		return "The rollout can stall with " + st.tally() + "."
	default:
		return "The rollout stalls with " + st.tally() + "."
	}
}

// Then rewords a stall that waits for a deletion, given how the rollout goes after it.
func (r Result) Then(deleted Result) Result {
	if deleted.Verdict != report.Stalls {
		return r
	}
	enough := "isn't enough"
	if deleted.Uncertain {
		enough = "may not be enough"
	}
	r.Summary = "The rollout stalls, and deleting " + names(r.Delete) + " " + enough + "."
	r.Lines = slices.Concat(r.Lines, []string{"After the deletion, " + strings.ToLower(deleted.Summary[:1]) + deleted.Summary[1:]}, deleted.Lines)
	return r
}

// tally reads like "5 old pods running and 3 new Pending".
func (st *Stall) tally() string {
	var parts []string
	for _, part := range []struct {
		count      int
		age, state string
	}{{st.OldRunning, "old", "running"}, {st.OldPending, "old", "Pending"}, {st.NewRunning, "new", "running"}, {st.NewPending, "new", "Pending"}} {
		if part.count > 0 && parts == nil {
			parts = append(parts, words.Count(part.count, part.age+" pod")+" "+part.state)
		} else if part.count > 0 {
			parts = append(parts, fmt.Sprint(part.count, " ", part.age, " ", part.state))
		}
	}
	if parts == nil {
		return "no pods"
	}
	return words.List(parts, len(parts))
}

// holdLines says what the next new pod waits for.
func (sc *scene) holdLines() []string {
	switch st := sc.result.Stall; {
	case st.Hold == NoNode && st.Node == "":
		return []string{"The cluster has no nodes."}
	case st.Hold == NoNode && sc.OwnerKind() == "DaemonSet":
		return []string{fmt.Sprintf("The new pod doesn't fit %s: %s.", st.Node, words.Blocker(st.Blocker))}
	case st.Hold == NoNode:
		return []string{fmt.Sprintf("The next new pod fits nowhere. Closest is %s: %s.", st.Node, words.Blocker(st.Blocker))}
	case st.Hold == Quota:
		return []string{"The next new pod can't be created: " + st.Limit.String() + "."}
	case st.Hold == Rejected:
		return []string{"New pods are refused: " + words.Quote(sc.Rejection.Message)}
	case st.Hold == Unscalable:
		return []string{"Finish the rollout with the old number of replicas first, or use RollingUpdate."}
	case st.Hold == Gated:
		return []string{"The new pods wait until their scheduling gate is lifted."}
	case st.Hold == NotReady && st.Blocker.Code == report.VolumeInUse:
		return []string{"Claim " + st.Blocker.Key + " is ReadWriteOnce: a new pod on another node can't attach its volume, and never starts."}
	default:
		failing := only(sc.current, func(p *cluster.Pod) bool { return failure(p) != "" })
		if st.Hold != NotReady || len(failing) == 0 {
			return nil
		}
		return []string{fmt.Sprintf("New pod %s has a node but can't start: %s.", failing[0].Name, failure(failing[0]))}
	}
}

// held says what the old pods hold that a new one needs.
func (st *Stall) held() string {
	switch b := st.Blocker; {
	case st.Hold == Quota:
		return "its old pods use the quota that a new one needs"
	case b.Code == report.InsufficientResource:
		return "its old pods hold the " + words.Resource(b.Resource) + " that a new one needs"
	case b.Code == report.HostPort:
		return "its old pods hold host port " + b.Key
	case b.Code == report.VolumeInUse:
		return "an old pod holds the volume"
	case b.Code == report.PodAntiAffinity, b.Code == report.ExistingAntiAffinity:
		return "anti-affinity keeps a new pod away from the old ones"
	case b.Code == report.TopologySpread:
		return "its old pods count towards the spread"
	case b.Code == report.Device:
		return "its old pods hold the devices that a new one needs"
	default:
		return "a new pod would fit if the old ones were gone"
	}
}

func outrunSentence(rival *cluster.Pod) string {
	return rival.Key + " is Pending too, and can take the room that an old pod frees."
}

func names(pods []*cluster.Pod) string {
	all := make([]string, len(pods))
	for i, p := range pods {
		all[i] = p.Name
	}
	return words.List(all, namesShown)
}

func agree(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}
