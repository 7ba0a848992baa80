package incident

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/layout"
)

// page renders a thread's messages from one look at the cluster.
type page struct {
	causeKey string
	// message gives what a posting step posts.
	message func(step) chat.Message
}

func (v view) causeKey() string {
	if len(v.members) == 0 {
		return ""
	}
	return v.members[0].Finding.CauseKey
}

func (c *courier) draw(ctx context.Context, v view) (page, error) {
	p, err := c.drawPlain(ctx, v)
	if v.Diverted == "" || err != nil {
		return p, err
	}
	return page{p.causeKey, func(s step) chat.Message {
		if s != postAlert {
			return p.message(s)
		}
		return p.message(s).WithNotes("Meant for " + v.Diverted + ", where the bot can't post.")
	}}, nil
}

func (c *courier) drawPlain(ctx context.Context, v view) (page, error) {
	if v.digest() {
		return c.drawDigest(v), nil
	}
	in := v.members[0]
	if !in.open() {
		return page{message: func(step) chat.Message {
			return layout.Resolved(layout.Resolution{
				Cluster: c.Config.Cluster.Name, Workload: in.Workload, Ending: in.Ending,
				Took: in.HealthySince.Sub(in.Since), Cause: in.blocker().Summary.Cause,
			})
		}}, nil
	}
	report := c.analyse(ctx, c.Snapshot(), in.Workload, c.Now(), true)
	if report.Cause == "" || report.Cause == diagnose.Unexplained && in.Finding.Cause != diagnose.Unexplained {
		return page{}, errRecovered
	}
	subject := layout.Incident{
		Cluster: c.Config.Cluster.Name, Report: report, Owner: in.Owner,
		Links: linksOf(c.Config, in.Workload, report.Cause), Snoozed: v.Snooze.active(c.Now()),
	}
	return page{cmp.Or(report.CauseKey, string(report.Cause)), func(s step) chat.Message { return layouts[s](subject) }}, nil
}

var layouts = map[step]func(layout.Incident) chat.Message{
	postAlert: layout.Alert, postDetails: layout.Details, postCause: layout.CauseChanged, postRelapse: layout.Relapsed, postNudge: layout.Reminder,
}

func (c *courier) drawDigest(v view) page {
	// Worst first: those with the most replicas missing.
	members := slices.SortedStableFunc(slices.Values(v.members), func(a, b incident) int {
		return cmp.Or(cmp.Compare(min(a.Placed, 1), min(b.Placed, 1)), cmp.Compare(b.Wanted-b.Placed, a.Wanted-a.Placed))
	})
	group := layout.Group{Cluster: c.Config.Cluster.Name, ID: v.ID, Snoozed: v.Snooze.active(c.Now())}
	var ended time.Time
	for _, m := range members {
		group.Members = append(group.Members, layout.Member{
			Workload: m.Workload, Impact: m.Finding.Summary.Impact, Cause: m.Finding.Summary.Cause, Owner: m.Owner, Ending: m.Ending,
		})
		ended = later(ended, m.HealthySince)
	}
	group.Took = ended.Sub(v.members[0].Since)
	if v.open() {
		members = slices.DeleteFunc(members, func(m incident) bool { return !m.open() })
	} else {
		for i, m := range members {
			members[i].Finding = m.blocker()
		}
	}
	group.Links = sharedLinks(c.Config, members)
	group.Cause, group.Action = commonGround(members)
	group.Outlook = worstOutlook(members)
	return page{message: func(s step) chat.Message {
		if s == postAlert {
			return layout.Digest(group)
		}
		return layout.DigestReminder(group)
	}}
}

func worstOutlook(members []incident) diagnose.Outlook {
	worst := diagnose.Wait
	for _, m := range members {
		switch m.Finding.Outlook {
		case diagnose.Wait, diagnose.Healthy:
		case diagnose.Unsure:
			worst = diagnose.Unsure
		default:
			return diagnose.Act
		}
	}
	return worst
}

// commonGround says only what holds for every member.
func commonGround(members []incident) (cause, action string) {
	first := members[0].Finding
	all := func(same func(finding) bool) bool {
		return !slices.ContainsFunc(members, func(m incident) bool { return !same(m.Finding) })
	}
	if all(func(f finding) bool { return f.CauseKey == first.CauseKey }) {
		cause = first.Summary.Shared
	}
	switch {
	case all(func(f finding) bool { return f.Outlook == diagnose.Act }):
		action = `Won't clear by itself. Press "Explain each" for the fixes`
	case all(func(f finding) bool { return f.Summary.Action == first.Summary.Action }):
		action = first.Summary.Action
	}
	return cause, action
}
