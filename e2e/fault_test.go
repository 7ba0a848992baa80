//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/whypending/whypending/e2e/harness"
	"github.com/whypending/whypending/internal/slacktest"
)

// faultRun kills processes while workloads get stuck and recover, and Slack misbehaves.
type faultRun struct {
	*alertRig
	t       *testing.T
	random  *rand.Rand
	watcher *harness.Service
	bots    []*harness.Service
	// midPost offers the chance to kill a bot while Slack holds its post.
	midPost chan chan struct{}

	kills            map[string]int
	stuck, recovered []string
}

// TestFaults makes E2E_FAULT_KILLS SIGKILLs, chosen by E2E_FAULT_SEED.
func TestFaults(t *testing.T) {
	kills, seed := harness.Setting(t, "E2E_FAULT_KILLS", 8), uint64(harness.Setting(t, "E2E_FAULT_SEED", 1))
	f := &faultRun{
		alertRig: newAlertRig(t, harness.Options{}, 3, harness.Env{"WHYPENDING_ALERTS_SWEEP": "10s"}),
		t:        t, random: rand.New(rand.NewPCG(seed, 1)), midPost: make(chan chan struct{}), kills: map[string]int{},
	}
	f.addPool(t, "general")
	f.watcher, f.bots = f.start(t, "watcher"), []*harness.Service{f.start(t, "bot"), f.start(t, "bot")}
	injected := f.disturbSlack(rand.New(rand.NewPCG(seed, 2)))

	for round := range kills {
		f.changeWorkloads(round)
		f.kill(round)
	}
	f.slack.FailWith(nil)
	harness.Within(t, 2*harness.Patience, "Slack to match the cluster", f.settled)
	// Whatever a killed bot left undone is taken up within a lease and a sweep.
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(time.Second) {
		harness.Must(t, f.settled())
	}
	t.Logf("seed %d: SIGKILLs %v; Slack's faults by status %v; %d stuck and %d recovered workloads in %d top-level messages",
		seed, f.kills, injected, len(f.stuck), len(f.recovered), len(f.slack.TopLevel(slacktest.Channel)))
}

// disturbSlack returns counts that may be read once the faults have been switched off.
func (f *faultRun) disturbSlack(random *rand.Rand) map[int]int {
	injected := map[int]int{}
	faults := []slacktest.Fault{slacktest.RateLimited, slacktest.Unavailable, slacktest.FailAfterSuccess}
	f.slack.FailWith(func(method string) slacktest.Fault {
		if method == "chat.postMessage" {
			killed := make(chan struct{})
			select {
			case f.midPost <- killed:
				<-killed
				return slacktest.Fault{}
			default:
			}
		}
		if roll := random.IntN(10); roll < len(faults) {
			injected[faults[roll].Status]++
			return faults[roll]
		}
		return slacktest.Fault{}
	})
	return injected
}

// changeWorkloads gives each workload a cause of its own, so that it has an alert of its own.
func (f *faultRun) changeWorkloads(round int) {
	name := fmt.Sprintf("w%03d", round)
	f.deploy(f.t, name, 1+f.random.Int32N(3), name)
	f.stuck = append(f.stuck, name)
	pick, ending := f.random.IntN(len(f.stuck)), f.random.IntN(4)
	if name = f.stuck[pick]; ending > 1 || round < 2 {
		return
	}
	if ending == 0 {
		f.addPool(f.t, name)
	} else {
		f.undeploy(f.t, name)
	}
	f.stuck, f.recovered = slices.Delete(f.stuck, pick, pick+1), append(f.recovered, name)
}

func (f *faultRun) kill(round int) {
	bot, server := f.bots[f.random.IntN(2)].Process, f.nats.Servers[f.random.IntN(3)]
	up, down := time.Duration(1000+f.random.IntN(3000))*time.Millisecond, time.Duration(f.random.IntN(2000))*time.Millisecond
	kind := []string{"watcher", "nats", "bot", "nats", "bot in mid-post"}[round%5]
	victim := map[string]*harness.Process{"watcher": f.watcher.Process, "nats": server, "bot": bot}[kind]
	if victim != nil {
		time.Sleep(up)
	} else {
		victim, kind = f.killPoster()
	}
	if !victim.Running() && kind != "bot in mid-post" {
		f.t.Fatalf("a %s ended by itself:\n%s", kind, victim.Log())
	}
	victim.Kill()
	f.kills[kind]++
	time.Sleep(down)
	victim.Start()
}

// killPoster kills the leader at the worst moment: Slack has its post, and it will never know.
func (f *faultRun) killPoster() (*harness.Process, string) {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); {
		leader := slices.IndexFunc(f.bots, func(bot *harness.Service) bool { return alertMetric(bot, "whypending_leader") == 1 })
		if leader < 0 {
			time.Sleep(200 * time.Millisecond)
			continue
		}
		select {
		case killed := <-f.midPost:
			f.bots[leader].Kill()
			close(killed)
			return f.bots[leader].Process, "bot in mid-post"
		case <-time.After(time.Second):
		}
	}
	return f.bots[0].Process, "bot"
}

// settled returns nil when each stuck workload has one alert with one explanation, and each
// recovered one has a resolved alert or was never announced.
func (f *faultRun) settled() error {
	problems := map[string]error{}
	for _, name := range slices.Concat(f.stuck, f.recovered) {
		alerts, stuck := f.about("default/"+name), slices.Contains(f.stuck, name)
		switch {
		case len(alerts) > 1:
			f.t.Fatalf("%s was announced %d times:\n%s", name, len(alerts), f.slack.Transcript())
		case len(alerts) == 0 && stuck:
			problems[name] = fmt.Errorf("%s is not announced", name)
		case len(alerts) == 0:
		case alerts[0].Contains("Resolved") == stuck:
			problems[name] = fmt.Errorf("%s (stuck: %v) shows %s", name, stuck, alerts[0])
		case !alerts[0].Contains("workloads"):
			explanations := slices.DeleteFunc(f.slack.Replies(alerts[0]), func(m slacktest.Message) bool { return !m.Contains(" is waiting") })
			if n := len(explanations); n > 1 || n == 0 && stuck {
				problems[name] = fmt.Errorf("%s has %d explanations", name, n)
			}
		}
	}
	return errors.Join(slices.Collect(maps.Values(problems))...)
}
