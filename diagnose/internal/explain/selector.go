package explain

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/words"
)

func (f *Finding) unmatched() diagnosis {
	lead := f.Lead
	d := diagnosis{key: lead.Wants, shared: "No node matches " + lead.Wants}
	if lead.Key == metav1.ObjectNameField {
		d.cause = "It is tied to " + strings.TrimPrefix(lead.Wants, lead.Key+"=") + ", and no such node exists"
		return d
	}
	values := valuesOf(f.state, lead.Key)
	if names, _, _ := f.peers(); len(names) < len(f.Verdicts) && strings.Contains(f.wanted(), " and ") {
		d.cause = fmt.Sprintf("No node matches all of %s; the closest, %s, fails %s", f.wanted(), f.nodeName(f.LeadNode), lead.Wants)
		return d
	}
	if d.cause = "No node matches " + lead.Wants; len(values) == 0 {
		d.cause = fmt.Sprintf("It asks for %s, and no node has the label %s", lead.Wants, lead.Key)
	} else {
		d.evidence = []string{fmt.Sprintf("Nodes have these values of %s: %s.", lead.Key, words.List(values, 6))}
	}
	if value, simple := strings.CutPrefix(lead.Wants, lead.Key+"="); simple || len(values) == 0 {
		if key, value, found := NearMiss(f.state, lead.Key, value); found {
			d.cause += "; nodes do have " + words.Label(key, value)
		}
	}
	return d
}

func valuesOf(state *cluster.State, key string) []string {
	return slices.Sorted(slices.Values(state.Topology(key).Values))
}

// NearMiss finds the node label that key=value is likely a slip for: a misspelt value, a misspelt
// key, or the same name under another prefix.
func NearMiss(state *cluster.State, key, value string) (nearKey, nearValue string, found bool) {
	if values := valuesOf(state, key); len(values) > 0 {
		near := words.Nearest(value, slices.DeleteFunc(values, func(v string) bool { return !mistakable(key, value, v) }))
		return key, near, near != ""
	}
	for _, k := range nearKeys(state, key) {
		if slices.Contains(valuesOf(state, k), value) {
			return k, value, true
		}
	}
	return "", "", false
}

// nearKeys lists the nodes' label keys that a key may be a slip for.
func nearKeys(state *cluster.State, key string) []string {
	known := map[string]bool{}
	for _, n := range state.Nodes() {
		for k := range n.Labels {
			known[k] = true
		}
	}
	keys := slices.Sorted(maps.Keys(known))
	likely := slices.DeleteFunc(slices.Clone(keys), func(k string) bool { return !strings.EqualFold(path.Base(k), path.Base(key)) })
	for _, k := range keys {
		if path.Dir(k) == path.Dir(key) && isSlip(path.Base(key), path.Base(k)) {
			likely = append(likely, k)
		}
	}
	return likely
}

// mistakable rules out values that are a letter or two apart and mean different things: gpu and
// cpu, zone-1 and zone-2, arm64 and amd64, m5.large and m5.xlarge.
func mistakable(key, typed, actual string) bool {
	switch name := path.Base(key); {
	case typed == actual || typed == "" || actual == "":
		return false
	case strings.EqualFold(typed, actual):
		return true
	case strings.HasPrefix(name, "instance-") || name == "arch" && slices.Contains([]string{"amd64", "arm64", "arm"}, typed):
		return false
	case name == "arch":
		return true
	default:
		return isSlip(typed, actual)
	}
}

// isSlip judges two names by the words in which they differ, since a long shared prefix is no likeness.
func isSlip(typed, actual string) bool {
	if siblings(typed, actual) {
		return false
	}
	separator := func(r rune) bool { return strings.ContainsRune("-_.", r) }
	a, b := strings.FieldsFunc(typed, separator), strings.FieldsFunc(actual, separator)
	if len(a) != len(b) {
		return words.Distance(strings.Join(a, ""), strings.Join(b, "")) <= 1
	}
	return slices.EqualFunc(a, b, func(x, y string) bool { return strings.EqualFold(x[:1], y[:1]) && words.Nearest(x, []string{y}) != "" })
}

// siblings reports whether two values look like members of one series: they differ in their
// digits, or only in a last letter that follows a digit or a dash.
func siblings(a, b string) bool {
	digits := func(s string) string {
		return strings.Map(func(r rune) rune {
			if r < '0' || r > '9' {
				return -1
			}
			return r
		}, s)
	}
	if digits(a) != digits(b) {
		return true
	}
	n := len(a)
	return n == len(b) && n > 0 && a[:n-1] == b[:n-1] && !strings.EqualFold(a, b) && (n == 1 || strings.ContainsAny(a[n-2:n-1], "-0123456789"))
}
