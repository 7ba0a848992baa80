package fix

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/replay"
	"github.com/whypending/whypending/diagnose/internal/words"
)

const limitsPrefix = "limits."

// withinRanges brings each container's requests down to the most that a LimitRange allows.
func withinRanges(o *replay.Outcome) step {
	st, spec := step{harm: harmResize}, o.Subject.Model.Spec.Decode()
	for _, c := range slices.Concat(spec.Containers, spec.InitContainers) {
		for _, name := range shrinkable {
			request := cluster.ValueOf(name, c.Resources.Requests[name])
			if refuser, most := change.RangeAgainst(o.State, o.Subject.Namespace, name, request, request); refuser != "" {
				st.changes = append(st.changes, change.Resize{Resource: name, Value: most, Container: c.Name})
			}
		}
	}
	return st
}

// quotaShare is what the tightest quota leaves for each replica.
func quotaShare(o *replay.Outcome) int64 {
	line := o.Admission.Limit
	others := line.Used - int64(o.Admission.Admitted)*line.Each
	return (line.Hard - others) / int64(o.Layout.Desired)
}

// withinQuota shares out a quota on requests, or one on limits that equal them and so follow them down.
func withinQuota(o *replay.Outcome) step {
	line, size := o.Admission.Limit, amountsOf(&o.Subject.Model.Spec.Requests)
	name, onLimits := strings.CutPrefix(strings.TrimPrefix(string(line.Key), corev1.DefaultResourceRequestsPrefix), limitsPrefix)
	r := slices.Index(shrinkable, corev1.ResourceName(name))
	if r < 0 || line.Unset != "" || onLimits && line.Each != size[r] {
		return step{}
	}
	size[r] = roundDown(r, quotaShare(o))
	return shrinkTo(o.Subject, size, false)
}

// limitFault says which limit keeps pods from being admitted, or returns "". No word lowers a limit alone.
func limitFault(o *replay.Outcome) string {
	if o.Admission.Admitted >= o.Layout.Desired {
		return ""
	}
	line := o.Admission.Limit
	if name, onLimits := strings.CutPrefix(string(line.Key), limitsPrefix); onLimits && line.Unset == "" {
		resource, share := corev1.ResourceName(name), quotaShare(o)
		if r := slices.Index(shrinkable, resource); r >= 0 && share > 0 && share >= o.Subject.Model.Spec.Requests.Get(resource) {
			return fmt.Sprintf("The %s limit is at fault, not the request: lower the pod's from %s to %s, and ResourceQuota %s has room for every replica.",
				words.Resource(resource), words.Exact(resource, line.Each), words.Exact(resource, max(roundDown(r, share), o.Subject.Model.Spec.Requests.Get(resource))), line.Quota)
		}
	}
	spec := o.Subject.Model.Spec.Decode()
	for _, c := range slices.Concat(spec.Containers, spec.InitContainers) {
		for _, name := range shrinkable {
			request, limit := cluster.ValueOf(name, c.Resources.Requests[name]), cluster.ValueOf(name, c.Resources.Limits[name])
			if refuser, most := change.RangeAgainst(o.State, o.Subject.Namespace, name, request, limit); refuser != "" && most >= request {
				return fmt.Sprintf("The %s limit is at fault: with a request of %s, lower container %s's limit from %s to %s, the most that LimitRange %s allows.",
					words.Resource(name), words.Exact(name, request), c.Name, words.Exact(name, limit), words.Exact(name, most), refuser)
			}
		}
	}
	return ""
}
