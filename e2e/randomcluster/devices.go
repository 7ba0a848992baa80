//go:build e2e

package randomcluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const deviceDriver = "gpu.example.com"

type device struct{ node, name string }

// HasDevices reports whether Kubernetes 1.minor serves resource.k8s.io/v1.
func HasDevices(minor int) bool { return minor >= 34 }

func celSelector(expression string) []resourcev1.DeviceSelector {
	return []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: expression}}}
}

func (g *generator) addDevices() {
	if !HasDevices(g.minor) {
		return
	}
	g.add(&resourcev1.DeviceClass{
		ObjectMeta: metav1.ObjectMeta{Name: "gpu"},
		Spec:       resourcev1.DeviceClassSpec{Selectors: celSelector(`device.driver == "` + deviceDriver + `"`)},
	})
	for _, node := range g.nodes {
		if g.chance(75) {
			g.addSlice(node.Name)
		}
	}
	for range 10 {
		claim := &resourcev1.ResourceClaim{ObjectMeta: g.meta("devices", pick(g, "red", pick(g, namespaces...))), Spec: g.deviceNeeds()}
		if len(g.freeDevices) > 0 && g.chance(30) {
			g.allocate(claim)
		}
		g.deviceClaims[claim.Namespace] = append(g.deviceClaims[claim.Namespace], claim.Name)
		g.add(claim)
	}
}

func (g *generator) addSlice(node string) {
	slice := &resourcev1.ResourceSlice{ObjectMeta: g.meta("slice", ""), Spec: resourcev1.ResourceSliceSpec{
		Driver: deviceDriver, NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, Generation: 1, ResourceSliceCount: 1},
	}}
	if g.chance(10) {
		slice.Spec.NodeName, slice.Spec.NodeSelector = nil, nodesWith(corev1.LabelTopologyZone, pick(g, zones...))
	}
	for range g.between(1, 3) {
		name := g.name("gpu")
		g.freeDevices = append(g.freeDevices, device{node, name})
		slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{
			Name:       name,
			Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{"model": {StringValue: new(pick(g, "small", "large"))}},
			Capacity:   map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"memory": {Value: g.quantity("16Gi", "80Gi")}},
		})
	}
	g.add(slice)
}

func (g *generator) deviceSelectors() []resourcev1.DeviceSelector {
	return pick(g, nil, nil,
		celSelector(`device.attributes["`+deviceDriver+`"].model == "large"`),
		celSelector(`device.capacity["`+deviceDriver+`"].memory.compareTo(quantity("40Gi")) > 0`))
}

func (g *generator) deviceNeeds() (spec resourcev1.ResourceClaimSpec) {
	spec.Devices.Requests = some(g, 2, func() resourcev1.DeviceRequest {
		request := resourcev1.DeviceRequest{Name: g.name("r")}
		switch {
		case g.chance(15):
			request.FirstAvailable = some(g, 2, func() resourcev1.DeviceSubRequest {
				return resourcev1.DeviceSubRequest{Name: g.name("s"), DeviceClassName: "gpu", Selectors: g.deviceSelectors(), Count: pick[int64](g, 1, 2)}
			})
		case g.chance(10):
			request.Exactly = &resourcev1.ExactDeviceRequest{DeviceClassName: "gpu", AllocationMode: resourcev1.DeviceAllocationModeAll, Selectors: g.deviceSelectors()}
		default:
			request.Exactly = &resourcev1.ExactDeviceRequest{DeviceClassName: "gpu", Selectors: g.deviceSelectors(), Count: pick[int64](g, 1, 1, 2)}
		}
		return request
	})
	// Asking for all devices, when they are not alike, is an error and gets no verdict.
	wantsAll := func(r resourcev1.DeviceRequest) bool { return r.Exactly != nil && r.Exactly.Count == 0 }
	if g.chance(20) && !slices.ContainsFunc(spec.Devices.Requests, wantsAll) {
		spec.Devices.Constraints = []resourcev1.DeviceConstraint{{MatchAttribute: new(resourcev1.FullyQualifiedName(deviceDriver + "/model"))}}
	}
	return spec
}

// allocate also reserves the claim, because the scheduler would free an idle one.
func (g *generator) allocate(claim *resourcev1.ResourceClaim) {
	i := g.IntN(len(g.freeDevices))
	taken := g.freeDevices[i]
	g.freeDevices = slices.Delete(g.freeDevices, i, i+1)
	claim.Spec.Devices = resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{{Name: "one", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: "gpu"}}}}
	claim.Status.ReservedFor = []resourcev1.ResourceClaimConsumerReference{{APIGroup: "example.com", Resource: "leases", Name: "holder", UID: "holder"}}
	claim.Status.Allocation = &resourcev1.AllocationResult{
		NodeSelector: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{taken.node}}},
		}}},
		Devices: resourcev1.DeviceAllocationResult{Results: []resourcev1.DeviceRequestAllocationResult{
			{Request: "one", Driver: deviceDriver, Pool: taken.node, Device: taken.name},
		}},
	}
}

func (g *generator) claimDevices(pod *corev1.Pod) {
	shared := g.deviceClaims[pod.Namespace]
	for _, i := range g.Perm(len(shared))[:min(len(shared), pick(g, 1, 1, 2))] {
		pod.Spec.ResourceClaims = append(pod.Spec.ResourceClaims, corev1.PodResourceClaim{Name: g.name("d"), ResourceClaimName: &shared[i]})
	}
}
