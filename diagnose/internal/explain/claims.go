package explain

import (
	"fmt"
	"slices"

	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
)

const noNodeHelps = "Won't clear by itself: no node or autoscaler can help until the claim is mended"

// faultyClaim finds a claim that keeps the scheduler from looking at any node.
func (f *Finding) faultyClaim() (diagnosis, bool) {
	claims := fit.ClaimsOf(f.state, f.Pod)
	for _, state := range []fit.ClaimState{fit.Missing, fit.Unbound} {
		if i := slices.IndexFunc(claims, func(c fit.Claim) bool { return c.State == state }); i >= 0 {
			d := f.missingClaim(&claims[i])
			if state == fit.Unbound {
				d = f.unboundClaim(&claims[i])
			}
			return d, true
		}
	}
	for _, b := range f.Verdicts[0] {
		if b.Code == report.Device && b.Wants == fit.NoSuchClaim {
			cause := "ResourceClaim " + b.Key + " doesn't exist"
			return diagnosis{
				code: report.MissingClaim, key: f.Pod.Namespace + "/" + b.Key, cause: cause, shared: cause, offNode: true,
				outlook: report.Act, action: noNodeHelps, advice: []string{"Create it, or correct its name in spec.resourceClaims."},
			}, true
		}
	}
	return diagnosis{}, false
}

func (f *Finding) missingClaim(c *fit.Claim) diagnosis {
	d := diagnosis{
		code: report.MissingClaim, key: f.Pod.Namespace + "/" + c.Name, offNode: true,
		cause:   "PersistentVolumeClaim " + c.Name + " " + c.Fault,
		outlook: report.Act, action: noNodeHelps, evidence: f.claimEvents(c),
		advice: []string{"Create or restore the claim in namespace " + f.Pod.Namespace + ", or correct its name in the pod's volumes."},
	}
	d.shared = d.cause
	var others []string
	for other := range cluster.Claims.In(f.state, f.Pod.Namespace) {
		others = append(others, other.Name)
	}
	if near := words.Nearest(c.Name, others); c.Object == nil && near != "" {
		d.evidence = append(d.evidence, "The namespace has a claim named "+near+".")
	}
	return d
}

func (f *Finding) unboundClaim(c *fit.Claim) diagnosis {
	class := volumehelpers.GetPersistentVolumeClaimClass(c.Object)
	d := diagnosis{code: report.UnboundClaim, key: class, offNode: true, outlook: report.Act, action: noNodeHelps, evidence: f.claimEvents(c)}
	var why, advice string
	switch {
	case c.Object.Spec.VolumeName != "":
		d.key = c.Object.Spec.VolumeName
		why, advice = "it names the volume "+d.key+", which has not been bound to it", "Check that the volume exists, and that its claimRef, class, size and access modes match."
	case !volumehelpers.PersistentVolumeClaimHasClass(c.Object) && fit.DefaultClass(f.state) == nil:
		why, advice = "it names no StorageClass, and none is the default", "Mark a StorageClass as the default; waiting claims then pick it up. "+f.knownClasses()
	case class == "":
		why, advice = "it has no StorageClass, so it needs an existing volume, and none matches", "Create a PersistentVolume that matches its size and access modes."
	case c.Class == nil:
		why, advice = "its StorageClass "+class+" doesn't exist", "Create StorageClass "+class+". "+f.knownClasses()
	case c.Class.Provisioner == volumehelpers.NotSupportedProvisioner:
		why, advice = "StorageClass "+class+" has no provisioner, and no free volume matches", "Create a PersistentVolume of that class that matches its size and access modes."
	default:
		return f.awaitingProvisioner(c)
	}
	d.cause, d.shared, d.advice = "Claim "+c.Name+" is not bound: "+why, "A claim is not bound: "+why, []string{advice}
	return d
}

// provisioning finds a late-binding claim that has its node and still waits for its volume.
func (f *Finding) provisioning() (diagnosis, bool) {
	for _, c := range fit.ClaimsOf(f.state, f.Pod) {
		if c.State == fit.Late && (c.Object.Annotations[volumehelpers.AnnSelectedNode] != "" || f.provisioningFailure(&c) != nil) {
			return f.awaitingProvisioner(&c), true
		}
	}
	return diagnosis{}, false
}

func (f *Finding) awaitingProvisioner(c *fit.Claim) diagnosis {
	driver := c.Class.Provisioner
	d := diagnosis{
		code: report.UnboundClaim, key: c.Class.Name, offNode: true, evidence: f.claimEvents(c),
		cause:   fmt.Sprintf("Claim %s is not bound: %s (StorageClass %s) has not provisioned its volume", c.Name, driver, c.Class.Name),
		shared:  fmt.Sprintf("%s has not provisioned volumes of StorageClass %s", driver, c.Class.Name),
		outlook: report.Act, action: "Provisioning takes a minute at most; past that, check " + driver,
		advice: []string{"Check that the controller of " + driver + " is installed and running, and read its logs."},
	}
	if failure := f.provisioningFailure(c); failure != nil {
		d.cause, d.action = fmt.Sprintf("Claim %s is not bound: %s failed: %s", c.Name, driver, words.Quote(failure.Message)), noNodeHelps
	}
	if node := c.Object.Annotations[volumehelpers.AnnSelectedNode]; node != "" {
		d.evidence = append(d.evidence, "The scheduler has chosen "+node+", and binds the pod once the volume exists.")
	}
	return d
}

func (f *Finding) eventsOf(c *fit.Claim) []*cluster.Event {
	if c.Object == nil {
		return nil
	}
	return f.state.EventsAbout(f.Pod.Namespace, cluster.Ref{Kind: string(cluster.Claims), Name: c.Name}, c.Object.UID)
}

func (f *Finding) provisioningFailure(c *fit.Claim) *cluster.Event {
	for _, e := range f.eventsOf(c) {
		if e.Reason == "ProvisioningFailed" {
			return e
		}
	}
	return nil
}

func (f *Finding) claimEvents(c *fit.Claim) []string {
	var lines []string
	for _, e := range firstOf(f.eventsOf(c), 2, func(e *cluster.Event) bool { return e.Reason != "WaitForFirstConsumer" }) {
		lines = append(lines, eventLine(e))
	}
	return lines
}

func (f *Finding) knownClasses() string {
	var names []string
	for class := range cluster.StorageClasses.All(f.state) {
		names = append(names, class.Name)
	}
	if len(names) == 0 {
		return "The cluster has no StorageClass."
	}
	return "Its classes: " + words.List(names, 5) + "."
}
