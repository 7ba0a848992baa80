package whatif

import (
	"fmt"

	"github.com/whypending/whypending/diagnose/internal/fit"
	"github.com/whypending/whypending/diagnose/internal/fix"
	"github.com/whypending/whypending/diagnose/internal/replay"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/scaleup"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// impact is the first line: how many replicas get a node, set against today.
func (c *comparison) impact(headroom int) string {
	o, impact := c.outcome, c.fitting()
	switch {
	case c.Replicas.Desired == 0:
		return "no replica is wanted"
	case c.Cause == report.CreateRejected:
		return impact + ", but not all would be admitted"
	case !o.Placed() && len(o.Outrun()) > 0:
		return impact + ", but other Pending pods come first"
	case !o.Placed():
		return impact
	case c.Rollout == report.Stalls && o.Rollout.Recreate:
		return impact + ", but its pods can't be edited"
	case c.Rollout == report.Stalls && c.RolloutUncertain:
		return impact + ", but the rollout may stall"
	case c.Rollout == report.Stalls:
		return impact + ", but the rollout stalls"
	case headroom >= 0:
		return impact + ", " + replay.Spare(headroom)
	default:
		return impact
	}
}

func (c *comparison) fitting() string {
	o, fit, desired := c.outcome, c.Replicas.Fit, c.Replicas.Desired
	text := replay.Everyone(desired, "fit")
	switch {
	case fit == desired:
	case o.Short == 0 && o.Scales():
		text += " with new nodes"
	case o.Short == 0:
		text += " by preemption"
	case desired == 1:
		text = "it doesn't fit"
	default:
		text = fmt.Sprintf("%d of %d fit", fit, desired)
	}
	switch was := c.was; {
	case was == nil:
		return text
	case was.Fit == fit && was.Desired == desired && (fit == desired || o.Short > 0):
		return text + " (as today)"
	case was.Desired == 1 && desired == 1 && was.Fit == 1:
		return text + " (today it fits)"
	case was.Desired == 1 && desired == 1:
		return text + " (today it doesn't)"
	default:
		return fmt.Sprintf("%s (today %d of %d)", text, was.Fit, was.Desired)
	}
}

// placement is the second line of an answer in which everything fits.
func (c *comparison) placement(headroom int) string {
	if c.Replicas.Desired == 0 {
		return "Its pods would be removed"
	}
	if o := c.outcome; len(o.Outrun()) > 0 {
		return scaleup.TakesFirst(o.Outrun())
	}
	line := "Placed " + where(c.outcome.Layout)
	if headroom == 0 {
		return line + "; " + c.nextBlocker()
	}
	return line
}

// nextBlocker says what would stop one more replica.
func (c *comparison) nextBlocker() string {
	o := c.outcome
	if o.Admission.Spare == 0 {
		return "one more would be refused (" + o.Admission.Why() + ")"
	}
	trial := o.Layout.Trial
	defer trial.Use(trial.Pod())
	trial.Use(o.Subject.Replica(o.Layout.Desired))
	node, lead := fit.Lead(trial.Verdicts())
	if lead.Code == "" {
		return "one more would not fit"
	}
	return fmt.Sprintf("one more would not fit (%s: %s)", trial.Nodes()[node].Name, words.Blocker(lead))
}

func (c *comparison) success() (report.Outlook, string) {
	o := c.outcome
	verdict := "Works"
	switch {
	case o.Scales():
		return report.Wait, sentences("Works: "+o.Ending(), fix.Disruption(c.applied, o))
	case len(o.Evicted()) > 0:
		return report.Unsure, "Works, but only by evicting " + replay.Names(o.Evicted())
	case o.Surge != nil:
		return report.Wait, "Works: " + o.Ending()
	case o.Rollout.Unknown && o.Subject.Changed && len(o.Subject.Pods) > 0:
		return report.Unsure, "There is room; rollout not checked, as we don't know its controller"
	case c.Rollout == report.Completes && o.Rollout.Available > 0:
		verdict = "Works: the rollout completes"
	default:
		verdict += ": " + replay.Everyone(c.Replicas.Desired, "run")
	}
	if c.Replicas.Desired == 0 {
		verdict = "Nothing would run"
	}
	return report.Healthy, sentences(verdict, fix.Disruption(c.applied, o))
}

func (c *comparison) failure() string {
	o := c.outcome
	pending := fmt.Sprintf("%d would be Pending", o.Short)
	if o.Layout.Desired == 1 {
		pending = "It would be Pending"
	}
	switch {
	case o.Admission.Admitted < o.Layout.Desired:
		return "Won't work as it is"
	case o.Short > 0 && c.prediction != nil:
		return sentences(pending, c.prediction.Sentence())
	case o.Short > 0:
		return pending
	case len(o.Rollout.Delete) > 0 || o.Rollout.Recreate:
		return "Not enough by itself"
	default:
		return "Don't apply it as it is"
	}
}
