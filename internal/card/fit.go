package card

import (
	"slices"
	"strings"
)

// Sizes are bytes after escaping, which are never fewer than the characters that Slack counts.
const (
	// maxChunk leaves room for a title and fences in a section's 3,000.
	maxChunk = 2600
	maxTitle = 300
	maxLine  = 1200
	maxValue = 2000
	maxLabel = 75
	maxInRow = 25

	roomyLines  = 12
	fewestLines = 3
)

// budget is what a message may hold.
type budget struct{ bytes, blocks int }

var (
	// Slack publishes no total for blocks, and has been seen to refuse about 13,000.
	blockBudget = budget{bytes: 10_000, blocks: 50}
	// chat.update refuses a text of over 4,000 bytes.
	textBudget = budget{bytes: 3_800, blocks: 50}
)

var (
	shortened = Note(Line{Text("Shortened to fit Slack. "), Code("kubectl whypending"), Text(" prints all of it.")})
	unfit     = Note(Line{Text("These lines can't be shown in Slack unchanged. "), Code("kubectl whypending"), Text(" prints them.")})
)

// Fit returns the card within Block Kit's limits.
func (c Card) Fit() Card { return c.fit(blockBudget) }

// fit gives up what matters least first: the tails of long lists, extras, more of the lists,
// and then whole blocks by rank.
func (c Card) fit(limit budget) Card {
	f := fitting{limit: limit}
	for _, block := range c {
		if block = block.bounded(limit.bytes); !block.empty() {
			f.add(block)
		}
	}
	f.trimTo(roomyLines)
	f.drop(Extra)
	f.trimTo(fewestLines)
	f.drop(Useful)
	f.drop(Important)
	f.drop(Essential)
	if f.dropped {
		// The note goes above the closing buttons.
		at := len(f.card)
		if at > 0 && f.card[at-1].Kind == Actions {
			at--
		}
		return slices.Insert(f.card, at, shortened)
	}
	return f.card
}

// fitting is a card being cut down, with the cost of each block.
type fitting struct {
	limit   budget
	card    Card
	costs   []budget
	dropped bool
}

func (f *fitting) add(b Block) {
	f.card, f.costs = append(f.card, b), append(f.costs, b.cost())
}

func (f *fitting) over() bool {
	var total budget
	if f.dropped {
		total = shortened.cost()
	}
	for _, cost := range f.costs {
		total.bytes += cost.bytes
		total.blocks += cost.blocks
	}
	return total.bytes > f.limit.bytes || total.blocks > f.limit.blocks
}

// trimTo shortens the largest list, again and again, but none below floor lines.
func (f *fitting) trimTo(floor int) {
	for f.over() {
		largest := -1
		for i, b := range f.card {
			if b.Kind != Script && len(b.Lines) > floor && (largest < 0 || f.costs[i].bytes > f.costs[largest].bytes) {
				largest = i
			}
		}
		if largest < 0 {
			return
		}
		b := &f.card[largest]
		b.keep(max(floor, len(b.Lines)*9/10))
		f.costs[largest] = b.cost()
	}
}

// drop removes blocks of a rank from the end. The first block always stays.
func (f *fitting) drop(rank Rank) {
	for i := len(f.card) - 1; i > 0 && f.over(); i-- {
		if f.card[i].Rank < rank {
			continue
		}
		end := i + 1
		// A fix goes with its commands.
		if i > 1 && f.card[i].Kind == Script && f.card[i-1].Kind == Prose && f.card[i-1].Rank >= rank {
			i--
		}
		f.card, f.costs = slices.Delete(f.card, i, end), slices.Delete(f.costs, i, end)
		f.dropped = true
	}
}

func (b *Block) keep(lines int) {
	b.Omitted += len(b.Lines) - lines
	b.Lines = b.Lines[:lines]
}

func (b Block) cost() budget {
	texts := b.mrkdwn()
	cost := budget{blocks: max(1, len(texts))}
	for _, text := range texts {
		cost.bytes += len(text) + 1
	}
	for _, button := range b.Buttons {
		cost.bytes += len(button.Label) + len(button.Value)
	}
	return cost
}

// bounded returns a copy of the block in which no part is too long by itself.
func (b Block) bounded(limit int) Block {
	b.Title = Clip(b.Title, maxTitle/len("&amp;"))
	b.Buttons = slices.DeleteFunc(slices.Clone(b.Buttons), func(button Button) bool { return len(button.Value) > maxValue })
	b.Buttons = b.Buttons[:min(len(b.Buttons), maxInRow)]
	if b.Kind == Script {
		if b.copyable(limit) {
			return b
		}
		note := unfit
		note.Rank = b.Rank
		return note
	}
	lines := make([]Line, 0, min(len(b.Lines), roomyLines))
	for size := 0; len(lines) < len(b.Lines) && size <= limit; {
		line := b.clipLine(b.Lines[len(lines)])
		size += len(b.lineMrkdwn(line)) + 1
		lines = append(lines, line)
	}
	b.keep(len(lines))
	b.Lines = lines
	return b
}

// copyable reports whether Slack can show each line exactly.
func (b Block) copyable(limit int) bool {
	return b.cost().bytes <= limit-maxLine && !slices.ContainsFunc(b.Lines, func(l Line) bool {
		raw := l.raw()
		return len(escapeFixed(raw)) > maxChunk || strings.Contains(raw, fence) || printable(raw) != raw
	})
}

// clipLine shortens the longest span until the line fits, so that markup is never cut.
func (b Block) clipLine(l Line) Line {
	// The first test spares escaping a text that is plainly too long.
	for len(l.raw()) > maxLine || len(b.lineMrkdwn(l)) > maxLine {
		longest := 0
		for i, span := range l {
			if len(span.Text) > len(l[longest].Text) {
				longest = i
			}
		}
		l = slices.Clone(l)
		if text := l[longest].Text; len(text) > maxLabel {
			l[longest].Text = Clip(text, min(maxLine, len(text)*3/4))
		} else {
			l = l[:len(l)-1]
		}
	}
	return l
}

// Clip cuts text to at most limit bytes, between characters, and marks the cut.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
}
