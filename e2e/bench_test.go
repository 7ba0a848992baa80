//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/whypending/whypending/e2e/bigcluster"
	"github.com/whypending/whypending/e2e/harness"
	"github.com/whypending/whypending/internal/slacktest"
)

const (
	benchSamples        = 20
	benchChurn          = 100 // pods a second
	benchGrace          = 30 * time.Second
	benchStormWorkloads = 500
	benchStormReplicas  = 20
)

// BenchmarkSideBySide measures kube-scheduler and whypending on one control plane, for each number
// of nodes in E2E_BENCH_NODES. docs/performance.md gives the method.
func BenchmarkSideBySide(b *testing.B) {
	var results []benchResult
	for size := range strings.FieldsSeq(cmp.Or(os.Getenv("E2E_BENCH_NODES"), "100")) {
		nodes, err := strconv.Atoi(size)
		harness.Must(b, err)
		b.Run(size, func(b *testing.B) {
			result := newBench(b, nodes).run()
			result.print(os.Stdout)
			results = append(results, result)
		})
	}
	printGrowth(os.Stdout, results)
}

type bench struct {
	*testing.B
	cluster                 *bigcluster.Cluster
	bot, watcher, stopwatch *harness.Service
	slack                   *slacktest.Server
	started                 time.Time
	result                  benchResult
}

func newBench(testingB *testing.B, nodes int) *bench {
	b := &bench{B: testingB, slack: slacktest.New(testingB), started: time.Now(), result: benchResult{nodes: nodes}}
	b.cluster = bigcluster.Fill(b, nodes)
	b.progress("filled")
	b.cluster.Scheduler.Start()
	b.awaitVerdict(b.createProbe(bigcluster.NoRule, "first"))
	b.removeProbe(bigcluster.NoRule, "first")
	b.progress("the scheduler is ready")

	env := harness.Env{"WHYPENDING_NATS_URL": harness.StartNATS(b, 1).URL}
	b.watcher = b.start("watcher", env)
	b.stopwatch = b.start("stopwatch", nil)
	b.bot = b.start("bot", harness.Env{
		"WHYPENDING_NATS_URL": env["WHYPENDING_NATS_URL"], "WHYPENDING_ALERTS_GRACE": benchGrace.String(), "WHYPENDING_ACCESS_RATE_LIMIT": "0",
		"WHYPENDING_SLACK_API_URL": b.slack.URL(), "WHYPENDING_SLACK_CHANNEL": slacktest.Channel,
		"WHYPENDING_SLACK_BOT_TOKEN": slacktest.BotToken, "WHYPENDING_SLACK_APP_TOKEN": slacktest.AppToken,
	})
	return b
}

func (b *bench) progress(step string) {
	fmt.Fprintf(os.Stderr, "%5.0f s  %s\n", time.Since(b.started).Seconds(), step)
}

func (b *bench) start(name string, env harness.Env) *harness.Service {
	service := b.cluster.StartService(b, name, env)
	start := time.Now()
	service.WaitReady()
	b.progress(fmt.Sprintf("the %s was ready in %.1f s", name, time.Since(start).Seconds()))
	return service
}

func (b *bench) run() benchResult {
	ctx, stopChurn := context.WithCancel(b.Context())
	var churn errgroup.Group
	churn.Go(func() (err error) {
		b.result.churn, err = b.cluster.Churn(ctx, benchChurn)
		return err
	})
	for _, rule := range bigcluster.Rules {
		b.result.timings = append(b.result.timings, b.measure(rule))
		b.progress("measured " + string(rule))
	}
	// Time for the collectors to show what the churn costs in memory.
	time.Sleep(benchGrace)
	_, b.result.schedulerPeak = b.cluster.Scheduler.Memory()
	_, b.result.botPeak = b.bot.Memory()
	_, b.result.watcherPeak = b.watcher.Memory()

	// The scheduler would spend minutes of both cores on the storm, and has its own machine in real life.
	b.cluster.Scheduler.Kill()
	b.stopwatch.Kill()
	b.storm()
	stopChurn()
	harness.Must(b, churn.Wait())
	return b.result
}

func (b *bench) createProbe(rule bigcluster.Rule, suffix string) *corev1.Pod {
	pod := b.cluster.Probes[rule].Pod(suffix).DeepCopy()
	harness.Must(b, b.cluster.Create(b.Context(), pod))
	return pod
}

func (b *bench) removeProbe(rule bigcluster.Rule, suffix string) {
	harness.Must(b, b.cluster.Discard(b.cluster.Probes[rule].Pod(suffix)))
}

func (b *bench) awaitVerdict(pod *corev1.Pod) {
	harness.Eventually(b, "the scheduler's verdict", func() error {
		live, err := b.cluster.Client.CoreV1().Pods(pod.Namespace).Get(b.Context(), pod.Name, metav1.GetOptions{})
		if err == nil && !harness.Unschedulable(live) {
			err = fmt.Errorf("%s is not Unschedulable; its node is %q", live.Name, live.Spec.NodeName)
		}
		return err
	})
}

// measure has pods of only one kind waiting, because the scheduler's metrics don't tell pods apart.
func (b *bench) measure(rule bigcluster.Rule) benchTiming {
	timing := benchTiming{rule: rule}
	secondsBefore, passesBefore := b.schedulerWork()
	for i := range benchSamples {
		pod := b.createProbe(rule, strconv.Itoa(100+i))
		b.awaitVerdict(pod)
		timing.fit = append(timing.fit, b.fitPass(pod))
		if i < benchSamples-1 {
			b.removeProbe(rule, strconv.Itoa(100+i))
		} else {
			defer b.removeProbe(rule, strconv.Itoa(100+i))
		}
	}
	seconds, passes := b.schedulerWork()
	timing.scheduler = time.Duration((seconds - secondsBefore) / (passes - passesBefore) * float64(time.Second))

	target := b.cluster.Probes[rule].Target()
	for i := range benchSamples {
		timing.why = append(timing.why, b.ask("/whypending "+target, target, "1 Pending", "6000m"))
		size := fmt.Sprintf("%dm", 3500+i)
		timing.whatIf = append(timing.whatIf, b.ask("/whatif "+target+" cpu="+size, target, size))
	}
	return timing
}

// schedulerWork is the time that the scheduler has spent in PreFilter and Filter, and its number of passes.
func (b *bench) schedulerWork() (seconds, passes float64) {
	const metric = "scheduler_framework_extension_point_duration_seconds"
	page := b.cluster.SchedulerMetrics(b)
	seconds = b.total(page, metric+`_sum{extension_point="PreFilter"`) + b.total(page, metric+`_sum{extension_point="Filter"`)
	return seconds, b.total(page, metric+`_count{extension_point="Filter"`)
}

// total adds up the series on a metrics page that start alike.
func (b *bench) total(page, prefix string) (sum float64) {
	for line := range strings.SplitSeq(page, "\n") {
		if strings.HasPrefix(line, prefix) {
			value, err := strconv.ParseFloat(line[strings.LastIndex(line, " ")+1:], 64)
			harness.Must(b, err)
			sum += value
		}
	}
	return sum
}

func (b *bench) fitPass(pod *corev1.Pod) (took time.Duration) {
	harness.Eventually(b, "a fit pass", func() error {
		text, err := b.stopwatch.Get("/fit/" + pod.Namespace + "/" + pod.Name)
		if err == nil {
			took, err = time.ParseDuration(text)
		}
		return err
	})
	return took
}

// ask times a command from Slack's sending it to Slack's having the answer.
func (b *bench) ask(command string, expected ...string) time.Duration {
	b.slack.Await("the bot's socket", func() bool { return b.slack.Sockets() > 0 })
	start := time.Now()
	answer := b.slack.OverSocket().Type(command)
	if !answer.Contains(expected...) {
		b.Fatalf("the answer to %s lacks one of %q:\n%s", command, expected, answer)
	}
	if os.Getenv("E2E_BENCH_ANSWERS") != "" {
		fmt.Fprintf(os.Stderr, "%s\n%s\n\n", command, answer)
	}
	return answer.Posted.Sub(start)
}

// storm asks a question twice a second until every workload has an incident with its cause, and
// Slack has been told.
func (b *bench) storm() {
	s := &b.result.storm
	s.workloads = min(benchStormWorkloads, b.result.nodes)
	diagnosed := func() int {
		page, err := b.bot.Get("/metrics")
		harness.Must(b, err)
		return int(b.total(page, `whypending_stuck_workloads{cause="InsufficientResource"`))
	}
	harness.Eventually(b, "the probes' incidents to close", func() error {
		if open := diagnosed(); open > 0 {
			return fmt.Errorf("%d are open", open)
		}
		return nil
	})
	app, since := b.cluster.Storm(b, s.workloads, benchStormReplicas)
	due := since.Add(benchGrace)
	b.progress("the storm has begun")

	for s.diagnosed == 0 || s.announced == 0 {
		if time.Since(due) > harness.Patience {
			b.Fatalf("%d of %d workloads were diagnosed; Slack holds:\n%s", diagnosed(), s.workloads, b.slack.Transcript())
		}
		time.Sleep(500 * time.Millisecond)
		if s.diagnosed == 0 && diagnosed() >= s.workloads {
			s.diagnosed = time.Since(due)
		}
		// Until the bot has seen the workload, the answer is that it is unknown, which still names it.
		s.answers = append(s.answers, b.ask("/whypending "+app.Target(), "storm-"))
		posts := b.slack.TopLevel(slacktest.Channel)
		if i := slices.IndexFunc(posts, func(m slacktest.Message) bool { return m.Contains("storm-") }); i >= 0 {
			s.announced = posts[i].Posted.Sub(due)
		}
	}
	_, s.botPeak = b.bot.Memory()
	_, s.watcherPeak = b.watcher.Memory()
}
