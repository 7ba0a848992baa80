package diagnose_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/diagnose/internal/build"
	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/fit"
)

func atEachSize(b *testing.B, run func(b *testing.B, nodes int)) {
	for _, nodes := range []int{500, 1000, 5000} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) { run(b, nodes) })
	}
}

func large(nodes int) *diagnose.Cluster {
	c := diagnose.NewCluster()
	for obj := range build.Large(nodes) {
		c.Upsert(obj)
	}
	return c
}

func BenchmarkFitPass(b *testing.B) {
	atEachSize(b, func(b *testing.B, nodes int) {
		state := cluster.New()
		for obj := range build.Large(nodes) {
			state.Upsert(obj)
		}
		for _, probe := range build.Probes {
			b.Run(probe, func(b *testing.B) {
				for b.Loop() {
					fit.New(state, state.Pod("team-0", probe+"-abc-5")).Verdicts()
				}
			})
		}
	})
}

func BenchmarkAnswer(b *testing.B) {
	atEachSize(b, func(b *testing.B, nodes int) {
		s := large(nodes).Snapshot()
		for _, words := range [][]string{nil, {"cpu=3"}} {
			for _, probe := range build.Probes {
				q := diagnose.Question{Target: "team-0/" + probe}
				if words != nil {
					var err error
					if q.Changes, err = diagnose.ParseChanges(words); err != nil {
						b.Fatal(err)
					}
				}
				b.Run(fmt.Sprint(probe, words), func(b *testing.B) {
					for b.Loop() {
						if _, err := s.Ask(b.Context(), q, later); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		}
	})
}

// BenchmarkStorm diagnoses 10,000 pods of 500 workloads, as the bot does before it posts a digest.
func BenchmarkStorm(b *testing.B) {
	atEachSize(b, func(b *testing.B, nodes int) {
		c := large(nodes)
		for i := range 500 {
			pod := build.Pod(fmt.Sprint("team-1/storm-", i), fmt.Sprintf("cpu=%dm", 6000+i), build.Refused(""))
			for _, obj := range build.Deployment(pod, make([]string, 20)...) {
				c.Upsert(obj)
			}
		}
		opts := later
		opts.SkipFixes = true
		for b.Loop() {
			if _, err := c.Snapshot().Ask(b.Context(), diagnose.Question{Namespace: "team-1"}, opts); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	atEachSize(b, func(b *testing.B, nodes int) {
		var c *diagnose.Cluster
		for b.Loop() {
			c = large(nodes)
		}
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		b.ReportMetric(float64(stats.HeapAlloc)/(1<<20), "live-MiB")
		runtime.KeepAlive(c)
	})
}
