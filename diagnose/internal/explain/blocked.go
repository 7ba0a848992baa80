package explain

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// blocked explains the leading blocker.
func (f *Finding) blocked() (diagnosis, bool) {
	var d diagnosis
	switch f.Lead.Code {
	case "":
		return d, false
	case report.Cordoned, report.Taint:
		d = f.fenced()
	case report.NodeAffinity:
		d = f.unmatched()
	case report.InsufficientResource:
		d = f.short()
	case report.TopologySpread:
		d = f.skewed()
	case report.PodAffinity:
		d = f.unaccompanied()
	case report.PodAntiAffinity, report.ExistingAntiAffinity, report.HostPort, report.VolumeInUse:
		d = f.contested()
	default:
		d = f.unserved()
	}
	d.code, d.outlook, d.action = f.Lead.Code, report.Act, "Won't clear by itself"
	d.evidence = append(d.evidence, f.otherReplicas()...)
	return d, true
}

// peers lists the nodes of the closest node's tier that have a blocker like the leading one.
func (f *Finding) peers() (names []string, blockers []report.Blocker, tierSize int) {
	tier := fit.TierOf(f.Verdicts[f.LeadNode])
	for i, verdict := range f.Verdicts {
		if fit.TierOf(verdict) != tier {
			continue
		}
		tierSize++
		if j := slices.IndexFunc(verdict, func(b report.Blocker) bool { return b.Code == f.Lead.Code && b.Key == f.Lead.Key }); j >= 0 {
			names, blockers = append(names, f.nodeName(i)), append(blockers, verdict[j])
		}
	}
	return names, blockers, tierSize
}

func (f *Finding) fenced() diagnosis {
	names, _, candidates := f.peers()
	is, has := "is", "has"
	if len(names) > 1 && len(names) < candidates {
		is, has = "are", "have"
	}
	taint := words.Label(f.Lead.Key, f.Lead.Value) + ":" + f.Lead.Wants
	d := diagnosis{key: taint, shared: "The nodes they could use have the taint " + taint}
	fault := has + " the taint " + taint + ", which it doesn't tolerate"
	if f.Lead.Code == report.Cordoned {
		d.key, d.shared, fault = f.wanted(), "The nodes they could use are cordoned", is+" cordoned"
	}
	switch {
	case candidates == 1:
		d.cause = fmt.Sprintf("The only node it could use, %s, %s", names[0], fault)
	case len(names) == candidates:
		d.cause = fmt.Sprintf("Every node it could use (%s) %s", words.List(names, 2), fault)
	default:
		d.cause = fmt.Sprintf("Of the %d nodes it could use, %s %s; the rest are tainted or cordoned too", candidates, words.List(names, 2), fault)
	}
	if wanted := f.wanted(); wanted != "" && candidates < len(f.Verdicts) {
		d.evidence = append(d.evidence, fmt.Sprintf("It asks for %s, which rules out the other %s.", wanted, words.Count(len(f.Verdicts)-candidates, "node")))
	}
	if fit.IsHealthTaint(f.Lead.Key) {
		d.advice = []string{"Kubernetes sets that taint on a node that is unhealthy or still starting. Mend or replace the node; don't tolerate it."}
	}
	return d
}

// wanted spells which nodes the pod asks for: in effect, its pool.
func (f *Finding) wanted() string {
	if f.Pod.Pin != "" {
		return "node " + f.Pod.Pin
	}
	return f.trial.Selector()
}

func (f *Finding) unaccompanied() diagnosis {
	lead := f.Lead
	d := diagnosis{key: f.Pod.Namespace + " " + lead.Wants, shared: "Pod affinity finds no pod with " + lead.Wants}
	d.cause = fmt.Sprintf("Its pod affinity needs a pod with %s on the same %s, and no node that it could otherwise use has one", lead.Wants, domainNoun(lead.Key))
	if lead.Value == "" {
		d.cause = fmt.Sprintf("Its pod affinity to %s is by the node label %s, which %s lacks", lead.Wants, lead.Key, f.nodeName(f.LeadNode))
	}
	if company := f.trial.Company(); len(company) > 0 {
		d.evidence = []string{"The pods that it wants to join are " + words.List(company, 3) + "."}
	} else {
		d.evidence = []string{"No pod on any node matches, in the namespaces that the term covers."}
		d.advice = []string{"Start the pods with " + lead.Wants + " first, or check the term's labels and namespaces."}
	}
	return d
}

func domainNoun(topologyKey string) string {
	switch topologyKey {
	case corev1.LabelHostname:
		return "node"
	case corev1.LabelTopologyZone:
		return "zone"
	default:
		return topologyKey
	}
}

// contested covers the blockers that are another pod's doing.
func (f *Finding) contested() diagnosis {
	lead := f.Lead
	names, blockers, _ := f.peers()
	var holders []string
	for _, b := range blockers {
		if holder := words.Pod(b.Pod); len(holders) < 3 && !slices.Contains(holders, holder) {
			holders = append(holders, holder)
		}
	}
	where := words.List(names, 2)
	d := diagnosis{key: f.Pod.Namespace + " " + lead.Key + " " + lead.Wants}
	switch lead.Code {
	case report.HostPort:
		d.key, d.shared = lead.Key, "Host port "+lead.Key+" is taken"
		d.cause = fmt.Sprintf("Host port %s is taken on %s, by %s", lead.Key, where, words.List(holders, 3))
	case report.VolumeInUse:
		d.shared = fmt.Sprintf("The %s %s is in use", lead.Wants, lead.Key)
		d.cause = fmt.Sprintf("%s by %s, and only one pod may have it", d.shared, holders[0])
	case report.PodAntiAffinity:
		d.shared = "Anti-affinity keeps pods away from those with " + lead.Wants
		d.cause = fmt.Sprintf("Its anti-affinity refuses a %s that has a pod with %s, which rules out %s", domainNoun(lead.Key), lead.Wants, where)
	default:
		d.shared = holders[0] + " repels pods with " + lead.Wants
		d.cause = fmt.Sprintf("%s has anti-affinity against pods with %s, which keeps this one off %s", holders[0], lead.Wants, where)
		d.evidence = []string{"The rule is in that pod's spec, not this one's. This pod only carries the label."}
	}
	return d
}

// unserved covers volumes and devices that a node can't give the pod.
func (f *Finding) unserved() diagnosis {
	lead, closest := f.Lead, f.nodeName(f.LeadNode)
	d := diagnosis{key: f.Pod.Namespace + "/" + lead.Key, cause: fmt.Sprintf("On the closest node, %s, %s", closest, words.Blocker(lead))}
	switch lead.Code {
	case report.VolumeNodeAffinity, report.VolumeZone:
		d.key, d.shared = lead.Wants, "Their volumes are tied to "+lead.Wants
		d.cause = fmt.Sprintf("The volume of claim %s is tied to %s, and %s", lead.Key, lead.Wants, f.nodesThere())
		d.advice = []string{"A volume can't follow its pod. Bring up a node with " + lead.Wants + ", or restore a snapshot of the volume elsewhere."}
	case report.VolumeLimit:
		d.key, d.shared = lead.Key, "Nodes are at their limit of "+lead.Key+" volumes"
		d.cause = fmt.Sprintf("The closest node, %s, %s", closest, words.Blocker(lead))
		d.advice = []string{"The limit comes with the machine type. It takes another node, or fewer volumes on these."}
	case report.Device:
		d.key, d.shared = f.subject.String(), "No node can allocate their device claims"
		d.advice = []string{"Check that the device driver runs and publishes ResourceSlices, and which claims hold its devices."}
	default:
		d.shared = "No node can give their claims a volume"
		d.advice = []string{"Provide a volume, or capacity, for claim " + lead.Key + " where the pod can run."}
	}
	for _, c := range fit.ClaimsOf(f.state, f.Pod) {
		if c.Name == lead.Key {
			d.evidence = f.claimEvents(&c)
		}
	}
	return d
}

// nodesThere says what is wrong with the nodes that can reach the leading blocker's volume.
func (f *Finding) nodesThere() string {
	for i, verdict := range f.Verdicts {
		if !slices.ContainsFunc(verdict, func(b report.Blocker) bool { return b.Code == f.Lead.Code && b.Key == f.Lead.Key }) {
			return fmt.Sprintf("the nodes there refuse it (%s: %s)", f.nodeName(i), words.Blocker(verdict[0]))
		}
	}
	return "no node is there"
}
