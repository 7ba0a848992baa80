package change

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/utils/ptr"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// builtInClasses exist in every cluster, though a file may leave them out.
var builtInClasses = []*schedulingv1.PriorityClass{
	builtInClass("system-cluster-critical", 2*maxPriority), builtInClass("system-node-critical", 2*maxPriority+1000),
}

func builtInClass(name string, value int32) *schedulingv1.PriorityClass {
	class := &schedulingv1.PriorityClass{Value: value}
	class.Name = name
	return class
}

func (a *Applied) prioritise(c Priority) error {
	classes := slices.Concat(slices.Collect(cluster.PriorityClasses.All(a.State)), builtInClasses)
	i := slices.IndexFunc(classes, func(class *schedulingv1.PriorityClass) bool {
		preempts := ptr.Deref(class.PreemptionPolicy, "") != corev1.PreemptNever
		return class.Name == c.Class || c.Class == "" && class.Value == c.Value && preempts
	})
	var class *schedulingv1.PriorityClass
	switch {
	case c.Class == "" && c.Value == ptr.Deref(a.model.Priority, 0):
		a.notef("%s changes nothing: that is the pod's priority.", c)
		return nil
	case i >= 0:
		class = classes[i]
	case c.Class == "":
		class = builtInClass(strings.Replace(fmt.Sprint("priority-", c.Value), "--", "-minus-", 1), c.Value)
		a.newClass = &Priority{class.Name, class.Value}
		a.notef("No PriorityClass has the value %d, so the commands create %s.", c.Value, class.Name)
	default:
		var names []string
		for _, known := range classes {
			names = append(names, known.Name)
		}
		return fmt.Errorf("there is no PriorityClass %s%s", c.Class, hint(c.Class, slices.Compact(names)))
	}
	if class.Name != a.model.PriorityClassName {
		a.model.PriorityClassName, a.model.Priority, a.model.PreemptionPolicy = class.Name, &class.Value, class.PreemptionPolicy
		// Admission fills these two in from the class, and refuses a pod whose own differ.
		a.template.PriorityClassName, a.template.Priority, a.template.PreemptionPolicy = class.Name, nil, nil
	}
	return nil
}
