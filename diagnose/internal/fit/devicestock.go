package fit

import (
	"fmt"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// deviceStock is the devices that drivers publish, and which of them are allocated.
type deviceStock struct {
	// byNode holds each slice under its node's name, or under "" when several nodes reach it.
	byNode    map[string][]*resourcev1.ResourceSlice
	allocated structured.AllocatedState
}

func newDeviceStock(state *cluster.State) *deviceStock {
	s := &deviceStock{byNode: map[string][]*resourcev1.ResourceSlice{}, allocated: structured.AllocatedState{
		AllocatedDevices:         sets.New[structured.DeviceID](),
		AllocatedSharedDeviceIDs: sets.New[structured.SharedDeviceID](),
		AggregatedCapacity:       structured.NewConsumedCapacityCollection(),
	}}
	for slice := range cluster.DeviceSlices.All(state) {
		node := ptr.Deref(slice.Spec.NodeName, "")
		s.byNode[node] = append(s.byNode[node], slice)
	}
	for claim := range cluster.DeviceClaims.All(state) {
		if claim.Status.Allocation != nil {
			s.mark(claim.Status.Allocation, true)
		}
	}
	return s
}

func (s *deviceStock) slicesFor(n *cluster.Node) []*resourcev1.ResourceSlice {
	return slices.Concat(s.byNode[n.Name], s.byNode[""])
}

func (s *deviceStock) mark(allocation *resourcev1.AllocationResult, inUse bool) {
	for _, r := range allocation.Devices.Results {
		id := structured.MakeDeviceID(r.Driver, r.Pool, r.Device)
		switch {
		case ptr.Deref(r.AdminAccess, false):
		case r.ShareID == nil && inUse:
			s.allocated.AllocatedDevices.Insert(id)
		case r.ShareID == nil:
			s.allocated.AllocatedDevices.Delete(id)
		case inUse:
			s.allocated.AllocatedSharedDeviceIDs.Insert(structured.MakeSharedDeviceID(id, r.ShareID))
			s.allocated.AggregatedCapacity.Insert(structured.NewDeviceConsumedCapacity(id, r.ConsumedCapacity))
		default:
			s.allocated.AllocatedSharedDeviceIDs.Delete(structured.MakeSharedDeviceID(id, r.ShareID))
			s.allocated.AggregatedCapacity.Remove(structured.NewDeviceConsumedCapacity(id, r.ConsumedCapacity))
		}
	}
}

// usage counts the devices of every class that a node can reach.
func (s *deviceStock) usage(n *cluster.Node) (used, total int64) {
	for _, slice := range s.slicesFor(n) {
		if compileTerms(slice.Spec.NodeSelector).failed(n) != nil {
			continue
		}
		for i := range slice.Spec.Devices {
			total++
			if s.allocated.AllocatedDevices.Has(structured.MakeDeviceID(slice.Spec.Driver, slice.Spec.Pool.Name, slice.Spec.Devices[i].Name)) {
				used++
			}
		}
	}
	return used, total
}

type classLister struct{ state *cluster.State }

func (l classLister) List() ([]*resourcev1.DeviceClass, error) {
	return slices.Collect(cluster.DeviceClasses.All(l.state)), nil
}

func (l classLister) Get(name string) (*resourcev1.DeviceClass, error) {
	if class := cluster.DeviceClasses.Get(l.state, "", name); class != nil {
		return class, nil
	}
	return nil, fmt.Errorf("no DeviceClass %q", name)
}
