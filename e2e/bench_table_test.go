//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/whypending/whypending/e2e/bigcluster"
)

type benchResult struct {
	nodes int
	// churn is the pods replaced in a second.
	churn                               float64
	timings                             []benchTiming
	schedulerPeak, botPeak, watcherPeak int64
	storm                               struct {
		workloads int
		// diagnosed and announced count from the end of the grace time.
		diagnosed, announced time.Duration
		answers              benchTimes
		botPeak, watcherPeak int64
	}
}

type benchTiming struct {
	rule             bigcluster.Rule
	scheduler        time.Duration
	fit, why, whatIf benchTimes
}

type benchTimes []time.Duration

func (times benchTimes) mean() (sum time.Duration) {
	for _, t := range times {
		sum += t
	}
	return sum / time.Duration(len(times))
}

func (times benchTimes) String() string {
	return fmt.Sprintf("%s (worst %s)", benchMillis(times.mean()), benchMillis(slices.Max(times)))
}

func benchMillis(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }
func benchMiB(bytes int64) string        { return fmt.Sprintf("%d MiB", bytes>>20) }

// benchTable writes Markdown.
type benchTable struct{ io.Writer }

func newBenchTable(w io.Writer, title string, columns ...string) benchTable {
	fmt.Fprintf(w, "\n%s\n\n", title)
	table := benchTable{w}
	table.row(columns...)
	table.row(slices.Repeat([]string{"---"}, len(columns))...)
	return table
}

func (t benchTable) row(cells ...string) { fmt.Fprintf(t, "| %s |\n", strings.Join(cells, " | ")) }

func (t benchTable) ratio(measure, ours, theirs string, ratio, target float64) {
	t.row(measure, ours, theirs, fmt.Sprintf("%.2f", ratio), fmt.Sprintf("at most %g", target), benchVerdict(ratio <= target))
}

func (t benchTable) deadline(measure string, took, target time.Duration) {
	t.row(measure, fmt.Sprintf("%.2f s", took.Seconds()), "", "", fmt.Sprintf("%g s", target.Seconds()), benchVerdict(took <= target))
}

func benchVerdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

func (r benchResult) print(w io.Writer) {
	title := fmt.Sprintf("%d nodes and %d pods, with %.0f pods replaced a second:", r.nodes, r.nodes*bigcluster.PodsPerNode, r.churn)
	table := newBenchTable(w, title, "Measure", "whypending", "kube-scheduler", "Ratio", "Target", "Result")
	for _, t := range r.timings {
		compare := func(measure string, ours benchTimes, target float64) {
			table.ratio(measure+", "+string(t.rule), ours.String(), benchMillis(t.scheduler), float64(ours.mean())/float64(t.scheduler), target)
		}
		compare("Fit pass", t.fit, 0.25)
		compare("`/whypending`", t.why, 5)
		compare("`/whatif`", t.whatIf, 5)
	}
	memoryTarget := 0.5
	if r.nodes >= 5000 {
		memoryTarget = 0.25
	}
	table.ratio("Bot's peak memory", benchMiB(r.botPeak), benchMiB(r.schedulerPeak), float64(r.botPeak)/float64(r.schedulerPeak), memoryTarget)
	table.row("Watcher's peak memory", benchMiB(r.watcherPeak), "", "", "", "")

	s := r.storm
	table.deadline(fmt.Sprintf("Storm of %d pods in %d workloads: all diagnosed", s.workloads*benchStormReplicas, s.workloads), s.diagnosed, 10*time.Second)
	table.deadline("Storm: first message in Slack", s.announced, 10*time.Second)
	table.deadline(fmt.Sprintf("Storm: slowest of %d commands", len(s.answers)), slices.Max(s.answers), 3*time.Second)
	table.row("Storm: bot's peak memory", benchMiB(s.botPeak), "", "", "", "")
	table.row("Storm: watcher's peak memory", benchMiB(s.watcherPeak), "", "", "", "")
	fmt.Fprintln(w)
}

// printGrowth sets the last size against the first: ten times the nodes may cost twelve times as much.
func printGrowth(w io.Writer, results []benchResult) {
	if len(results) < 2 {
		return
	}
	small, large := results[0], results[len(results)-1]
	target := float64(12*large.nodes) / float64(10*small.nodes)
	table := newBenchTable(w, "Growth with the cluster:", "Measure", fmt.Sprint(large.nodes, " nodes"), fmt.Sprint(small.nodes, " nodes"), "Ratio", "Target", "Result")
	for i, t := range large.timings {
		compare := func(measure string, large, small benchTimes) {
			table.ratio(measure+", "+string(t.rule), benchMillis(large.mean()), benchMillis(small.mean()), float64(large.mean())/float64(small.mean()), target)
		}
		compare("Fit pass", t.fit, small.timings[i].fit)
		compare("`/whypending`", t.why, small.timings[i].why)
		compare("`/whatif`", t.whatIf, small.timings[i].whatIf)
	}
	table.ratio("Bot's peak memory", benchMiB(large.botPeak), benchMiB(small.botPeak), float64(large.botPeak)/float64(small.botPeak), target)
	table.row("Watcher's peak memory", benchMiB(large.watcherPeak), benchMiB(small.watcherPeak), fmt.Sprintf("%.2f", float64(large.watcherPeak)/float64(small.watcherPeak)), "", "")
}
