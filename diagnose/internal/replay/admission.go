package replay

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/quota"
	"github.com/whypending/whypending/diagnose/internal/words"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// Admission is what the API server would let the controller create, once its old pods are gone.
type Admission struct {
	// Admitted counts replicas, and Spare the further ones that would be admitted too.
	Admitted, Spare int
	// Limit is the tightest quota, with the Admitted replicas counted. It is zero when none applies.
	Limit quota.Line
	// Refusal says why a LimitRange refuses every replica.
	Refusal string
}

// Why says what refuses the replicas past Admitted.
func (a Admission) Why() string {
	if a.Refusal != "" {
		return a.Refusal
	}
	return a.Limit.String()
}

// Foreseeable reports whether a refusal to create pods is one that a replay would also find.
func Foreseeable(r *workload.Rejection) bool {
	return slices.ContainsFunc([]string{"exceeded quota", "failed quota", "usage per Container", "usage per Pod", "limit to request ratio"},
		func(phrase string) bool { return strings.Contains(r.Message, phrase) })
}

func admit(state *cluster.State, s *workload.Subject, desired int) Admission {
	if s.Changed || s.Rejection != nil || len(s.Pods) == 0 {
		if refusal := outOfRange(state, s.Model); refusal != "" {
			return Admission{Refusal: refusal}
		}
	}
	ledger := quota.Open(state, s.Namespace)
	if len(ledger.Lines(s.Replica(desired))) == 0 {
		return Admission{Admitted: desired, Spare: quota.Unlimited}
	}
	var a Admission
	for _, p := range s.Pods {
		ledger.Remove(p)
	}
	existing := 0
	if !s.Changed {
		existing = len(s.Live()) // A quota that has shrunk since takes no pod away.
	}
	for {
		replica := s.Replica(a.Admitted)
		if a.Spare, a.Limit = ledger.Room(replica); a.Admitted == desired || a.Spare == 0 && a.Admitted >= existing {
			return a
		}
		ledger.Add(replica)
		a.Admitted++
	}
}

// outOfRange says why a LimitRange refuses a pod, or returns "".
func outOfRange(state *cluster.State, p *cluster.Pod) string {
	for limitRange := range cluster.LimitRanges.In(state, p.Namespace) {
		spec := p.Spec.Decode()
		for _, item := range limitRange.Spec.Limits {
			judged := map[string]corev1.ResourceRequirements{}
			if item.Type == corev1.LimitTypePod {
				judged["the pod"] = corev1.ResourceRequirements{Requests: cluster.RequestsOf(spec)}
			}
			for _, c := range slices.Concat(spec.Containers, spec.InitContainers) {
				if item.Type == corev1.LimitTypeContainer {
					judged["container "+c.Name] = c.Resources
				}
			}
			for _, whose := range slices.Sorted(maps.Keys(judged)) {
				if rule := broken(item, judged[whose]); rule != "" {
					return fmt.Sprintf("LimitRange %s allows %s %s", limitRange.Name, whose, rule)
				}
			}
		}
	}
	return ""
}

func broken(item corev1.LimitRangeItem, r corev1.ResourceRequirements) string {
	for _, name := range slices.Sorted(maps.Keys(r.Requests)) {
		request, limit := cluster.ValueOf(name, r.Requests[name]), cluster.ValueOf(name, r.Limits[name])
		if least, set := item.Min[name]; set && request < cluster.ValueOf(name, least) {
			return "no less than " + words.Amount(name, cluster.ValueOf(name, least))
		}
		if most, set := item.Max[name]; set && max(request, limit) > cluster.ValueOf(name, most) {
			return "no more than " + words.Amount(name, cluster.ValueOf(name, most))
		}
		if ratio, set := item.MaxLimitRequestRatio[name]; set && float64(limit) > ratio.AsApproximateFloat64()*float64(request) {
			return fmt.Sprintf("a %s limit of no more than %s times its request", words.Resource(name), ratio.String())
		}
	}
	return ""
}
