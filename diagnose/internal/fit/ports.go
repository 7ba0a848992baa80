package fit

import (
	"strconv"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
)

// portFilter is the scheduler's NodePorts.
type portFilter struct{ wanted []cluster.Port }

func (f portFilter) check(_ int, n *cluster.Node, blockers []report.Blocker) []report.Blocker {
	if n.HostPorts == 0 {
		return blockers
	}
	for _, want := range f.wanted {
		if holder := portHolder(n, want); holder != nil {
			port := strconv.Itoa(int(want.Number)) + "/" + string(want.Protocol)
			blockers = append(blockers, report.Blocker{Code: report.HostPort, Key: port, Pod: holder.Key})
		}
	}
	return blockers
}

func portHolder(n *cluster.Node, want cluster.Port) *cluster.Pod {
	for _, p := range n.Pods {
		for _, held := range p.Spec.Ports {
			sameAddress := held.IP == want.IP || held.IP == cluster.AnyIP || want.IP == cluster.AnyIP
			if held.Number == want.Number && held.Protocol == want.Protocol && sameAddress {
				return p
			}
		}
	}
	return nil
}
