package cluster_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/cluster"
)

func TestTopologyFollowsNodesThatComeGoAndAreRelabelled(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	states := []*cluster.State{cluster.New()}
	check := func(state *cluster.State) {
		topology := state.Topology("rack")
		for i, n := range state.Nodes() {
			want, labelled := n.Labels["rack"]
			if domain := topology.Domains[i]; labelled != (domain != cluster.NoDomain) || labelled && topology.Values[domain] != want {
				t.Fatalf("%s is in rack %q, and got domain %d of %q", n.Name, want, domain, topology.Values)
			}
		}
	}
	for range 500 {
		state := states[max(len(states)-1-random.IntN(3), 0)].Fork()
		node := build.Node(fmt.Sprint("node-", random.IntN(60)), "cpu=1", []string{"", fmt.Sprint("rack=", random.IntN(20))}[min(random.IntN(4), 1)])
		if random.IntN(5) == 0 {
			state.Delete(node)
		} else {
			state.Upsert(node)
		}
		if states = append(states, state); random.IntN(2) == 0 {
			check(state)
		}
	}
	for _, state := range states {
		check(state)
	}
}
