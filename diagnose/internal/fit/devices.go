package fit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// allocationLimit bounds one node's search, which some claims make exponential.
const allocationLimit = 2 * time.Second

// A field of a feature that is off never reaches an object, so turning these on is always safe.
var allocatorFeatures = structured.Features{
	AdminAccess: true, PrioritizedList: true, PartitionableDevices: true, DeviceTaints: true,
	DeviceBindingAndStatus: true, ConsumableCapacity: true,
}

var celCache = sync.OnceValue(func() *cel.Cache { return cel.NewCache(100, cel.Features{EnableConsumableCapacity: true}) })

// deviceFilter is the scheduler's DynamicResources.
type deviceFilter struct {
	t      *Trial
	claims []*resourcev1.ResourceClaim
	faults []report.Blocker
	stock  *deviceStock
	// given holds, by claim name, what the trial allocated.
	given map[string]gift
	// freed holds the claims of pods that the trial removed.
	freed map[*cluster.Pod][]*resourcev1.ResourceClaim
}

type gift struct {
	to     *cluster.Pod
	result *resourcev1.AllocationResult
}

func (f *deviceFilter) prepare() {
	f.claims, f.faults = nil, nil
	state, pod := f.t.state, f.t.pod
	if len(pod.Devices) == 0 || DevicesUnreadable(state) != "" {
		return
	}
	if f.stock == nil {
		f.stock, f.given, f.freed = newDeviceStock(state), map[string]gift{}, map[*cluster.Pod][]*resourcev1.ResourceClaim{}
	}
	for i, ref := range pod.Devices {
		claim, name := cluster.DeviceClaims.Get(state, pod.Namespace, ref.Name), ref.Name
		if name == "" {
			name = "template " + ref.Template
			if template := cluster.DeviceTemplates.Get(state, pod.Namespace, ref.Template); template != nil {
				claim = &resourcev1.ResourceClaim{Spec: template.Spec.Spec}
				claim.Namespace, claim.Name = pod.Namespace, fmt.Sprintf("%s-%s-%d", pod.Name, ref.Template, i)
			}
		}
		if fault := deviceClaimFault(state, claim); fault != "" {
			f.faults = append(f.faults, report.Blocker{Code: report.Device, Key: name, Wants: fault})
		} else {
			f.claims = append(f.claims, claim)
		}
	}
}

// DevicesUnreadable says why device claims can't be checked, or "".
func DevicesUnreadable(state *cluster.State) string {
	for _, kind := range []string{string(cluster.DeviceClaims), string(cluster.DeviceSlices), string(cluster.DeviceClasses)} {
		if why := state.Unreadable(kind); why != "" {
			return why
		}
	}
	return ""
}

// NoSuchClaim is the Wants of a Device blocker whose claim or template is absent.
const NoSuchClaim = "doesn't exist"

func deviceClaimFault(state *cluster.State, claim *resourcev1.ResourceClaim) string {
	switch {
	case claim == nil:
		return NoSuchClaim
	case claim.DeletionTimestamp != nil:
		return "is being deleted"
	case claim.Status.Allocation != nil:
		return ""
	}
	for _, class := range classesOf(claim) {
		if cluster.DeviceClasses.Get(state, "", class) == nil {
			return "names DeviceClass " + class + ", which doesn't exist"
		}
	}
	return ""
}

func classesOf(claim *resourcev1.ResourceClaim) []string {
	var classes []string
	for _, request := range claim.Spec.Devices.Requests {
		if request.Exactly != nil {
			classes = append(classes, request.Exactly.DeviceClassName)
		}
		for _, option := range request.FirstAvailable {
			classes = append(classes, option.DeviceClassName)
		}
	}
	return slices.Compact(classes)
}

func (f *deviceFilter) check(_ int, n *cluster.Node, blockers []report.Blocker) []report.Blocker {
	blockers = append(blockers, f.faults...)
	for _, claim := range f.claims {
		if allocation := f.allocationOf(claim); allocation != nil {
			if rule := compileTerms(allocation.NodeSelector).failed(n); rule != nil {
				blockers = append(blockers, report.Blocker{Code: report.Device, Key: claim.Name, Wants: "is allocated to " + rule.text})
			}
		}
	}
	if open := f.unallocated(); len(open) > 0 {
		if results, err := f.allocate(n, open); len(results) != len(open) {
			blockers = append(blockers, f.refusal(n, open, err))
		}
	}
	return blockers
}

func (f *deviceFilter) refusal(n *cluster.Node, open []*resourcev1.ResourceClaim, err error) report.Blocker {
	var names, classes []string
	for _, claim := range open {
		names, classes = append(names, claim.Name), append(classes, classesOf(claim)...)
	}
	b := report.Blocker{Code: report.Device, Key: strings.Join(names, ", ")}
	b.Used, b.Capacity = f.stock.usage(n)
	switch wanted := strings.Join(slices.Compact(classes), ", "); {
	case err != nil:
		b.Wants = "can't be allocated: " + err.Error()
	case b.Capacity == 0:
		b.Wants = "needs " + wanted + ", and no driver publishes a device for this node"
	default:
		b.Wants = fmt.Sprintf("finds too few free %s devices that match (%d of %d in use)", wanted, b.Used, b.Capacity)
	}
	return b
}

func (f *deviceFilter) allocationOf(claim *resourcev1.ResourceClaim) *resourcev1.AllocationResult {
	if claim.Status.Allocation != nil {
		return claim.Status.Allocation
	}
	return f.given[claim.Name].result
}

func (f *deviceFilter) unallocated() []*resourcev1.ResourceClaim {
	return slices.DeleteFunc(slices.Clone(f.claims), func(c *resourcev1.ResourceClaim) bool { return f.allocationOf(c) != nil })
}

func (f *deviceFilter) allocate(n *cluster.Node, claims []*resourcev1.ResourceClaim) ([]resourcev1.AllocationResult, error) {
	reachable := f.stock.slicesFor(n)
	if len(reachable) == 0 && slices.ContainsFunc(claims, func(c *resourcev1.ResourceClaim) bool { return len(c.Spec.Devices.Requests) > 0 }) {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(logr.NewContext(context.Background(), logr.Discard()), allocationLimit)
	defer cancel()
	allocator, err := structured.NewAllocator(ctx, allocatorFeatures, f.stock.allocated, classLister{f.t.state}, reachable, celCache())
	if err != nil {
		return nil, err
	}
	return allocator.Allocate(ctx, n.Object, claims)
}

func (f *deviceFilter) take(i int) {
	open := f.unallocated()
	if len(open) == 0 {
		return
	}
	results, _ := f.allocate(f.t.nodes[i], open) // A pod forced onto a node that can't serve it takes nothing.
	for j := range results {
		f.given[open[j].Name] = gift{f.t.pod, &results[j]}
		f.stock.mark(&results[j], true)
	}
}

// hold gives a removed pod its devices back.
func (f *deviceFilter) hold(p *cluster.Pod) {
	for _, claim := range f.freed[p] {
		f.stock.mark(claim.Status.Allocation, true)
	}
	delete(f.freed, p)
}

func (f *deviceFilter) release(p *cluster.Pod) {
	if f.stock == nil {
		return
	}
	for name, g := range f.given {
		if g.to == p {
			f.stock.mark(g.result, false)
			delete(f.given, name)
		}
	}
	for _, ref := range p.Devices {
		claim := cluster.DeviceClaims.Get(f.t.state, p.Namespace, ref.Name)
		if ref.Template != "" && ptr.Deref(claim, resourcev1.ResourceClaim{}).Status.Allocation != nil {
			f.stock.mark(claim.Status.Allocation, false)
			f.freed[p] = append(f.freed[p], claim)
		}
	}
}
