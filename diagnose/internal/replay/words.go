package replay

import (
	"fmt"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/words"
)

// Everyone reads like "all 6 run" or "it runs", for a verb that takes an s.
func Everyone(replicas int, verb string) string {
	switch replicas {
	case 1:
		return "it " + verb + "s"
	case 2:
		return "both " + verb
	default:
		return fmt.Sprintf("all %d %s", replicas, verb)
	}
}

// Spare reads like "with room for 2 more".
func Spare(headroom int) string {
	switch headroom {
	case 0:
		return "with no room for another"
	case MostHeadroom:
		return fmt.Sprintf("with room for at least %d more", headroom)
	default:
		return fmt.Sprintf("with room for %d more", headroom)
	}
}

// Names lists the first few pods as namespace/name.
func Names(pods []*cluster.Pod) string {
	keys := make([]string, len(pods))
	for i, p := range pods {
		keys[i] = p.Key
	}
	return words.List(keys, 3)
}

// HasHeadroom reports whether room for further replicas means anything for the outcome.
func (o *Outcome) HasHeadroom() bool {
	kind := o.Subject.Kind
	return kind != "DaemonSet" && (kind != "Pod" || len(o.Subject.Pods) == 0) && len(o.Layout.Unplaced) == 0
}

// Result says how an outcome that Runs ends, as in "all 6 run, with room for 2 more".
func (o *Outcome) Result() string {
	if competition := o.Competition(); competition != "" {
		return o.Ending() + ", but " + competition
	}
	return o.Ending()
}

// Ending is Result without the pods that compete for the room.
func (o *Outcome) Ending() string {
	result := Everyone(o.Layout.Desired, "run")
	switch {
	case o.Scales() && o.Prediction().Additions() != "":
		return result + " once the autoscaler adds " + o.Prediction().Additions()
	case o.Scales():
		return result + " once the new nodes have joined"
	case o.Surge != nil:
		return result + " once the autoscaler adds " + o.Surge.Additions() + " for the rollout"
	case len(o.Victims) > 0:
		return result + " by evicting " + words.Count(len(o.Victims), "other pod")
	case o.HasHeadroom():
		return result + ", " + Spare(o.Headroom())
	default:
		return result
	}
}
