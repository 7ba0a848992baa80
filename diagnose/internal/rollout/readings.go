package rollout

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// reading is another way in which the controller may take a change, for a reason that we can't see.
type reading struct {
	subject *workload.Subject
	// revived is a pod whose revision the change goes back to.
	revived *cluster.Pod
	// condition follows the word "if".
	condition string
}

func (sc *scene) otherReadings() []reading {
	var readings []reading
	if p := sc.lookalike(); p != nil {
		s := *sc.Subject
		if sc.OwnerKind() == "Deployment" {
			s.Model = p.Sibling(sc.Model.Name) // Its labels are the ones that matchLabelKeys would read.
		}
		readings = append(readings, reading{&s, p, "this is a rollback: " + p.Name + " stays if its template is the same in every other field too"})
	}
	// With the gate off the API server drops the field, so a live value above 1 shows that it is on.
	if sc.OwnerKind() == "StatefulSet" && sc.atOnce() > 1 && sc.Owner.Strategy.MaxUnavailable.String() == "1" {
		s := *sc.Subject
		s.Strategy.MaxUnavailable = sc.Owner.Strategy.MaxUnavailable
		readings = append(readings, reading{&s, nil, "the MaxUnavailableStatefulSet feature gate is off"})
	}
	return readings
}

// lookalike finds an old pod that is like the new ones in all that we read, which leaves out env and args.
func (sc *scene) lookalike() *cluster.Pod {
	if !sc.Changed || sc.Strategy.Type == "" || len(sc.old) == 0 {
		return nil
	}
	wanted := undefaulted(sc.Model)
	for _, p := range onePerSpec(sc.old) {
		model := p
		if sc.OwnerKind() == "DaemonSet" {
			model = workload.Unpinned(p, sc.Owner)
		}
		if undefaulted(sc.Retemplated(model).Model) == wanted {
			return p
		}
	}
	return nil
}

// undefaulted evens out what a controller and the API server fill in, which a Model lacks while no pod is made of it.
func undefaulted(p *cluster.Pod) *cluster.Spec {
	return p.Edited(func(spec *corev1.PodSpec) {
		if spec.Priority = &p.Spec.Priority; !neverPreempts(p) {
			spec.PreemptionPolicy = nil
		}
		spec.Affinity = cmp.Or(spec.Affinity, &corev1.Affinity{})
		for i := range spec.Tolerations {
			spec.Tolerations[i].TolerationSeconds = nil
		}
	}).Spec
}

// isCurrent reports whether a pod, or a ReplicaSet's template, is of the revision that is rolled out.
func (sc *scene) isCurrent(p *cluster.Pod) bool {
	if sc.revived == nil {
		return sc.IsCurrent(p)
	}
	const revision = appsv1.ControllerRevisionHashLabelKey
	return p.Owner == sc.revived.Owner && p.Labels.Get(revision) == sc.revived.Labels.Get(revision)
}

// hedged joins the results of two readings: where only one stalls, the rollout may.
func hedged(plain, other Result, condition string) Result {
	switch {
	case plain.Verdict == report.Completes && other.Verdict == report.Stalls:
		other.Summary, other.Uncertain = "The rollout stalls if "+condition+".", true
		return other
	case plain.Verdict == report.Stalls && other.Verdict == report.Completes && !plain.Uncertain:
		plain.Lines, plain.Uncertain = append(plain.Lines, "It finishes if "+condition+"."), true
	}
	return plain
}
