package layout

import (
	"slices"
	"strconv"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/card"
)

// ListRows is the most workloads that a List shows.
const ListRows = 15

// Answer shows a report in reply to a request, whose Cluster must be set. The request's Workload
// must be the report's, or empty if the report is about a pod that doesn't exist.
func Answer(request Request, r *diagnose.Report) Message {
	blocks := card.Card{summary(request.Cluster, r)}
	buttons := []card.Button{request.button("All nodes", AllNodes)}
	switch request.Action {
	case Recheck:
		buttons = []card.Button{request.button("Explain", Explain)}
	case AllNodes:
		blocks, buttons = append(blocks, section(diagnose.AllNodes(r), card.Important)...), nil
	default:
		blocks = append(blocks, explanation(request, r)...)
	}
	if request.Workload != (diagnose.Workload{}) {
		buttons = append(buttons, request.button("What if…", OpenForm))
	}
	return New(append(blocks, request.closing(buttons...)...)...)
}

// List shows workloads, or clusters, each with a button that asks the request about it alone.
// total counts those that members leaves out, too.
func List(request Request, title string, members []Member, total int) Message {
	return New(append(listing(request, title, members, total), request.closing()...)...)
}

// Choices is a List that asks which was meant. Being no answer, it can't be shared.
func Choices(request Request, title string, members []Member, total int) Message {
	return New(listing(request, title, members, total)...)
}

func listing(request Request, title string, members []Member, total int) card.Card {
	members = members[:min(len(members), ListRows)]
	shared := sharedCause(members)
	blocks := card.Card{card.Paragraph(card.Essential, card.Lines(title)...), labelledNote("For each one shown: ", shared)}
	for _, m := range members {
		if shared != "" {
			m.Cause = ""
		}
		blocks = append(blocks, m.row(request))
	}
	if total > len(members) {
		blocks = append(blocks, card.Note(card.Line{
			card.Text("… and " + strconv.Itoa(total-len(members)) + " more. Narrow it down with "), card.Code("-n NAMESPACE"), card.Text(" or a name."),
		}))
	}
	return blocks
}

// sharedCause is the cause that every row would repeat, if there is one.
func sharedCause(members []Member) string {
	if len(members) < 2 || slices.ContainsFunc(members, func(m Member) bool { return m.Cause != members[0].Cause }) {
		return ""
	}
	return members[0].Cause
}

func (m Member) row(request Request) card.Block {
	first := card.Line{card.Bold(m.Cluster)}
	if m.Workload != (diagnose.Workload{}) {
		first = card.Line{Heading(m.Cluster, m.Workload.String()), card.Text(" (" + m.Workload.Kind + ")")}
	}
	if m.Impact != "" {
		first = append(first, card.Text(": "+m.Impact))
	}
	row := card.Paragraph(card.Useful, append([]card.Line{first}, card.Lines(m.Cause)...)...)
	one := Request{Text: request.Text, Cluster: m.Cluster, Workload: m.Workload}
	row.Buttons = []card.Button{one.button("Explain", Explain)}
	if request.Action == WhatIf {
		row.Buttons = []card.Button{one.button("Show what-if", WhatIf)}
	}
	return row
}

// closing ends an answer: a private one offers to be shared, and a shared one says by whom.
func (r Request) closing(buttons ...card.Button) card.Card {
	if r.Share {
		return card.Card{card.Note(card.Line{card.Text("Shared by "), mention(r.Asker.User)}), card.Row(buttons...)}
	}
	return card.Card{card.Row(append(buttons, r.shareButton())...)}
}

var examples = [][2]string{
	{"/whypending", "what is stuck, worst first"},
	{"/whypending batch/report-gen", "why one workload waits, and what fixes it"},
	{"/whypending deploy/api -n shop --cluster prod", "the same, named in full"},
	{"/whypending api --avoid add-nodes,tolerate", "only fixes of other kinds"},
	{"/whatif cpu=1200m", "try a change on the only stuck workload"},
	{"/whatif shop/api memory=2Gi maxUnavailable=2", "several changes at once, rollout included"},
	{"/whatif drain=node-a", "what would be left Pending without that node"},
}

var changeWords = []string{
	"cpu=1200m", "memory=2Gi", "nvidia.com/gpu=1", "container=NAME", "replicas=8",
	"maxUnavailable=2", "maxSurge=0", "strategy=Recreate", "tolerate=KEY[=VALUE][:EFFECT]",
	"selector=KEY=VALUE", "selector=-KEY", "drop=podAffinity|podAntiAffinity|nodeAffinity|spread|hostPort",
	"nodeTaintsPolicy=Honor", "minDomains=N", "maxSkew=N", "priority=CLASS", "move=NAMESPACE/POD",
	"uncordon=NODE", "label=NODE:KEY=VALUE", "drain=NODE", "drain=KEY=VALUE", "add-nodes=GROUP:N", "max-size=GROUP:N",
}

// Help shows the commands by example.
func Help() Message {
	usage := card.Block{Kind: card.Prose, Title: "Why is it Pending, and what would fix it?"}
	for _, example := range examples {
		usage.Lines = append(usage.Lines, card.Line{card.Code(example[0]), card.Text("  " + example[1])})
	}
	var words card.Line
	for _, word := range changeWords {
		words = append(words, card.Code(word), card.Text("  "))
	}
	return New(
		usage,
		card.Block{Kind: card.Prose, Title: "Changes that /whatif takes", Lines: []card.Line{words[:len(words)-1]}},
		card.Note(card.Lines("Nothing here changes the cluster. Only you see an answer until you share it.")...),
	)
}
