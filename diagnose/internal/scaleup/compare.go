package scaleup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// comparison explains what the autoscalers last said of the pod, and where that differs from our verdicts.
func (p *Prediction) comparison() []string {
	var lines []string
	q := p.q
	if e := q.said.refusal; e != nil {
		lines = append(lines, fmt.Sprintf("The autoscaler said %s: %s.", q.ago(e.Last), listReasons(q.said.reasons, 4)))
		if len(q.said.reasons) == 0 && strings.Contains(e.Message, "fit if a new node") {
			lines = append(lines, `Its "wouldn't fit" says nothing about size: this release prints it whatever the cause.`)
		}
		lines = append(lines, p.misleadingMaximum()...)
		if q.stands(e) {
			lines = append(lines, p.differences(clusterAutoscaler, q.said.reasons)...)
		}
	}
	if e := q.said.karpenterRefusal; e != nil {
		lines = append(lines, fmt.Sprintf("Karpenter said %s: %s.", q.ago(e.Last), listReasons(q.said.karpenterReasons, 4)))
		if q.stands(e) {
			lines = append(lines, p.differences(karpenter, nil)...)
		}
	}
	if e := q.said.failure; e != nil {
		_, cause := parseZonalFailure(e.Message)
		lines = append(lines, fmt.Sprintf("A scale-up for this pod failed %s: %s.", q.ago(e.Last), words.Quote(cause)))
	}
	for _, v := range p.verdicts {
		if v.outcome == report.WouldNotFit && slices.ContainsFunc(v.group.units, q.said.promises) {
			lines = append(lines, fmt.Sprintf("We disagree with %s: it grew %s for this pod, and we find that the pod won't fit the new node.", v.group.actor(), v.group.name))
		}
	}
	return lines
}

func listReasons(reasons []reason, most int) string {
	var items []string
	for _, r := range reasons[:min(len(reasons), most)] {
		switch {
		case r.groups > 0:
			items = append(items, fmt.Sprintf(`"%s" for %s`, r.text, words.Count(r.groups, "node group")))
		case r.pool != "":
			items = append(items, r.text+" ("+r.pool+")")
		default:
			items = append(items, r.text)
		}
	}
	if len(reasons) > most {
		items = append(items, fmt.Sprintf("%d more", len(reasons)-most))
	}
	return cmp.Or(strings.Join(items, "; "), "no scale-up, with no reason given")
}

// misleadingMaximum names the full groups that the pod wouldn't fit anyway.
func (p *Prediction) misleadingMaximum() []string {
	var useless []string
	for _, v := range p.verdicts {
		if target, most, known := v.group.size(); known && target >= most && v.outcome == report.WouldNotFit {
			useless = append(useless, v.group.name)
		}
	}
	if _, found := findGround(p.q.said.reasons, groupFull); !found || len(useless) == 0 {
		return nil
	}
	return []string{"It lists a full group without trying the pod on it: raising the maximum of " + words.List(useless, 3) + " wouldn't help."}
}

// differences sets a standing refusal against the verdicts on one autoscaler's groups.
func (p *Prediction) differences(m manager, reasons []reason) []string {
	var lines, unknown []string
	ours := map[report.Code]bool{"": true}
	for _, v := range p.verdicts {
		switch {
		case v.group.manager != m:
		case v.outcome == report.WouldScale && len(lines) == 0:
			lines = append(lines, fmt.Sprintf("We disagree with %s: we find that a new %s node would take the pod. It may know something that we can't see, or its event may be out of date.", v.group.actor(), v.group.name))
		case v.outcome == report.Unknown:
			unknown = append(unknown, v.group.name)
		}
		for _, b := range v.blockers {
			ours[b.Code] = ours[b.Code] || v.group.manager == m
		}
	}
	unexplained := slices.DeleteFunc(slices.Clone(reasons), func(r reason) bool { return r.ground != misfit || ours[r.code] })
	switch {
	case len(unexplained) == 0 || len(lines) > 0:
		return lines
	case len(unknown) > 0:
		return []string{fmt.Sprintf(`So "%s" is probably about %s, whose nodes only it can see.`, unexplained[0].text, words.List(unknown, 3))}
	default:
		return []string{fmt.Sprintf(`We disagree with the autoscaler: we find no group for which "%s" holds.`, unexplained[0].text)}
	}
}
