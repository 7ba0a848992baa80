package explain

import (
	"fmt"
	"time"

	"github.com/whypending/whypending/diagnose/internal/words"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// Impact is an alert's first line, such as "5 of 6 running, 1 Pending for 12m".
func Impact(subject *workload.Subject, now time.Time) string {
	c := subject.Census()
	impact := fmt.Sprintf("%d of %d running", c.Running, subject.Desired)
	if pending := c.Unbound + c.Gated + c.Starting; pending > 0 {
		impact += fmt.Sprintf(", %d Pending", pending)
		if c.Outdated > 0 {
			impact += " in a rollout"
		}
		impact += age(now, c.PendingSince)
	}
	if r := subject.Rejection; r != nil {
		impact += fmt.Sprintf(", %d not created", r.Missing) + age(now, r.Since)
	}
	return impact
}

// age is empty when the time is unknown or too short to matter.
func age(now, since time.Time) string {
	if since.IsZero() || now.Sub(since) < time.Second {
		return ""
	}
	return " for " + words.Duration(now.Sub(since))
}
