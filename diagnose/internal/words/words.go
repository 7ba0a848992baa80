// Package words spells numbers, lists and times the way every report does.
package words

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
)

// Quantity spells an amount: CPU in millicores, and bytes rounded down to Mi where they aren't round.
func Quantity(name corev1.ResourceName, value int64) string {
	switch {
	case value == 0:
		return "0"
	case name == corev1.ResourceCPU:
		return strconv.FormatInt(value, 10) + "m"
	case !cluster.IsBytes(name):
		return strconv.FormatInt(value, 10)
	case value%gibibyte == 0:
		return strconv.FormatInt(value/gibibyte, 10) + "Gi"
	case value%mebibyte != 0 && value%1e6 == 0, value < mebibyte && value > -mebibyte:
		return Exact(name, value)
	default:
		return strconv.FormatInt(value/mebibyte, 10) + "Mi"
	}
}

// Exact spells an amount without rounding, as a change word or a command needs it.
func Exact(name corev1.ResourceName, value int64) string {
	if name == corev1.ResourceCPU {
		return Quantity(name, value)
	}
	exact := cluster.QuantityOf(name, value)
	if value%mebibyte != 0 && value%1e6 == 0 {
		exact = *resource.NewQuantity(value, resource.DecimalSI) // 6G, not 5859375Ki.
	}
	return exact.String()
}

// Resource spells a resource's name for a sentence.
func Resource(name corev1.ResourceName) string {
	switch name {
	case corev1.ResourceCPU:
		return "CPU"
	case corev1.ResourcePods:
		return "pod slots"
	default:
		return string(name)
	}
}

// Amount reads like "1500m CPU" or "1 pod slot".
func Amount(name corev1.ResourceName, value int64) string {
	if name == corev1.ResourcePods {
		return Count(int(value), "pod slot")
	}
	return Quantity(name, value) + " " + Resource(name)
}

// Requests reads like "450m CPU and 768Mi memory". It leaves the pod slot out.
func Requests(r *cluster.Resources) string {
	var amounts []string
	for name, value := range r.All() {
		if name != corev1.ResourcePods {
			amounts = append(amounts, Amount(name, value))
		}
	}
	if len(amounts) == 0 {
		return "nothing"
	}
	return List(amounts, len(amounts))
}

// Count reads like "1 node" or "3 nodes".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// List reads like "a, b and c", or past most items like "a, b and 7 more".
func List(items []string, most int) string {
	switch {
	case len(items) > most+1: // "and 1 more" would be no shorter than the item.
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	case len(items) > 1:
		return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
	default:
		return strings.Join(items, "")
	}
}

// Duration reads like kubectl's ages, without the seconds past a minute.
func Duration(d time.Duration) string {
	if d >= time.Minute {
		d = d.Truncate(time.Minute)
		if d == time.Minute {
			return "1m"
		}
	}
	return duration.HumanDuration(max(d, 0))
}

// Quote shortens a message from the cluster to one line of readable length.
func Quote(message string) string {
	const most = 400
	runes := []rune(strings.Join(strings.Fields(message), " "))
	if len(runes) > most {
		runes = append(runes[:most], '…')
	}
	return string(runes)
}

// Nearest returns the option that word is most likely a typo of, or "" when none is close.
func Nearest(word string, options []string) string {
	best, bestDistance := "", max(1, (len(word)+1)/3)+1
	for _, option := range options {
		if d := Distance(word, option); d < bestDistance {
			best, bestDistance = option, d
		}
	}
	return best
}

// Distance counts the edits between two words, whatever their case. Two letters swapped are one edit.
func Distance(a, b string) int {
	a, b = strings.ToLower(a), strings.ToLower(b)
	for i := 1; len(a) == len(b) && i < len(a); i++ {
		if a[i-1] != b[i-1] && a[i-1] == b[i] && a[i] == b[i-1] && a[:i-1] == b[:i-1] && a[i+1:] == b[i+1:] {
			return 1
		}
	}
	return levenshtein.ComputeDistance(a, b)
}

// Table aligns cells in columns. A row's last cell widens no column, so it may be a sentence.
func Table(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	lines := make([]string, len(rows))
	for r, row := range rows {
		var line strings.Builder
		for i, cell := range row[:len(row)-1] {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell)+2))
		}
		lines[r] = strings.TrimRight(line.String()+row[len(row)-1], " ")
	}
	return lines
}
