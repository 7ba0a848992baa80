package quota

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
)

const (
	requestsPrefix = "requests."
	limitsPrefix   = "limits."
	classInfix     = ".storageclass.storage.k8s.io/"
)

// charge is what one pod costs under one limit.
type charge struct {
	amount int64
	unset  string
}

type usage struct {
	spec             *corev1.PodSpec
	requests, limits corev1.ResourceList
}

func usageOf(spec *corev1.PodSpec) usage {
	return usage{spec, cluster.RequestsOf(spec), resourcehelper.PodLimits(&corev1.Pod{Spec: *spec}, resourcehelper.PodResourcesOptions{})}
}

// unitOf gives the resource that a limit measures: cpu for "limits.cpu".
func unitOf(key corev1.ResourceName) corev1.ResourceName {
	name := string(key)
	if _, rest, perClass := strings.Cut(name, classInfix); perClass {
		name = rest
	}
	return corev1.ResourceName(strings.TrimPrefix(strings.TrimPrefix(name, requestsPrefix), limitsPrefix))
}

func (u usage) under(q *corev1.ResourceQuota, key corev1.ResourceName) charge {
	unit, isLimit := unitOf(key), strings.HasPrefix(string(key), limitsPrefix)
	mandatory := unit == corev1.ResourceCPU || unit == corev1.ResourceMemory
	switch {
	case !inScope(q, u.spec):
		return charge{}
	case key == corev1.ResourcePods || key == "count/pods":
		return charge{amount: 1}
	case isLimit && !mandatory && unit != corev1.ResourceEphemeralStorage, key == unit && strings.Contains(string(key), "/"):
		return charge{} // Extended resources count only as "requests.NAME".
	}
	side, total := func(r corev1.ResourceRequirements) corev1.ResourceList { return r.Requests }, u.requests
	if isLimit {
		side, total = func(r corev1.ResourceRequirements) corev1.ResourceList { return r.Limits }, u.limits
	}
	c := charge{amount: cluster.ValueOf(unit, total[unit])}
	if mandatory && !resourcehelper.IsPodLevelResourcesSet(&corev1.Pod{Spec: *u.spec}) {
		for _, container := range slices.Concat(u.spec.InitContainers, u.spec.Containers) {
			if _, set := side(container.Resources)[unit]; !set {
				c.unset = container.Name
			}
		}
	}
	return c
}

// claimCharge is what the claims that don't exist yet, and would be made for a pod, cost under a limit.
func claimCharge(state *cluster.State, p *cluster.Pod, l *limit) int64 {
	class, key, perClass := strings.Cut(string(l.key), classInfix)
	if !perClass {
		key = strings.TrimPrefix(class, "count/")
	}
	bytes := key == string(corev1.ResourceRequestsStorage)
	if !bytes && key != string(corev1.ResourcePersistentVolumeClaims) || len(scopesOf(l.quota)) > 0 {
		return 0
	}
	var sum int64
	for _, c := range fit.ClaimsOf(state, p) {
		switch {
		case c.Object == nil, cluster.Claims.Get(state, p.Namespace, c.Name) != nil:
		case perClass && volumehelpers.GetPersistentVolumeClaimClass(c.Object) != class:
		case bytes:
			sum += cluster.ValueOf(corev1.ResourceStorage, *c.Object.Spec.Resources.Requests.Storage())
		default:
			sum++
		}
	}
	return sum
}
