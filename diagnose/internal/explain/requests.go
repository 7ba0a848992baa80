package explain

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
)

func allContainers(spec *corev1.PodSpec) []corev1.Container {
	return slices.Concat(spec.Containers, spec.InitContainers)
}

// requestParts lists all that goes into the pod's requests, and who put it there.
func (f *Finding) requestParts() []report.RequestPart {
	var parts []report.RequestPart
	add := func(source string, requests corev1.ResourceList) {
		if len(requests) > 0 {
			parts = append(parts, report.RequestPart{Source: source, Requests: canonical(requests)})
		}
	}
	var written []corev1.Container
	if f.subject.Owner != nil && (f.subject.IsCurrent(f.Pod) || !f.isReal()) {
		written = allContainers(f.subject.Owner.Template.Spec.Decode())
	}
	for i, c := range allContainers(f.spec) {
		role := "container"
		if i >= len(f.spec.Containers) {
			if role = "init container"; cluster.IsSidecar(&c) {
				role = "sidecar"
			}
		}
		add(f.sourceOf(&c, role, written), c.Resources.Requests)
	}
	if resourcehelper.IsPodLevelRequestsSet(&corev1.Pod{Spec: *f.spec}) {
		add("pod-level resources, which replace the containers' sum", f.spec.Resources.Requests)
	}
	add("RuntimeClass overhead", f.spec.Overhead)
	return parts
}

// sourceOf compares a container with what its template says, when the template is in sight.
func (f *Finding) sourceOf(c *corev1.Container, role string, written []corev1.Container) string {
	source := role + " " + c.Name
	i := slices.IndexFunc(written, func(w corev1.Container) bool { return w.Name == c.Name })
	if i < 0 && written != nil {
		source = "injected " + strings.Replace(source, "container", "sidecar", 1)
		source = strings.Replace(source, "init sidecar", "init container", 1)
	}
	switch {
	case f.subject.Changed:
		return source
	case f.defaultedByLimitRange(c, written, i):
		return source + " (set by " + f.limitRanges() + ")"
	case i >= 0 && len(written[i].Resources.Requests) == 0 && len(written[i].Resources.Limits) > 0:
		return source + " (copied from its limits)"
	default:
		return source
	}
}

func (f *Finding) defaultedByLimitRange(c *corev1.Container, written []corev1.Container, i int) bool {
	for note := range strings.SplitSeq(f.Pod.Annotations.Get("kubernetes.io/limit-ranger"), ";") {
		if strings.Contains(note, " request for ") && strings.HasSuffix(note, "container "+c.Name) {
			return true
		}
	}
	if i < 0 || f.limitRanges() == "LimitRange" {
		return false
	}
	for name := range c.Resources.Requests {
		_, requested := written[i].Resources.Requests[name]
		if _, limited := written[i].Resources.Limits[name]; !requested && !limited {
			return true
		}
	}
	return false
}

func (f *Finding) limitRanges() string {
	names := []string{"LimitRange"}
	for limitRange := range cluster.LimitRanges.In(f.state, f.Pod.Namespace) {
		names = append(names, limitRange.Name)
	}
	return strings.Join(names, " ")
}

// requestLines spells the parts out where the manifest alone wouldn't give the total.
func (f *Finding) requestLines() []string {
	parts := f.Report.RequestParts
	plain := len(parts) == 1 && strings.Count(parts[0].Source, " ") == 1
	if len(parts) == 0 || plain || f.Report.Cause != report.InsufficientResource && f.Report.Cause != report.CreateRejected {
		return nil
	}
	var spelt []string
	for _, part := range parts {
		requests := cluster.ResourcesOf(part.Requests)
		spelt = append(spelt, words.Requests(&requests)+" from "+part.Source)
	}
	line := "It requests " + words.Requests(&f.Pod.Spec.Requests) + ": " + strings.Join(spelt, "; ") + "."
	if slices.ContainsFunc(f.spec.InitContainers, func(c corev1.Container) bool { return !cluster.IsSidecar(&c) && len(c.Resources.Requests) > 0 }) {
		line += " An init container counts only where it asks for more than the rest together."
	}
	return []string{line}
}
