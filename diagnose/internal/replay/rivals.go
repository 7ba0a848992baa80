package replay

import (
	"context"
	"slices"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/scaleup"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// mostRivals bounds the other Pending workloads that are tried, as each costs a pass over the nodes.
const mostRivals = 16

// rivals lists the other workloads' waiting pods that are served first, and that some room tempts.
// It stops at one batch past mostRivals.
func (o *Outcome) rivals(tempted func(*cluster.Pod) bool) []scaleup.Batch {
	var rivals []scaleup.Batch
	own := o.Subject.Model.Spec.Priority
	for _, batch := range o.Fleet.Queue() {
		first := batch[0]
		if priority := first.Spec.Priority; priority < own || priority == own && !o.opts.yielding || len(rivals) > mostRivals {
			break
		}
		if !tempted(first) || workload.Of(o.State, first) == o.Subject.Workload {
			continue
		}
		batch = slices.DeleteFunc(slices.Clone(batch), func(p *cluster.Pod) bool {
			return o.State.Pod(p.Namespace, p.Name) != p || slices.ContainsFunc(fit.ClaimsOf(o.State, p), func(c fit.Claim) bool { return c.Cause() != "" })
		})
		if len(batch) > 0 {
			rivals = append(rivals, batch)
		}
	}
	return rivals
}

// giveWay binds the pods that are ahead in the queue, if they could take room that the layout
// counts on, and lays the replicas out again.
func (o *Outcome) giveWay() {
	var wanted []*cluster.Node
	for i := range o.Layout.PerNode {
		if slices.ContainsFunc(o.Layout.Trial.Nodes()[i].Pods, func(p *cluster.Pod) bool { return p.Node == "" }) {
			wanted = append(wanted, o.State.Nodes()[i])
		}
	}
	if len(wanted) == 0 {
		return
	}
	rivals := o.rivals(func(p *cluster.Pod) bool {
		return slices.ContainsFunc(wanted, func(n *cluster.Node) bool { return scaleup.HasRoom(n, p) })
	})
	if len(rivals) == 0 {
		return
	}
	state := o.State.Fork()
	var seated []*cluster.Pod
	for _, batch := range rivals[:min(len(rivals), mostRivals)] {
		trial := fit.New(state, batch[0])
		for r, i := range trial.Place(batch) {
			if i >= 0 {
				state.SetPod(batch[r].On(trial.Nodes()[i].Name))
				seated = append(seated, batch[r])
			}
		}
	}
	if len(seated) == 0 {
		return
	}
	if len(rivals) > mostRivals {
		o.untried = rivals[mostRivals]
	}
	layout := o.Subject.Settle(state)
	if layout.Fit < o.Layout.Fit {
		o.ahead = seated
	}
	o.State, o.Layout = state, layout
}

// predict asks the autoscalers, with the pods that are ahead in the queue served first.
func (o *Outcome) predict(trial *fit.Trial, waiting []*cluster.Pod) *scaleup.Prediction {
	alone := o.Fleet.Predict(trial, waiting, o.Subject.Waiting)
	rivals := o.rivals(alone.Tempts)
	return alone.Behind(rivals[:min(len(rivals), mostRivals)])
}

// Outrun lists the pods of higher priority that take room on today's nodes from the replicas.
func (o *Outcome) Outrun() []*cluster.Pod { return o.ahead }

// Competitors lists the Pending pods that would leave a replica without a node, were they served
// first. The scheduler may take either. It costs another replay.
func (o *Outcome) Competitors() []*cluster.Pod {
	if !o.Placed() || len(o.Fleet.Queue()) == 0 {
		return nil
	}
	opts := o.opts
	opts.yielding = true
	last := place(context.Background(), o.World, o.Subject.Settle(o.State), opts)
	switch {
	case last.Short == 0 && len(last.untried) > 0:
		return last.untried
	case last.Short == 0:
		return o.untried
	case last.prediction != nil && last.prediction.Outrun():
		return slices.Concat(last.ahead, last.prediction.Ahead)
	default:
		return last.ahead
	}
}

// Competition reads like "prod/b-0 is Pending too, and may take the room first", or is empty.
func (o *Outcome) Competition() string {
	switch pods := o.Competitors(); len(pods) {
	case 0:
		return ""
	case 1:
		return Names(pods) + " is Pending too, and may take the room first"
	default:
		return Names(pods) + " are Pending too, and may take the room first"
	}
}
