package fit

import (
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
)

// DropNode undoes the last AddNode, and takes away whatever has been put on that node.
func (t *Trial) DropNode() {
	i := len(t.nodes) - 1
	for _, p := range slices.Backward(t.nodes[i].Pods) {
		t.volumes.release(p)
		t.devices.release(p)
		for _, c := range t.counters {
			c.count(p, i, -1)
		}
	}
	t.spread.drop()
	t.nodes, t.selector.matches = t.nodes[:i], t.selector.matches[:i]
}

// CopyDevices gives an added node unused devices like those of a real one.
func (t *Trial) CopyDevices(from, to string) {
	stock := t.devices.stock
	if stock == nil {
		return // The pod claims none.
	}
	delete(stock.byNode, to)
	for _, slice := range stock.byNode[from] {
		if from != "" {
			stock.byNode[to] = append(stock.byNode[to], SliceFor(slice, to))
		}
	}
}

// SliceFor returns the slice that the same driver would publish on another node.
func SliceFor(slice *resourcev1.ResourceSlice, node string) *resourcev1.ResourceSlice {
	twin := *slice
	twin.Name, twin.Spec.NodeName, twin.Spec.Pool.Name = node+"-"+slice.Name, &node, node+"/"+slice.Spec.Pool.Name
	return &twin
}
