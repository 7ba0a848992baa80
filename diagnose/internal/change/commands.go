package change

import (
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/scaleup"
	"github.com/whypending/whypending/diagnose/internal/words"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// Script is how to carry changes out.
type Script struct {
	// Commands are shell lines, to run in order.
	Commands []string
	// ByHand are the steps that have no command.
	ByHand []string

	context string
}

func (s *Script) line(namespace string, args ...string) string {
	argv := []string{"kubectl"}
	if s.context != "" {
		argv = append(argv, "--context", s.context)
	}
	if namespace != "" {
		argv = append(argv, "-n", namespace)
	}
	return shellescape.QuoteCommand(append(argv, args...))
}

func (s *Script) run(namespace string, args ...string) {
	if line := s.line(namespace, args...); len(s.Commands) == 0 || s.Commands[len(s.Commands)-1] != line {
		s.Commands = append(s.Commands, line)
	}
}

func resourceName(ref cluster.Ref) string { return strings.ToLower(ref.Kind) + "/" + ref.Name }

// Script writes the commands: room is made first, and the workload changed last.
// Stuck are the pods that its controller replaces only once someone has deleted them.
func (a *Applied) Script(kubeContext string, stuck []*cluster.Pod) Script {
	s := Script{context: kubeContext}
	for _, c := range a.Set {
		switch c := c.(type) {
		case Uncordon:
			s.run("", "uncordon", string(c))
		case Label:
			s.run("", "label", "node", c.Node, c.Key+"="+c.Value, "--overwrite")
		case AddNodes:
			a.resizeGroup(&s, scaleup.Remedy{Kind: report.KindAddNodes, Group: c.Group, Count: c.Count},
				"Add "+a.Addition(c))
		case MaxSize:
			a.resizeGroup(&s, scaleup.Remedy{Kind: report.KindMaxSize, Group: c.Group, Count: c.Size},
				fmt.Sprintf("Set the maximum size of %s to %d", c.Group, c.Size))
		}
	}
	a.drain(&s)
	a.move(&s)
	if a.newClass != nil {
		s.run("", "create", "priorityclass", a.newClass.Class, fmt.Sprint("--value=", a.newClass.Value))
	}
	a.edit(&s)
	if kind := a.ownerKind(); len(stuck) > 0 && kind != "Job" && kind != "CronJob" && kind != "Pod" {
		if a.Subject.Strategy.Unpartitioned {
			s.run(a.Subject.Namespace, "patch", resourceName(Controller(a.Subject)), "-p", `{"spec":{"updateStrategy":{"rollingUpdate":{"partition":0}}}}`)
		}
		args := []string{"delete", "pod"}
		for _, p := range stuck {
			args = append(args, p.Name)
		}
		s.run(a.Subject.Namespace, append(args, "--ignore-not-found")...)
	}
	return s
}

// Undo is the command that rolls a workload back to an old pod's template, or "" if it has no revisions.
func Undo(w World, old *cluster.Pod, kubeContext string) string {
	ref := Controller(w.Subject)
	if !slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, ref.Kind) {
		return ""
	}
	args := []string{"rollout", "undo", resourceName(ref)}
	// The revision before the latest may be another that never ran.
	if set := w.State.Owner(old.Namespace, old.Owner); ref.Kind == "Deployment" && set != nil && set.Revision != "" {
		args = append(args, "--to-revision="+set.Revision)
	}
	return (&Script{context: kubeContext}).line(w.Subject.Namespace, args...)
}

func (a *Applied) ownerKind() string {
	if a.Subject == nil {
		return ""
	}
	return Controller(a.Subject).Kind
}

// Addition reads like "2 nodes to general", or "1 node like node-a" where a node stands for a group.
func (a *Applied) Addition(c AddNodes) string {
	if a.Before.Fleet.StandsIn(c.Group) {
		return words.Count(c.Count, "node") + " like " + c.Group
	}
	return words.Count(c.Count, "node") + " to " + c.Group
}

func (a *Applied) resizeGroup(s *Script, r scaleup.Remedy, step string) {
	if command := a.Before.Fleet.Command(r, s.context); command != "" {
		s.Commands = append(s.Commands, command)
		return
	}
	s.ByHand = append(s.ByHand, step+" with the tool that manages your nodes; kubectl can't.")
}

func (a *Applied) drain(s *Script) {
	for _, c := range All[Drain](a.Set) {
		target := c.Node
		if target == "" {
			target = "--selector=" + c.target()
		}
		s.run("", "drain", target, "--ignore-daemonsets")
	}
	if len(a.Drained) > 0 && slices.ContainsFunc(a.Displaced, func(d Displaced) bool { return Bare(d.Pod) || d.Pod.Spec.LocalData }) {
		s.ByHand = append(s.ByHand, "The drain stops at a pod with no controller or with an emptyDir: if they may be lost, add --force or --delete-emptydir-data.")
	}
}

// move keeps the pods' nodes cordoned until each replacement has a node of its own.
func (a *Applied) move(s *Script) {
	var pods []*cluster.Pod
	var nodes []string
	for _, c := range All[Move](a.Set) {
		p := a.Before.State.Pod(c.Namespace, c.Name)
		pods = append(pods, p)
		if n := a.State.Node(p.Node); n != nil && !n.Cordoned && !slices.Contains(nodes, p.Node) {
			nodes = append(nodes, p.Node)
		}
	}
	if len(nodes) > 0 {
		s.run("", append([]string{"cordon"}, nodes...)...)
	}
	for _, p := range pods {
		s.run(p.Namespace, "delete", "pod", p.Name)
		if w := workload.Of(a.Before.State, p); w.Kind == "Deployment" || w.Kind == "StatefulSet" {
			s.run(p.Namespace, "rollout", "status", resourceName(workload.RefOf(w)), "--timeout=5m")
		} else if !Bare(p) {
			s.ByHand = append(s.ByHand, fmt.Sprintf("Wait until the replacement of %s has a node before you uncordon %s.", p.Key, p.Node))
		}
	}
	if len(nodes) > 0 {
		s.run("", append([]string{"uncordon"}, nodes...)...)
	}
}

// Remakes reports whether the workload has to be deleted and created again, as its pod can't be edited.
func (a *Applied) Remakes() bool {
	kind := a.ownerKind()
	onlyTolerates := !slices.ContainsFunc(a.Set, func(c Change) bool { return KindOf(c) != report.KindTolerate && !(Set{c}).OnNodes() })
	return (kind == "Job" || kind == "CronJob" || kind == "Pod" && !onlyTolerates) && a.Subject.Changed
}

func (a *Applied) edit(s *Script) {
	patch := a.patch(true)
	if len(patch) == 0 {
		return
	}
	ref, namespace := Controller(a.Subject), a.Subject.Namespace
	switch {
	case ref.Kind != "Pod" && !slices.Contains(cluster.OwnerKinds, ref.Kind):
		s.ByHand = append(s.ByHand, fmt.Sprintf("Make the change in the pod template of %s %s, whose fields we don't know.", ref.Kind, a.Subject.Workload))
	case ref.Kind != "CronJob" && a.Remakes():
		a.remake(s, ref, patch)
	default:
		s.run(namespace, "patch", resourceName(ref), "-p", patch.json())
	}
	if ref.Kind == "CronJob" && a.Remakes() {
		a.rerun(s, ref)
	}
}

// remake goes by way of a file, so that the manifest outlives a refusal to create it again.
func (a *Applied) remake(s *Script, ref cluster.Ref, patch object) {
	patch["status"] = nil
	for _, field := range []string{"uid", "resourceVersion", "creationTimestamp"} {
		patch.put(nil, "metadata", field)
	}
	if ref.Kind == "Pod" {
		patch.put(nil, "spec", "nodeName")
	} else if labels := a.Subject.Model.Labels; labels.Has(batchv1.ControllerUidLabel) || labels.Has("controller-uid") {
		// The API server derives these from the Job's UID, and refuses the old ones.
		patch.put(nil, "spec", "selector")
		for _, label := range []string{batchv1.ControllerUidLabel, "controller-uid"} {
			patch.put(nil, "metadata", "labels", label)
			patch.put(nil, "spec", "template", "metadata", "labels", label)
		}
	}
	namespace, file := a.Subject.Namespace, strings.ToLower(ref.Kind)+"-"+ref.Name+".whypending.json"
	s.Commands = append(s.Commands, s.line(namespace, "get", resourceName(ref), "-o", "json")+" | "+
		s.line(namespace, "patch", "--local", "-f", "-", "-p", patch.json(), "-o", "json")+" > "+shellescape.Quote(file))
	s.run(namespace, "replace", "--force", "--cascade=foreground", "-f", file)
}

// rerun replaces a CronJob's unfinished Jobs, which keep the template that they began with.
func (a *Applied) rerun(s *Script, cronJob cluster.Ref) {
	const suffix = "-rerun"
	for job := range a.State.Children(a.Subject.Namespace, cronJob) {
		if job.Replicas == 0 {
			continue
		}
		name := job.Name[:min(len(job.Name), validation.DNS1123LabelMaxLength-len(suffix))] + suffix
		s.run(a.Subject.Namespace, "delete", resourceName(job.Ref), "--cascade=foreground")
		s.run(a.Subject.Namespace, "create", "job", name, "--from="+resourceName(cronJob))
	}
}
