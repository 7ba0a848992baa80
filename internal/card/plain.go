package card

import "strings"

// String renders the card for a terminal.
func (c Card) String() string {
	var lines []string
	for i, b := range c {
		if i > 0 && (b.Title != "" || b.Kind == Prose && len(b.Buttons) > 0) {
			lines = append(lines, "")
		}
		lines = append(lines, b.plain()...)
	}
	return strings.Join(lines, "\n")
}

func (b Block) plain() []string {
	var lines []string
	if b.Title != "" {
		lines = append(lines, printable(b.Title))
	}
	indent := ""
	if b.fixedWidth() {
		indent = "  "
	}
	for _, line := range b.Lines {
		lines = append(lines, indent+line.plain())
	}
	if b.Omitted > 0 {
		lines = append(lines, indent+b.omission())
	}
	if len(b.Buttons) == 0 {
		return lines
	}
	labels := make([]string, len(b.Buttons))
	for i, button := range b.Buttons {
		labels[i] = "[" + printable(button.Label) + "]"
	}
	row := strings.Join(labels, " ")
	if len(lines) == 0 {
		return []string{row}
	}
	lines[0] += "  " + row
	return lines
}

func (l Line) plain() string {
	var text strings.Builder
	for _, span := range l {
		text.WriteString(span.Text)
		if span.Style == StyleLink {
			text.WriteString(" (" + span.Target + ")")
		}
	}
	return printable(text.String())
}
