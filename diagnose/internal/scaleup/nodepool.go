package scaleup

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
)

func (p *poolFacts) ignores(q *question) string {
	affinity := requiredAffinity(q.spec)
	switch {
	case p.unused != "":
		return p.unused
	case len(q.pod.Devices) > 0:
		return "by default Karpenter launches nothing for device claims"
	case affinity != nil && slices.ContainsFunc(affinity.NodeSelectorTerms, func(t corev1.NodeSelectorTerm) bool { return len(t.MatchFields) > 0 }):
		return "its node affinity uses matchFields"
	default:
		return ""
	}
}

// judgePool proves a no from the NodePool, or a yes from a node that it has launched. The rest
// depends on the cloud's catalogue, which is not in the cluster.
func (q *question) judgePool(v *verdict) {
	launched := v.template
	if launched != nil {
		if q.simulate(v); v.helped > 0 && v.nodes[0].coming {
			return
		}
	}
	pool := v.sources[0]
	blockers, least := q.ruleOut(v.group)
	if len(blockers) > 0 {
		*v = verdict{group: v.group, sources: v.sources, outcome: report.WouldNotFit, blockers: blockers}
		return
	}
	switch exceeded := pool.budget.exceeded(least); {
	case v.helped > 0:
	case exceeded != nil:
		v.outcome, v.obstacle, v.blockers = report.AtMaxSize, obstacle{totalLimit, exceeded.String()}, nil
	case pool.barred.kind != none:
		v.outcome, v.obstacle, v.blockers = report.Backoff, pool.barred, nil
	case v.fitting > 0:
		v.outcome, v.why = report.Unknown, "its limit of "+v.obstacle.detail+" leaves no room for another node like "+v.template.sample()+", though it may for a smaller one"
	case launched != nil && q.hasLaunchedEveryType(v):
	case launched != nil:
		v.outcome, v.blockers = report.Unknown, nil
		v.why = "nothing in it rules the pod out, but no node that it has launched would fit, and the cloud's other instance types can't be seen"
	default:
		v.outcome, v.why = report.Unknown, "nothing in it rules the pod out, but it has launched no node to go by, and the cloud's instance types can't be seen"
	}
}

// hasLaunchedEveryType reports whether each instance type that the pool allows is known to be too small.
func (q *question) hasLaunchedEveryType(v *verdict) bool {
	types := v.group.pool.requirements.get(corev1.LabelInstanceTypeStable)
	return types.finite && !slices.ContainsFunc(types.only, func(name string) bool {
		return !slices.ContainsFunc(v.sources[0].templates, func(t *template) bool {
			return t.node.Labels[corev1.LabelInstanceTypeStable] == name && !holds(t.node, q.pod)
		})
	})
}

// ruleOut lists what stops the pod on any node that a pool could launch. With no such blocker, it
// gives the least capacity that the node would need.
func (q *question) ruleOut(g *group) (blockers []report.Blocker, least cluster.Resources) {
	for _, taint := range g.pool.Spec.Template.Spec.Taints {
		if fit.Repels(taint, q.spec.Tolerations) {
			blockers = append(blockers, report.Blocker{Code: report.Taint, Key: taint.Key, Value: taint.Value, Wants: string(taint.Effect)})
		}
	}
	options, conflict := narrow([]requirements{g.pool.requirements}, podTerms(q.spec))
	if conflict != nil {
		return append(blockers, conflictBlocker(report.NodeAffinity, conflict.Key, conflict, g)), least
	}
	for _, claim := range fit.ClaimsOf(q.state, q.pod) {
		if claim.Fault != "" {
			return append(blockers, report.Blocker{Code: report.NoVolume, Key: claim.Name, Wants: claim.Fault}), least
		}
		if options, conflict = narrow(options, volumeTerms(claim)); conflict != nil {
			return append(blockers, conflictBlocker(report.VolumeNodeAffinity, claim.Name, conflict, g)), least
		}
	}
	var closest []report.Blocker
	for _, option := range options {
		found, needs := q.tryIdeal(g, option)
		if len(found) == 0 {
			return blockers, needs
		}
		closest = found
	}
	return append(blockers, closest...), least
}

// narrow combines each option with each term. If none is left, it returns a requirement at fault.
func narrow(options []requirements, terms [][]corev1.NodeSelectorRequirement) (left []requirements, conflict *corev1.NodeSelectorRequirement) {
	const mostOptions = 256
	if len(options)*len(terms) > mostOptions {
		return options, nil // To leave terms out can only cost a proof.
	}
	for _, option := range options {
		for _, term := range terms {
			next, unmet := option.with(term)
			if conflict = cmp.Or(conflict, unmet); unmet == nil {
				left = append(left, next)
			}
		}
	}
	if len(left) > 0 {
		return left, nil
	}
	return nil, conflict
}

func volumeTerms(claim fit.Claim) [][]corev1.NodeSelectorRequirement {
	var selector corev1.NodeSelector
	switch {
	case claim.Volume != nil && claim.Volume.Spec.NodeAffinity != nil:
		return termsOf(claim.Volume.Spec.NodeAffinity.Required)
	case claim.Volume != nil && cluster.ZoneOf(claim.Volume.Labels) != "":
		return [][]corev1.NodeSelectorRequirement{{oneOf(corev1.LabelTopologyZone, strings.Split(cluster.ZoneOf(claim.Volume.Labels), "__")...)}}
	case claim.Volume == nil && claim.Class != nil:
		for _, topology := range claim.Class.AllowedTopologies {
			var term corev1.NodeSelectorTerm
			for _, r := range topology.MatchLabelExpressions {
				term.MatchExpressions = append(term.MatchExpressions, oneOf(r.Key, r.Values...))
			}
			selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, term)
		}
	}
	return termsOf(&selector)
}

func conflictBlocker(code report.Code, key string, r *corev1.NodeSelectorRequirement, g *group) report.Blocker {
	wants := r.Key + " " + strings.ToLower(string(r.Operator))
	if r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 {
		wants = r.Key + "=" + r.Values[0]
	} else if len(r.Values) > 0 {
		wants += " (" + strings.Join(r.Values, ", ") + ")"
	}
	return report.Blocker{Code: code, Key: key, Wants: wants, Value: strings.Join(g.pool.requirements.get(canonical(r.Key)).only, ", ")}
}

// tryIdeal tries the best node that some requirements allow, in each of their zones, and keeps
// only the blockers that no choice of instance type would lift.
func (q *question) tryIdeal(g *group, option requirements) (blockers []report.Blocker, least cluster.Resources) {
	zones := option.get(corev1.LabelTopologyZone).only
	if len(zones) == 0 {
		zones = []string{""}
	}
	for _, zone := range zones {
		shape := &Shape{Labels: option.fixed(), Taints: g.pool.Spec.Template.Spec.Taints, Allocatable: largestAllowed(option)}
		if zone != "" {
			shape.Labels[corev1.LabelTopologyZone] = zone
		}
		ideal := q.fromShape(g, shape, "")
		least = ideal.node.Requested.Plus(&q.pod.Spec.Requests, 1)
		blockers = slices.DeleteFunc(q.blockersOn(ideal), func(b report.Blocker) bool {
			switch b.Code {
			case report.HostPort, report.VolumeInUse:
				return false
			case report.InsufficientResource:
				return b.Capacity == 0 || b.Resource == corev1.ResourcePods
			case report.PodAffinity, report.PodAntiAffinity, report.ExistingAntiAffinity:
				return b.Key != corev1.LabelHostname && shape.Labels[b.Key] == ""
			case report.TopologySpread: // Without all the other keys, the node is in no domain.
				return shape.Labels[b.Key] == "" && isWellKnown(canonical(b.Key)) || shape.Labels[b.Key] == "" && option.get(b.Key).needed
			default:
				return true
			}
		})
		if len(blockers) == 0 {
			break
		}
	}
	return blockers, least
}

// largestAllowed reads bounds on size from the providers' labels for cores and MiB.
func largestAllowed(option requirements) corev1.ResourceList {
	bounds := corev1.ResourceList{}
	for key, v := range option {
		largest, bounded := v.largest()
		switch _, name, _ := strings.Cut(key, "/"); {
		case !bounded || !isWellKnown(key):
		case name == "instance-cpu" || name == "sku-cpu":
			bounds[corev1.ResourceCPU] = cluster.QuantityOf(corev1.ResourceCPU, largest*1000)
		case name == "instance-memory" || name == "sku-memory":
			bounds[corev1.ResourceMemory] = cluster.QuantityOf(corev1.ResourceMemory, largest<<20)
		}
	}
	return bounds
}
