package scaleup

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// Batch is some unschedulable pods of one controller and one spec.
type Batch []*cluster.Pod

// Queue lists the pods that wait for room, highest priority first as the scheduler takes them.
func (f *Fleet) Queue() []Batch { return f.queue() }

func queueOf(state *cluster.State) []Batch {
	type kind struct {
		namespace string
		owner     cluster.Ref
		spec      *cluster.Spec
	}
	var queue []Batch
	index := map[kind]int{}
	for p := range state.Pending() {
		if p.Node != "" || p.Nominated != "" || p.Wait.Reason != corev1.PodReasonUnschedulable {
			continue
		}
		k := kind{p.Namespace, cmp.Or(p.Owner, cluster.Ref{Name: p.Name}), p.Spec}
		i, known := index[k]
		if !known {
			i, index[k], queue = len(queue), len(queue), append(queue, nil)
		}
		queue[i] = append(queue[i], p)
	}
	slices.SortStableFunc(queue, func(a, b Batch) int { return cmp.Compare(b[0].Spec.Priority, a[0].Spec.Priority) })
	return queue
}

// HasRoom reports whether a node's free resources cover a pod's requests.
func HasRoom(n *cluster.Node, p *cluster.Pod) bool {
	for name, want := range p.Spec.Requests.All() {
		if n.Free(name) < want {
			return false
		}
	}
	return true
}

// rival is a batch that is served before the waiting replicas.
type rival struct {
	pods  Batch
	trial *fit.Trial
	holds map[*template]int
}

func (r *rival) holdsOn(t *template) int {
	count, known := r.holds[t]
	if !known {
		i, _ := enter(r.trial, t, "candidate")
		switch spec := r.pods[0].Spec; {
		case !r.trial.Fits(i):
		case len(spec.Ports)+len(spec.AntiAffinity) > 0:
			count = 1
		default:
			count = r.trial.Room(i)
		}
		r.trial.DropNode()
		r.holds[t] = count
	}
	return count
}

// seatRivals gives them the first pick of a new node.
func (p *packer) seatRivals(n *newNode, i int) {
	for _, r := range p.rivals {
		left := r.pods[p.seated[r]:]
		for _, pod := range left[:min(len(left), r.holdsOn(n.template))] {
			if !HasRoom(p.trial.Nodes()[i], pod) {
				break
			}
			p.trial.Add(pod, i)
			p.seated[r]++
			n.node, n.rivals = n.node.With(pod), append(n.rivals, pod)
		}
	}
}

// Tempts reports whether a new node that the replicas would use has room for another pod.
func (p *Prediction) Tempts(other *cluster.Pod) bool {
	return other.Pin == "" && slices.ContainsFunc(p.verdicts, func(v *verdict) bool {
		return v.fitting > 0 && v.template != nil && HasRoom(v.template.node, other)
	})
}

// Behind is the prediction when other pods have the first pick of each new node. Its ScaleUps
// still speak of the replicas alone.
func (p *Prediction) Behind(batches []Batch) *Prediction {
	if p.q == nil || len(batches) == 0 {
		return p
	}
	q := *p.q
	for _, b := range batches {
		q.rivals = append(q.rivals, &rival{b, fit.New(q.trial.State(), b[0]), map[*template]int{}})
	}
	behind := q.predict()
	for _, v := range behind.verdicts {
		for _, n := range slices.Concat(v.nodes, v.extra) {
			if len(behind.Ahead) == 0 || v.group == behind.verdicts[0].group {
				behind.Ahead = append(behind.Ahead, n.rivals...)
			}
		}
	}
	if len(behind.Ahead) == 0 || behind.Helped == len(q.waiting) {
		return p
	}
	if behind.alone = p; behind.Helped >= p.Helped {
		behind.Outlook = p.Outlook
	}
	return behind
}

// Outrun reports whether Ahead take room that the autoscaler would have given the replicas.
func (p *Prediction) Outrun() bool { return p.alone != nil && p.Helped < p.alone.Helped }

func (p *Prediction) outrunSentence() string {
	text := capital(p.alone.progress()) + ", but " + TakesFirst(p.Ahead)
	if i := slices.IndexFunc(p.verdicts, func(v *verdict) bool { return v.group == p.alone.chosen[0].group }); i >= 0 {
		text += p.q.shortfall(p.verdicts[i])
	}
	return text
}

// TakesFirst reads like "prod/vip-0 has a higher priority and takes the room first".
func TakesFirst(pods []*cluster.Pod) string {
	if len(pods) == 1 {
		return pods[0].Key + " has a higher priority and takes the room first"
	}
	return pods[0].Key + " and " + words.Count(len(pods)-1, "other Pending pod") + " have a higher priority and take the room first"
}
