package cluster

import (
	"iter"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// maxAmount keeps sums over a node's pods from overflowing. It is 64 PiB.
const maxAmount = math.MaxInt64 >> 7

// Resources are amounts as the scheduler counts them: millicores, bytes, or whole units.
type Resources struct {
	Pods, CPU, Memory, Storage int64
	// Other is sorted by name, and shared between copies.
	Other []Amount
}

// Amount is a quantity of one resource.
type Amount struct {
	Name  corev1.ResourceName
	Value int64
}

// ResourcesOf converts a resource list.
func ResourcesOf(list corev1.ResourceList) Resources {
	var r Resources
	for name, quantity := range list {
		switch value := ValueOf(name, quantity); name {
		case corev1.ResourcePods:
			r.Pods = value
		case corev1.ResourceCPU:
			r.CPU = value
		case corev1.ResourceMemory:
			r.Memory = value
		case corev1.ResourceEphemeralStorage:
			r.Storage = value
		default:
			r.Other = append(r.Other, Amount{shared(name), value})
		}
	}
	slices.SortFunc(r.Other, func(a, b Amount) int { return compareName(a, b.Name) })
	return r
}

// ValueOf converts a quantity to the resource's unit.
func ValueOf(name corev1.ResourceName, q resource.Quantity) int64 {
	if name == corev1.ResourceCPU {
		if q.CmpInt64(maxAmount/1000) > 0 {
			return maxAmount
		}
		return q.MilliValue()
	}
	if q.CmpInt64(maxAmount) > 0 {
		return maxAmount
	}
	return q.Value()
}

// QuantityOf is the inverse of ValueOf.
func QuantityOf(name corev1.ResourceName, value int64) resource.Quantity {
	switch {
	case name == corev1.ResourceCPU:
		return *resource.NewMilliQuantity(value, resource.DecimalSI)
	case IsBytes(name) && value%1024 == 0:
		return *resource.NewQuantity(value, resource.BinarySI)
	default:
		return *resource.NewQuantity(value, resource.DecimalSI)
	}
}

// IsBytes reports whether a resource is measured in bytes.
func IsBytes(name corev1.ResourceName) bool {
	return name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage ||
		name == corev1.ResourceStorage || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// Get returns the amount of one resource.
func (r *Resources) Get(name corev1.ResourceName) int64 {
	switch name {
	case corev1.ResourcePods:
		return r.Pods
	case corev1.ResourceCPU:
		return r.CPU
	case corev1.ResourceMemory:
		return r.Memory
	case corev1.ResourceEphemeralStorage:
		return r.Storage
	default:
		if i, found := slices.BinarySearchFunc(r.Other, name, compareName); found {
			return r.Other[i].Value
		}
		return 0
	}
}

// All yields each amount that is not zero, in the order in which the scheduler checks them.
func (r *Resources) All() iter.Seq2[corev1.ResourceName, int64] {
	return func(yield func(corev1.ResourceName, int64) bool) {
		common := [...]Amount{
			{corev1.ResourcePods, r.Pods}, {corev1.ResourceCPU, r.CPU},
			{corev1.ResourceMemory, r.Memory}, {corev1.ResourceEphemeralStorage, r.Storage},
		}
		for _, amounts := range [...][]Amount{common[:], r.Other} {
			for _, a := range amounts {
				if a.Value != 0 && !yield(a.Name, a.Value) {
					return
				}
			}
		}
	}
}

// Plus returns r + times × other. A negative times subtracts.
func (r *Resources) Plus(other *Resources, times int64) Resources {
	sum := Resources{
		Pods: r.Pods + times*other.Pods, CPU: r.CPU + times*other.CPU,
		Memory: r.Memory + times*other.Memory, Storage: r.Storage + times*other.Storage, Other: r.Other,
	}
	if len(other.Other) > 0 {
		sum.Other = slices.Clone(r.Other)
	}
	for _, a := range other.Other {
		i, found := slices.BinarySearchFunc(sum.Other, a.Name, compareName)
		if !found {
			sum.Other = slices.Insert(sum.Other, i, Amount{Name: a.Name})
		}
		sum.Other[i].Value += times * a.Value
	}
	return sum
}

func (r *Resources) equal(o *Resources) bool {
	return r.Pods == o.Pods && r.CPU == o.CPU && r.Memory == o.Memory && r.Storage == o.Storage && slices.Equal(r.Other, o.Other)
}

func compareName(a Amount, name corev1.ResourceName) int {
	return strings.Compare(string(a.Name), string(name))
}
