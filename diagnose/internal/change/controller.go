package change

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

func (a *Applied) changeController() error {
	kind := Controller(a.Subject).Kind
	for _, c := range All[Replicas](a.Set) {
		if int(c) != a.Subject.Desired && kind == "DaemonSet" {
			return fmt.Errorf("%s: a DaemonSet has one pod for each node, and no replica count", c)
		}
		if int(c) != a.Subject.Desired && kind == "Pod" {
			a.Manual = true
			a.notef("A bare pod has no replica count: this is the answer for %d pods like it.", int(c))
		}
		a.Subject.Desired = int(c)
	}
	if !a.Set.Has(report.KindStrategy) {
		return nil
	}
	if !slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, a.Subject.OwnerKind()) {
		return fmt.Errorf("%s %s has no update strategy in sight: only a Deployment, StatefulSet or DaemonSet has one", kind, a.Subject.Workload)
	}
	strategy := &a.Subject.Strategy
	for _, c := range All[Pace](a.Set) {
		a.setPace(strategy, c)
	}
	for _, c := range All[Strategy](a.Set) {
		strategy.Type = cluster.StrategyType(c)
	}
	return a.checkStrategy(kind, *strategy)
}

func (a *Applied) setPace(strategy *cluster.Strategy, c Pace) {
	strategy.Type = cluster.RollingUpdate
	set, other := &strategy.MaxUnavailable, &strategy.MaxSurge
	if c.Surge {
		set, other = other, set
	}
	// A DaemonSet either surges or makes pods unavailable, so one word decides the other.
	if *set = c.Value; a.Subject.OwnerKind() == "DaemonSet" && len(All[Pace](a.Set)) == 1 {
		if !isZero(c.Value) {
			*other = intstr.FromInt32(0)
		} else if isZero(*other) {
			*other = intstr.FromInt32(1)
		}
	}
}

func isZero(v intstr.IntOrString) bool { return v.String() == "0" || v.String() == "0%" }

func (a *Applied) checkStrategy(kind string, s cluster.Strategy) error {
	switch paces := All[Pace](a.Set); {
	case s.Type == cluster.Recreate && kind != "Deployment":
		return fmt.Errorf("strategy=Recreate: only a Deployment has it, and this is a %s", kind)
	case s.Type == cluster.Recreate && len(paces) > 0:
		return fmt.Errorf("strategy=Recreate stops every pod at once, and takes no %s: keep one", paces[0].key())
	case s.Type == cluster.Recreate:
	case kind == "StatefulSet" && !isZero(s.MaxSurge):
		return errors.New("a StatefulSet has no maxSurge: it replaces each pod in place")
	case isZero(s.MaxUnavailable) && isZero(s.MaxSurge):
		return errors.New("maxUnavailable and maxSurge can't both be 0, as no pod could be replaced: add maxUnavailable=1")
	case kind == "DaemonSet" && !isZero(s.MaxUnavailable) && !isZero(s.MaxSurge):
		return errors.New("a DaemonSet takes maxUnavailable or maxSurge, not both: set one to 0")
	case kind == "StatefulSet" && len(paces) > 0:
		a.notef("A StatefulSet's maxUnavailable is ignored where the MaxUnavailableStatefulSet feature gate is off.")
	}
	return nil
}
