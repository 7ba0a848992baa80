package fix

import (
	"fmt"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/change"
	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// AvoidAnnotation lists, on a workload or its namespace, the fixes that its team rules out.
const AvoidAnnotation = "whypending.io/avoid"

func (s *search) isVetoed(c change.Change) bool {
	for _, v := range s.vetoes {
		if v.Forbids(c) {
			s.vetoed = append(s.vetoed, strings.TrimSuffix(string(v.Kind)+"="+v.Subject, "="))
			return true
		}
	}
	return false
}

// vetoesFor gathers what the asker, the workload and its namespace rule out, and names what it can't read.
func vetoesFor(w change.World, avoid []string) (vetoes []change.Veto, faults []string) {
	vetoes, _ = change.ParseVetoes(avoid...) // Options are checked where they are typed.
	read := func(where, list string) {
		more, err := change.ParseVetoes(list)
		if vetoes = append(vetoes, more...); err != nil {
			faults = append(faults, fmt.Sprintf("Part of %s on the %s was ignored: %v", AvoidAnnotation, where, err))
		}
	}
	if namespace := cluster.Namespaces.Get(w.State, "", w.Subject.Namespace); namespace != nil {
		read("namespace", namespace.Annotations[AvoidAnnotation])
	}
	if w.Subject.Owner != nil {
		read("workload", w.Subject.Owner.Annotations.Get(AvoidAnnotation))
	}
	if p := w.Subject.Typical(); p != nil {
		read("pod", p.Annotations.Get(AvoidAnnotation))
	}
	return vetoes, faults
}
