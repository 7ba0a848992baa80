package rollout

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// doubtQuota unsettles a stall on a quota for which another controller races ours: a growing old
// ReplicaSet, or a victim's. No game plays that out.
func (sc *scene) doubtQuota() {
	r := &sc.result
	if r.Stall == nil || r.Stall.Hold != Quota || r.Uncertain || int64(sc.wanted())*r.Stall.Limit.Each > r.Stall.Limit.Hard {
		return
	}
	if sc.oldSetGrows && sc.endsWithinQuota() {
		r.Uncertain, sc.doubt = true, "It may finish if a new pod gets the quota before the old ReplicaSet, which grows too."
	} else if sc.opts.Preempt {
		sc.doubtByVictims()
	}
}

// endsWithinQuota reports whether the quotas admit all the new pods once today's have gone.
func (sc *scene) endsWithinQuota() bool {
	ledger := sc.ledger()
	for _, p := range slices.Concat(sc.old, sc.current) {
		ledger.Remove(p)
	}
	room, _ := ledger.Room(sc.Model)
	return room >= sc.wanted()
}

func (sc *scene) doubtByVictims() {
	r := &sc.result
	limit, ledger := r.Stall.Limit, sc.ledger()
	var victims []string
	for p := range sc.likelyVictims() {
		if share := ledger.Share(p, limit); share > 0 {
			limit.Used, victims = limit.Used-share, append(victims, p.Key)
		}
	}
	if len(victims) == 0 || limit.Room() == 0 {
		return
	}
	slices.Sort(victims)
	r.Uncertain, sc.doubt = true, "It may finish if preemption evicts "+words.List(victims, namesShown)+", which would free some of the quota."
}

// likelyVictims lists the pods of this namespace that new pods evict, or that a Pending old one may.
func (sc *scene) likelyVictims() sets.Set[*cluster.Pod] {
	evicted := sc.result.Evicted
	if sc.OwnerKind() == "DaemonSet" {
		evicted = sc.victimsOnEveryNode() // Any node may be the one whose pod the quota admits.
	}
	victims := sets.New(only(evicted, func(p *cluster.Pod) bool { return p.Namespace == sc.Namespace })...)
	if sc.result.Stall.OldPending == 0 {
		return victims
	}
	for _, old := range onePerSpec(sc.old) {
		t := fit.New(sc.state, old)
		takes := map[int]bool{}
		for p := range sc.state.PodsIn(sc.Namespace) {
			i := t.Index(p.Node)
			if i < 0 || p.Spec.Priority >= old.Spec.Priority || !t.MayPreempt() {
				continue
			}
			if _, tried := takes[i]; !tried {
				takes[i] = t.Fits(i) || len(t.PreemptOn(i).Victims) > 0 // One that fits now may not once new pods are there.
			}
			if takes[i] {
				victims.Insert(p)
			}
		}
	}
	return victims.Delete(sc.Pods...)
}

func (sc *scene) victimsOnEveryNode() []*cluster.Pod {
	t := sc.trial(sc.Model)
	t.Evict(only(sc.old, isBound)...)
	victims := slices.Clone(sc.result.Evicted)
	for i := range t.Nodes() {
		victims = append(victims, t.PreemptOn(i).Victims...)
	}
	return only(victims, func(p *cluster.Pod) bool { return p.Owner != sc.Model.Owner })
}
