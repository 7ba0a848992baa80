package layout

import (
	"fmt"
	"strings"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/card"
)

func icon(outlook diagnose.Outlook) string {
	switch outlook {
	case diagnose.Healthy:
		return "🟢 "
	case diagnose.Wait:
		return "🟡 "
	case diagnose.Unsure:
		return "🟠 "
	default:
		return "🔴 "
	}
}

// Heading names a subject, with its cluster if that has a name.
func Heading(cluster, subject string) card.Span {
	if cluster == "" {
		return card.Bold(subject)
	}
	return card.Bold(cluster + " · " + subject)
}

// Report shows a whole report. It has no buttons, so nothing has to listen for clicks.
func Report(cluster string, r *diagnose.Report) Message {
	return New(append(card.Card{summary(cluster, r)}, explanation(Request{}, r)...)...)
}

// summary is the three lines of an alert.
func summary(cluster string, r *diagnose.Report) card.Block {
	first := card.Line{card.Text(icon(r.Outlook)), Heading(cluster, r.Workload.String())}
	if len(r.Changes) > 0 {
		first = append(first, card.Text(" with "), card.Code(strings.Join(r.Changes, " ")))
	}
	first = append(first, card.Text(": "+r.Summary.Impact))
	return card.Paragraph(card.Essential, append([]card.Line{first}, card.Lines(r.Summary.Cause, r.Summary.Action)...)...)
}

// explanation is all of a report but its summary.
func explanation(about Request, r *diagnose.Report) card.Card {
	var blocks card.Card
	for i, s := range r.Sections {
		blocks = append(blocks, section(s, rankAt(i, 2))...)
	}
	for i, f := range r.Fixes {
		blocks = append(blocks, fix(about, i, f)...)
	}
	return append(blocks,
		bullets("Also worth a look", card.Important, r.Advice),
		// What was not checked qualifies all the rest, so it is never left out.
		bullets("Not checked", card.Essential, r.Unchecked),
	)
}

// rankAt makes the first few of a list outlast the others.
func rankAt(position, few int) card.Rank {
	if position < few {
		return card.Important
	}
	return card.Useful
}

func section(s diagnose.Section, rank card.Rank) card.Card {
	prose := card.Paragraph(rank, card.Lines(s.Lines...)...)
	if len(s.Table) == 0 {
		prose.Title = s.Title
		return card.Card{prose}
	}
	if s.Script {
		prose.Rank = card.Important
		return card.Card{{Kind: card.Script, Rank: card.Important, Title: s.Title, Lines: card.Lines(s.Table...)}, prose}
	}
	return card.Card{{Kind: card.Table, Rank: rank, Title: s.Title, Lines: card.Lines(s.Table...)}, prose}
}

// fixesInFull is how many fixes show their commands. The others' are in their what-ifs.
const fixesInFull = 3

func fix(about Request, position int, f diagnose.Fix) card.Card {
	about.Text = strings.Join(f.WhatIf, " ")
	rank := rankAt(position, 1)
	lines := []card.Line{{card.Bold(fmt.Sprintf("Fix %d", position+1)), card.Text(" "), card.Code(about.Text), card.Text(": " + f.Result)}}
	if f.Cost != "" {
		lines = append(lines, card.Line{card.Text("Cost: " + f.Cost)})
	}
	text := card.Paragraph(rank, append(lines, card.Lines(f.Notes...)...)...)
	if position == 0 {
		text.Title = "Fixes, each replayed against this cluster"
	}
	if about.Workload != (diagnose.Workload{}) {
		text.Buttons = []card.Button{about.button("Show what-if", WhatIf)}
	}
	if position >= fixesInFull && len(text.Buttons) > 0 {
		if len(f.Commands) > 0 {
			text.Lines = append(text.Lines, card.Lines("Its what-if has the commands.")...)
		}
		return card.Card{text}
	}
	blocks := card.Card{text, {Kind: card.Script, Rank: rank, Lines: card.Lines(f.Commands...)}}
	// The others' YAML would bury the choice between fixes.
	if position == 0 && f.YAML != "" {
		blocks = append(blocks, card.Block{Kind: card.Script, Rank: card.Extra, Lines: card.Lines("# or, in the manifest:", f.YAML)})
	}
	return blocks
}

func bullets(title string, rank card.Rank, items []string) card.Block {
	block := card.Block{Kind: card.Prose, Rank: rank, Title: title}
	for _, item := range items {
		block.Lines = append(block.Lines, card.Line{card.Text("• " + item)})
	}
	return block
}
