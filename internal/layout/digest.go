package layout

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/card"
)

// digestRows is how many workloads a digest names: it should fit a phone's screen.
const digestRows = 10

// Group is several workloads that share one top-level message.
type Group struct {
	Cluster string
	// ID comes back as Request.Digest when one of the digest's buttons is pressed.
	ID string
	// Cause is the members' Summary.Shared. It is empty when their causes differ.
	Cause string
	// Action, if set, says whether to wait or act.
	Action string
	// Outlook is the worst among the members that are stuck. Empty counts as Act.
	Outlook diagnose.Outlook
	// Members come worst first.
	Members []Member
	// Took is how long the group was stuck. It is shown once every member has ended.
	Took    time.Duration
	Links   []Link
	Snoozed Snoozed
}

// Member is a workload in a digest or a list.
type Member struct {
	// Cluster is needed only in a list.
	Cluster  string            `json:"cluster,omitempty"`
	Workload diagnose.Workload `json:"workload"`
	// Impact and Cause are those of the workload's Summary.
	Impact string `json:"impact,omitempty"`
	Cause  string `json:"cause,omitempty"`
	Owner  string `json:"owner,omitempty"`
	// Ending is empty while the workload is stuck.
	Ending Ending `json:"ending,omitempty"`
}

// Digest is a group's top-level message. Once every member has ended, it says how.
func Digest(g Group) Message {
	stuck := g.stuck()
	if len(stuck) == 0 {
		return g.resolved()
	}
	first := card.Line{card.Text(icon(g.Outlook)), Heading(g.Cluster, g.count(len(stuck))+" stuck")}
	if g.Cause != "" && len(stuck) > 1 {
		first = append(first, card.Text(" for one reason"))
	}
	rows := card.Paragraph(card.Important)
	for _, m := range stuck[:min(len(stuck), digestRows)] {
		row := card.Line{card.Text("• "), card.Bold(m.Workload.String()), card.Text(": " + m.Impact)}
		if g.Cause == "" && m.Cause != "" {
			row = append(row, card.Text(" — "+m.Cause))
		}
		rows.Lines = append(rows.Lines, row)
	}
	rows.Omitted = len(stuck) - len(rows.Lines)
	about := g.about()
	return New(
		card.Paragraph(card.Essential, append([]card.Line{first}, card.Lines(g.Cause, g.Action)...)...),
		rows,
		card.Note(contacts(owners(stuck), g.Links)...),
		g.Snoozed.note(),
		card.Row(about.button("Re-check", Recheck), about.button("Explain each", Explain), g.Snoozed.button(about)),
	)
}

// DigestReminder is the reply about a group that stays stuck.
func DigestReminder(g Group) Message {
	stuck := g.stuck()
	first := card.Line{card.Text("⏰ "), card.Bold("Still stuck"), card.Text(" · " + g.count(len(stuck)))}
	return New(
		card.Paragraph(card.Essential, append([]card.Line{first}, card.Lines(g.Cause, g.Action)...)...),
		card.Note(contacts(owners(stuck), nil)...),
		card.Row(g.Snoozed.button(g.about())),
	)
}

func (g Group) about() Request { return Request{Cluster: g.Cluster, Digest: g.ID} }

func (g Group) stuck() []Member {
	var stuck []Member
	for _, m := range g.Members {
		if m.Ending == "" {
			stuck = append(stuck, m)
		}
	}
	return stuck
}

func (g Group) count(stuck int) string {
	if stuck < len(g.Members) {
		return fmt.Sprintf("%d of %s", stuck, workloads(len(g.Members)))
	}
	return workloads(stuck)
}

func (g Group) resolved() Message {
	var endings []Ending
	names := map[Ending][]string{}
	for _, m := range g.Members {
		if names[m.Ending] == nil {
			endings = append(endings, m.Ending)
		}
		names[m.Ending] = append(names[m.Ending], m.Workload.String())
	}
	outcomes := card.Note()
	for _, ending := range endings {
		line := fmt.Sprintf("%s: %s", ending, strings.Join(names[ending][:min(len(names[ending]), digestRows)], ", "))
		if more := len(names[ending]) - digestRows; more > 0 {
			line += fmt.Sprintf(" and %d more", more)
		}
		outcomes.Lines = append(outcomes.Lines, card.Lines(strings.ToUpper(line[:1])+line[1:])...)
	}
	mark, words := g.verdict()
	first := card.Line{card.Text(mark), Heading(g.Cluster, workloads(len(g.Members))), card.Text(": " + words + " after " + duration.HumanDuration(g.Took))}
	return New(card.Paragraph(card.Essential, first), formerCause(g.Cause), outcomes)
}

// verdict has the mark of the worst ending, and counts the members when they ended differently.
func (g Group) verdict() (mark, words string) {
	counts := map[string]int{}
	for _, m := range g.Members {
		_, word := m.Ending.verdict()
		counts[word]++
	}
	var parts []string
	for _, ending := range []Ending{JobFailed, Muted, Scheduled} {
		own, word := ending.verdict()
		if counts[word] == len(g.Members) {
			return own, word
		}
		if counts[word] > 0 {
			mark, parts = cmp.Or(mark, own), append(parts, fmt.Sprint(counts[word], " ", strings.ToLower(word)))
		}
	}
	return mark, strings.Join(parts, ", ")
}

func owners(members []Member) []string {
	all := make([]string, len(members))
	for i, m := range members {
		all[i] = m.Owner
	}
	return all
}

func workloads(n int) string {
	if n == 1 {
		return "1 workload"
	}
	return fmt.Sprintf("%d workloads", n)
}
