package plugin

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/fatih/color"
	"github.com/mattn/go-colorable"

	"github.com/whypending/whypending/diagnose"
)

// maxDetailed is the most workloads that are explained in full unasked.
const maxDetailed = 3

// layout is how much of an answer to show, and how.
type layout struct {
	style
	details, allNodes bool
}

var outlookColours = map[diagnose.Outlook]color.Attribute{
	diagnose.Healthy: color.FgGreen,
	diagnose.Wait:    color.FgYellow,
	diagnose.Unsure:  color.FgYellow,
	diagnose.Act:     color.FgRed,
}

// page is the only way to the output, so that all text passes through printable.
type page struct {
	layout
	out     *bufio.Writer
	started bool
}

func writeText(w io.Writer, answer *diagnose.Answer, l layout) error {
	if file, ok := w.(*os.File); ok && l.colour {
		w = colorable.NewColorable(file) // For Windows consoles.
	}
	p := &page{layout: l, out: bufio.NewWriter(w)}
	for _, note := range answer.Notes {
		p.prose("", note)
	}
	detailed := l.details || l.allNodes || len(answer.Reports) <= maxDetailed
	for _, r := range answer.Reports {
		p.summary(r)
		if detailed {
			p.explanation(r)
		}
	}
	if !detailed {
		p.gap()
		p.prose("", fmt.Sprintf("%d workloads. Add --details for the arithmetic and fixes of each, or name one, as in %s",
			len(answer.Reports), argumentsFor(answer.Reports[0].Workload)))
	}
	return p.out.Flush()
}

func (p *page) summary(r *diagnose.Report) {
	p.gap()
	p.prose("", fmt.Sprintf("%s (%s): %s", r.Workload, r.Workload.Kind, r.Summary.Impact), color.Bold, outlookColours[r.Outlook])
	p.prose("  ", r.Summary.Cause)
	p.prose("  ", r.Summary.Action, color.Bold)
}

func (p *page) explanation(r *diagnose.Report) {
	for _, section := range r.Sections {
		p.section(section)
	}
	if p.allNodes {
		p.section(diagnose.AllNodes(r))
	}
	if len(r.Fixes) > 0 {
		p.heading("Fixes, each replayed against this cluster")
	}
	for i, fix := range r.Fixes {
		if i > 0 {
			p.gap()
		}
		p.fix(i+1, fix)
	}
	p.list("Advice, not replayed", r.Advice)
	p.list("Not checked", r.Unchecked)
}

func (p *page) section(s diagnose.Section) {
	if len(s.Table)+len(s.Lines) == 0 {
		return
	}
	p.heading(s.Title)
	for _, row := range s.Table {
		p.line("  ", row)
	}
	for _, line := range s.Lines {
		p.prose("  ", line)
	}
}

func (p *page) fix(number int, fix diagnose.Fix) {
	const indent = "     "
	p.prose(fmt.Sprintf("%3d. ", number), strings.Join(fix.WhatIf, " ")+": "+fix.Result, color.Bold)
	if fix.Cost != "" {
		p.prose(indent, "Cost: "+fix.Cost)
	}
	for _, note := range fix.Notes {
		p.prose(indent, note)
	}
	// Commands are never wrapped or prefixed, so that they can be pasted.
	for _, command := range fix.Commands {
		p.line(indent+"  ", command, color.FgCyan)
	}
	if fix.YAML != "" {
		p.prose(indent, "In the manifest:")
		for line := range strings.SplitSeq(strings.TrimRight(fix.YAML, "\n"), "\n") {
			p.line(indent+"  ", line, color.Faint)
		}
	}
}

func (p *page) list(title string, items []string) {
	if len(items) > 0 {
		p.heading(title)
	}
	for _, item := range items {
		p.prose("  - ", item)
	}
}

func (p *page) heading(title string) {
	p.gap()
	p.prose("", title, color.Bold)
}

func (p *page) gap() {
	if p.started {
		fmt.Fprintln(p.out)
	}
}

// prose wraps text at spaces, under a hanging indent. Empty text prints nothing.
func (p *page) prose(lead, text string, attributes ...color.Attribute) {
	if text == "" {
		return
	}
	hanging := strings.Repeat(" ", len(lead))
	if hanging == lead {
		hanging += "  "
	}
	line := ""
	for i, word := range strings.Split(printable(text), " ") {
		switch {
		case i == 0:
			line = word
		case p.width > 0 && len(lead)+utf8.RuneCountInString(line+" "+word) > p.width:
			p.line(lead, line, attributes...)
			lead, line = hanging, word
		default:
			line += " " + word
		}
	}
	p.line(lead, line, attributes...)
}

func (p *page) line(lead, text string, attributes ...color.Attribute) {
	p.started = true
	fmt.Fprintln(p.out, lead+p.paint(printable(text), attributes...))
}
