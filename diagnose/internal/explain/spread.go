package explain

import (
	"fmt"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
)

func (f *Finding) skewed() diagnosis {
	lead := f.Lead
	d := diagnosis{key: lead.Key, shared: "Nodes lack the spread's label " + lead.Key}
	if lead.Capacity == 0 {
		names, _, _ := f.peers()
		d.cause = fmt.Sprintf("It must spread over the node label %s, which is missing from %s", lead.Key, words.List(names, 2))
		if len(valuesOf(f.state, lead.Key)) > 0 {
			return d
		}
		if likely := nearKeys(f.state, lead.Key); len(likely) > 0 {
			d.cause += "; nodes do have " + likely[0]
			d.advice = []string{"If " + likely[0] + " was meant, correct the constraint's topologyKey."}
		}
		return d
	}
	spreads := f.trial.Spreads()
	spread := spreads[slices.IndexFunc(spreads, func(s fit.Spread) bool { return s.Key == lead.Key })]
	noun := domainNoun(lead.Key)
	var counts []string
	for _, domain := range spread.Domains {
		counts = append(counts, fmt.Sprintf("%s has %d", domain.Value, domain.Pods))
	}
	d.evidence = []string{fmt.Sprintf("Pods with %s, by %s: %s.", spread.Selector, noun, words.List(counts, 6))}
	if len(spread.Domains) < spread.MinDomains {
		d.shared = fmt.Sprintf("The spread over %s has fewer domains than minDomains", lead.Key)
		d.cause = fmt.Sprintf("Its spread wants %d domains of %s and finds %d, so each may hold only %d (maxSkew)", spread.MinDomains, noun, len(spread.Domains), spread.MaxSkew)
		return d
	}
	emptiest := spread.Domains[0]
	d.key, d.shared = words.Label(lead.Key, emptiest.Value), fmt.Sprintf("Spread over %s is held back by %s", noun, emptiest.Value)
	d.cause = fmt.Sprintf("Its spread (maxSkew %d) needs the next pod to go to %s %s, which has %d", spread.MaxSkew, noun, emptiest.Value, emptiest.Pods)
	closest := slices.MinFunc(emptiest.Nodes, func(a, b int) int { return compareDistance(f.Verdicts[a], f.Verdicts[b]) })
	if verdict := f.Verdicts[closest]; len(verdict) > 0 {
		d.cause += fmt.Sprintf(", and it can't go there (%s: %s)", f.nodeName(closest), words.Blocker(verdict[0]))
		if verdict[0].Code == report.Taint && fit.IsHealthTaint(verdict[0].Key) {
			d.advice = []string{fmt.Sprintf("%s is unhealthy or still starting. Mending or replacing it clears this with no change to the workload.", f.nodeName(closest))}
		}
		if verdict[0].Code == report.Taint {
			d.evidence = append(d.evidence, "A tainted node still counts as a domain unless the constraint says nodeTaintsPolicy: Honor.")
		}
	}
	return d
}
