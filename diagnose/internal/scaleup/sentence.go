package scaleup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// ScaleUps gives the verdict on each group, the most hopeful first.
func (p *Prediction) ScaleUps() []report.ScaleUp {
	if p.alone != nil {
		return p.alone.ScaleUps()
	}
	scaleUps := []report.ScaleUp{}
	for _, v := range p.verdicts {
		if !v.group.alike {
			scaleUps = append(scaleUps, report.ScaleUp{
				Group: v.group.name, Outcome: v.outcome, NewNodes: len(v.nodes),
				Blockers: append([]report.Blocker{}, v.blockers...), Reason: capital(p.q.reason(v)),
			})
		}
	}
	return scaleUps
}

// Additions reads like "3 nodes to general", and is empty when Nodes is.
func (p *Prediction) Additions() string {
	var parts []string
	for _, v := range p.chosen {
		if count := countIn(p.added, v.group); count > 0 {
			parts = append(parts, words.Count(count, "node")+" to "+v.group.name)
		}
	}
	return words.List(parts, 3)
}

// Sentence is for an alert's third line. It is empty when no autoscaler is in sight.
func (p *Prediction) Sentence() string {
	if p.q == nil || !p.fleet.Found() {
		return ""
	}
	if p.Outrun() {
		return p.outrunSentence()
	} else if p.alone != nil {
		return p.alone.Sentence()
	}
	managed := slices.DeleteFunc(slices.Clone(p.verdicts), func(v *verdict) bool { return v.group.manager == nobody })
	switch {
	case p.Outlook == report.Wait:
		return "Wait: " + p.progress()
	case p.Helped > 0:
		return capital(p.progress()) + fmt.Sprintf(", enough for only %d of the %d waiting", p.Helped, len(p.q.waiting)) + p.q.shortfall(p.chosen[0])
	case p.Outlook == report.Unsure:
		return "May clear by itself: " + p.q.headline(managed[slices.IndexFunc(managed, p.q.isOpen)])
	case len(managed) == 0:
		return "The autoscaler manages no node group in sight"
	default:
		return capital(p.q.headline(managed[0]))
	}
}

func (p *Prediction) progress() string {
	v := p.chosen[0]
	additions := cmp.Or(p.Additions(), "a node to "+v.group.name)
	if v.due.IsZero() {
		return v.group.actor() + " should add " + additions
	}
	return v.group.actor() + " is adding " + additions + " (asked " + p.q.ago(v.asked) + ")"
}

func (g *group) actor() string {
	if g.pool != nil {
		return "Karpenter"
	}
	return "the autoscaler"
}

// headline gives a verdict where the group has not been named yet.
func (q *question) headline(v *verdict) string {
	g := v.group
	switch {
	case v.doubt.text != "" && !v.due.IsZero():
		return fmt.Sprintf("%s is adding %s to %s (asked %s), but %s", g.actor(), words.Count(max(len(v.nodes), 1), "node"), g.name, q.ago(v.asked), v.doubt.text)
	case v.doubt.text != "":
		return fmt.Sprintf("%s should add %s to %s, but %s", g.actor(), words.Count(len(v.nodes), "node"), g.name, v.doubt.text)
	case v.outcome == report.Ignored && g.pool != nil && v.why == g.pool.unused:
		return "Karpenter doesn't use " + g.title() + ": " + v.why
	case v.outcome == report.Ignored:
		return g.actor() + " ignores this pod: " + v.why
	case v.outcome == report.WouldNotFit && g.pool != nil:
		return "a new node from " + g.title() + " wouldn't help: " + q.misfit(v)
	case v.outcome == report.WouldNotFit:
		return "a new " + g.name + " node wouldn't help: " + q.misfit(v)
	case v.outcome == report.Unknown && q.isOpen(v) && g.pool != nil:
		return "nothing rules out NodePool " + g.name + ", but no node that it has launched proves a fit"
	case v.outcome == report.Unknown && q.isOpen(v):
		return "the autoscaler can grow " + g.name + ", but its nodes' shape is unknown"
	case v.outcome == report.Unknown && g.pool != nil && q.stands(q.said.karpenterRefusal):
		return "Karpenter refused this pod: " + listReasons(q.said.karpenterReasons, 1)
	case v.outcome == report.Unknown && q.stands(q.said.refusal):
		return "the autoscaler refused this pod: " + listReasons(q.said.reasons, 2)
	case v.outcome == report.Unknown:
		return g.actor() + " " + cmp.Or(q.silence(g), "has no group that it can grow for this pod")
	default:
		return g.title() + " " + v.obstacle.phrase(g)
	}
}

// reason gives a verdict that follows the group's name.
func (q *question) reason(v *verdict) string {
	g := v.group
	switch v.outcome {
	case report.Ignored:
		if g.manager == nobody && v.fitting > 0 {
			return fmt.Sprintf("no autoscaler manages it, but %s would %s", words.Count(len(v.extra), "more node"), q.serve(v.fitting))
		}
		if g.pool != nil && v.why == g.pool.unused {
			return v.why
		}
		return "the pod is ignored: " + v.why
	case report.Unknown:
		if v.promised {
			return g.actor() + " asked for a node for this pod " + q.ago(v.asked) + "; its shape is unknown" + v.doubt.clause()
		}
		return "can't tell: " + v.why
	case report.WouldNotFit:
		return "a new node wouldn't help: " + q.misfit(v)
	case report.AtMaxSize, report.Backoff:
		if v.fitting == 0 {
			return v.obstacle.phrase(g)
		}
		return v.obstacle.phrase(g) + fmt.Sprintf("; %s would %s", words.Count(len(v.extra), "more node"), q.serve(v.fitting-v.helped))
	default:
		return q.growth(v) + q.shortfall(v) + v.doubt.clause()
	}
}

func (q *question) growth(v *verdict) string {
	nodes := words.Count(len(v.nodes), "node")
	if v.group.pool != nil && v.outcome == report.WouldScale {
		return fmt.Sprintf("%s like %s, which it launched, would %s (it may pick another size)", nodes, v.template.sample(), q.serve(v.helped))
	}
	if v.outcome == report.WouldScale {
		return fmt.Sprintf("would add %s, to %s", nodes, q.serve(v.helped))
	}
	return fmt.Sprintf("is adding %s, to %s (asked %s)", nodes, q.serve(v.helped), q.ago(v.asked))
}

func (q *question) shortfall(v *verdict) string {
	if len(v.extra) == 0 || v.obstacle.kind == none {
		return ""
	}
	return "; then " + v.group.name + " " + v.obstacle.phrase(v.group)
}

func (d doubt) clause() string {
	if d.text == "" {
		return ""
	}
	return ", but " + d.text
}

// serve reads like "run all 5 waiting pods".
func (q *question) serve(replicas int) string {
	switch {
	case q.preempts && replicas == len(q.waiting):
		return "run the " + words.Count(replicas, "pod") + " that preemption leaves waiting"
	case q.preempts:
		return fmt.Sprintf("run %d of the %d pods that preemption leaves waiting", replicas, len(q.waiting))
	case len(q.waiting) == 1:
		return "run the pod"
	case replicas == len(q.waiting):
		return fmt.Sprintf("run all %d waiting pods", replicas)
	default:
		return fmt.Sprintf("run %d of the %d waiting pods", replicas, len(q.waiting))
	}
}

// phrase follows the group's name.
func (o obstacle) phrase(g *group) string {
	_, most, known := g.size()
	switch {
	case o.kind == groupMaximum && known && len(g.units) > 1:
		return "is at its maximum in each zone that the pod can use"
	case o.kind == groupMaximum && known:
		return "is at its maximum of " + words.Count(most, "node")
	case o.kind == groupMaximum:
		return "is at its maximum, by the autoscaler's event"
	case o.kind == totalLimit && g.pool != nil:
		return "would pass its limit of " + o.detail
	case o.kind == totalLimit:
		return "would pass the cluster's limit of " + o.detail
	case o.kind == reportedLimit:
		return "is held back by a cluster-wide limit (\"" + o.detail + "\")"
	case o.kind == unhealthy:
		return "has too many unready nodes for the autoscaler to grow it"
	case g.pool != nil:
		return "failed to launch a node (" + o.detail + ")"
	case o.detail == "":
		return "is in backoff after a failed scale-up"
	default:
		return "is in backoff after a failed scale-up (" + o.detail + ")"
	}
}

// misfit says what stops the pod on a new node.
func (q *question) misfit(v *verdict) string {
	var phrases []string
	for _, b := range v.blockers {
		if phrase := q.blocker(v, b); !slices.Contains(phrases, phrase) {
			phrases = append(phrases, phrase)
		}
	}
	return strings.Join(phrases[:min(len(phrases), 2)], "; ")
}

func (q *question) blocker(v *verdict, b report.Blocker) string {
	short := b.Code == report.InsufficientResource && b.Capacity > 0 && b.Resource != corev1.ResourcePods
	switch {
	case short && v.template == nil:
		return fmt.Sprintf("the pod needs %s, and the largest node allowed has %s before DaemonSets", words.Amount(b.Resource, b.Requested), words.Quantity(b.Resource, b.Capacity))
	case short && b.Requested <= b.Capacity:
		return fmt.Sprintf("the pod needs %s, and DaemonSets leave %s of its %s",
			words.Amount(b.Resource, b.Requested), words.Quantity(b.Resource, max(b.Capacity-b.Used, 0)), words.Quantity(b.Resource, b.Capacity))
	case short:
		return fmt.Sprintf("the pod needs %s, and it has only %s", words.Amount(b.Resource, b.Requested), words.Quantity(b.Resource, b.Capacity))
	case b.Code == report.PodAffinity && b.Key == corev1.LabelHostname:
		return "pod affinity needs a pod with " + b.Wants + " on the same node, and a new one has none"
	case b.Code == report.NodeAffinity && v.template == nil && b.Value == "" && v.group.pool.requirements[canonical(b.Key)].most == 0:
		return "the pod needs " + b.Wants + ", and the NodePool doesn't define that label"
	case b.Code == report.Taint:
		return "it has " + words.Blocker(b)
	case b.Code == report.NodeAffinity || b.Code == report.InsufficientResource && b.Capacity == 0:
		return "it " + words.Blocker(b)
	default:
		return words.Blocker(b)
	}
}

func capital(sentence string) string {
	for _, start := range []string{"the ", "a ", "no ", "can't ", "is ", "would ", "has ", "failed "} {
		if strings.HasPrefix(sentence, start) { // A group's name keeps its case.
			return strings.ToUpper(sentence[:1]) + sentence[1:]
		}
	}
	return sentence
}
