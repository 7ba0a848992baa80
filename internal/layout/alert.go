package layout

import (
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/card"
)

// Incident is a stuck workload, as its alert and thread show it.
type Incident struct {
	Cluster string
	Report  *diagnose.Report
	// Owner is mentioned if it is a user's or a user group's ID (U…, W…, S…), and else only named.
	Owner   string
	Links   []Link
	Snoozed Snoozed
}

// Link leads to a dashboard or a runbook. Only http and https URLs become links.
type Link struct{ Label, URL string }

// Snoozed says who silenced a thread, by user ID, and until when. The zero value is not snoozed.
type Snoozed struct {
	By    string
	Until time.Time
}

// Alert is an incident's top-level message: impact, cause, and whether to wait or act.
func Alert(in Incident) Message {
	about := in.about()
	return New(
		summary(in.Cluster, in.Report),
		card.Note(contacts([]string{in.Owner}, in.Links)...),
		in.Snoozed.note(),
		card.Row(
			about.button("Re-check", Recheck),
			about.button("What if…", OpenForm),
			about.button("All nodes", AllNodes),
			in.Snoozed.button(about),
		),
	)
}

// Details is the first reply in an alert's thread: the arithmetic and the fixes.
func Details(in Incident) Message {
	return in.explained(card.Line{card.Text("Why "), card.Bold(in.Report.Workload.String()), card.Text(" is waiting")})
}

// CauseChanged is the reply that explains a new cause.
func CauseChanged(in Incident) Message {
	return in.explained(in.news("🔄 ", "The cause changed")...)
}

// Relapsed is the reply that reopens a resolved alert's thread.
func Relapsed(in Incident) Message {
	return in.explained(in.news("🔁 ", "Stuck again")...)
}

// Reminder is the reply about a workload that stays stuck.
func Reminder(in Incident) Message {
	return New(
		card.Paragraph(card.Essential, in.news("⏰ ", "Still stuck")...),
		card.Note(contacts([]string{in.Owner}, nil)...),
		card.Row(in.Snoozed.button(in.about())),
	)
}

func (in Incident) about() Request { return Request{Cluster: in.Cluster, Workload: in.Report.Workload} }

func (in Incident) news(icon, title string) []card.Line {
	s := in.Report.Summary
	first := card.Line{card.Text(icon), card.Bold(title), card.Text(" · " + in.Report.Workload.String() + ": " + s.Impact)}
	return append([]card.Line{first}, card.Lines(s.Cause, s.Action)...)
}

func (in Incident) explained(lead ...card.Line) Message {
	blocks := card.Card{card.Paragraph(card.Essential, lead...)}
	return New(append(blocks, explanation(in.about(), in.Report)...)...)
}

// Ending says why an incident is over. Its values are stored.
type Ending string

// The endings.
const (
	Scheduled  Ending = "scheduled"
	ScaledAway Ending = "scaled away"
	Deleted    Ending = "deleted"
	// JobFailed and Muted end an incident without resolving it.
	JobFailed Ending = "failed"
	Muted     Ending = "alerts were turned off by annotation (the pods may still be Pending)"
)

// verdict is the mark and the word that head an ended incident.
func (e Ending) verdict() (mark, word string) {
	switch e {
	case JobFailed:
		return "❌ ", "Failed"
	case Muted:
		return "🔕 ", "Muted"
	default:
		return "✅ ", "Resolved"
	}
}

func (e Ending) sentence() string {
	switch e {
	case Scheduled:
		return "the pods were scheduled"
	case ScaledAway:
		return "the waiting pods were scaled away"
	case Deleted:
		return "the workload was deleted"
	case JobFailed:
		return "the Job failed and its waiting pods never ran"
	default:
		return string(e)
	}
}

// Resolution is the end of an incident.
type Resolution struct {
	Cluster  string
	Workload diagnose.Workload
	Ending   Ending
	// Took is how long the workload was stuck.
	Took time.Duration
	// Cause is the last Summary.Cause that the alert showed.
	Cause string
}

// Resolved replaces an alert when its incident ends.
func Resolved(r Resolution) Message {
	mark, word := r.Ending.verdict()
	outcome := ": " + word + " after " + duration.HumanDuration(r.Took) + ", " + r.Ending.sentence()
	return New(
		card.Paragraph(card.Essential, card.Line{card.Text(mark), Heading(r.Cluster, r.Workload.String()), card.Text(outcome)}),
		formerCause(r.Cause),
	)
}

func formerCause(cause string) card.Block { return labelledNote("Was: ", cause) }

func labelledNote(label, text string) card.Block {
	if text == "" {
		return card.Note()
	}
	return card.Note(card.Line{card.Text(label + text)})
}

func (s Snoozed) note() card.Block {
	if s.Until.IsZero() {
		return card.Note()
	}
	until := card.Span{
		Style:  card.StyleTime,
		Text:   s.Until.UTC().Format("Jan 2 15:04 MST"),
		Target: strconv.FormatInt(s.Until.Unix(), 10),
	}
	return card.Note(card.Line{card.Text("💤 Snoozed by "), mention(s.By), card.Text(" until "), until})
}

func (s Snoozed) button(about Request) card.Button {
	if s.Until.IsZero() {
		return about.button("Snooze", Snooze)
	}
	return about.button("Unsnooze", Wake)
}

// mention takes an ID bare or as Slack writes it: U1, @U1, <@U1>, <!subteam^S1|team>.
func mention(who string) card.Span {
	id, _, _ := strings.Cut(strings.Trim(who, "<@> "), "|")
	id = strings.TrimPrefix(id, "!subteam^")
	return card.Span{Style: card.StyleMention, Text: strings.TrimLeft(id, "!"), Target: id}
}

// contacts is a line of owners and a line of links, where there are any.
func contacts(owners []string, links []Link) []card.Line {
	var people, places card.Line
	seen := map[string]bool{"": true}
	for _, owner := range owners {
		if !seen[owner] {
			seen[owner] = true
			people = append(people, card.Text(" "), mention(owner))
		}
	}
	for _, link := range links {
		places = append(places, card.Text(" · "), card.Span{Style: card.StyleLink, Text: link.Label, Target: link.URL})
	}
	var lines []card.Line
	if len(people) > 0 {
		lines = append(lines, append(card.Line{card.Text("Owner:")}, people...))
	}
	if len(places) > 0 {
		lines = append(lines, places[1:])
	}
	return lines
}
