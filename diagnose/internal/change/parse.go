package change

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// The limits of one what-if.
const (
	MaxWords      = 64
	MaxWordLength = 700
	MaxReplicas   = 20_000
	MaxNodes      = 5_000
	// maxPriority is the highest that a class other than Kubernetes' own may have.
	maxPriority = 1_000_000_000
)

// verb is a key of the vocabulary. Resources are keys too, but are not listed.
type verb struct {
	key, example string
	parse        func(value string) (Change, error)
}

var verbs = []verb{
	{"container", "NAME", parseContainer},
	{"replicas", "8", func(v string) (Change, error) { return number[Replicas](v, 0, MaxReplicas) }},
	{"maxUnavailable", "2", func(v string) (Change, error) { return parsePace(v, false) }},
	{"maxSurge", "25%", func(v string) (Change, error) { return parsePace(v, true) }},
	{"strategy", "Recreate", func(v string) (Change, error) {
		return oneOf(v, Strategy(cluster.Recreate), Strategy(cluster.RollingUpdate))
	}},
	{"tolerate", "KEY[=VALUE][:EFFECT]", parseTolerate},
	{"selector", "KEY=VALUE or selector=-KEY", parseSelector},
	{"drop", "podAntiAffinity", func(v string) (Change, error) {
		return oneOf(v, PodAffinity, PodAntiAffinity, NodeAffinity, Spread, HostPort)
	}},
	{"nodeTaintsPolicy", "Honor", func(v string) (Change, error) {
		return oneOf(v, TaintsPolicy(corev1.NodeInclusionPolicyHonor), TaintsPolicy(corev1.NodeInclusionPolicyIgnore))
	}},
	{"minDomains", "2", func(v string) (Change, error) { return number[MinDomains](v, 1, MaxNodes) }},
	{"maxSkew", "2", func(v string) (Change, error) { return number[MaxSkew](v, 1, MaxReplicas) }},
	{"priority", "CLASS", parsePriority},
	{"move", "NAMESPACE/POD", parseMove},
	{"uncordon", "NODE", func(v string) (Change, error) { return Uncordon(strings.ToLower(v)), checkName(v) }},
	{"label", "NODE:KEY=VALUE", parseLabel},
	{"drain", "NODE or drain=KEY=VALUE", parseDrain},
	{"add-nodes", "GROUP:2", func(v string) (Change, error) {
		group, count, err := parseGroup(v, 1)
		return AddNodes{group, count}, err
	}},
	{"max-size", "GROUP:10", func(v string) (Change, error) {
		group, size, err := parseGroup(v, 0)
		return MaxSize{group, size}, err
	}},
}

// Parse reads words such as "cpu=1200m". Its errors are for the person who typed them.
func Parse(input []string) (Set, error) {
	if len(input) > MaxWords {
		return nil, fmt.Errorf("a what-if takes at most %d changes, and this has %d", MaxWords, len(input))
	}
	var set Set
	for _, word := range input {
		c, err := parseWord(strings.TrimSpace(word))
		if err != nil {
			return nil, err
		}
		set = append(set, c)
	}
	set, err := assignContainers(set)
	if err != nil {
		return nil, err
	}
	return withoutRepeats(set)
}

func parseWord(word string) (Change, error) {
	if len(word) > MaxWordLength {
		return nil, fmt.Errorf("a change is longer than the limit of %d characters", MaxWordLength)
	}
	key, value, found := strings.Cut(word, "=")
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	v, known := verbFor(key)
	switch {
	case !known:
		return nil, unknownKey(key)
	case !found || value == "":
		return nil, fmt.Errorf("%s needs a value, as in %s=%s", v.key, v.key, v.example)
	}
	c, err := v.parse(value)
	if errors.Is(err, errForm) {
		return nil, fmt.Errorf("can't read %q: write it as %s=%s", word, v.key, v.example)
	}
	if err != nil {
		return nil, fmt.Errorf("%q: %w", word, err)
	}
	return c, nil
}

// errForm stands for a value whose shape is wrong, which the verb's example explains best.
var errForm = errors.New("malformed")

// fold makes max-size, maxSize and MAX_SIZE one key.
func fold(key string) string {
	return strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(key))
}

func verbFor(key string) (verb, bool) {
	if i := slices.IndexFunc(verbs, func(v verb) bool { return fold(v.key) == fold(key) }); i >= 0 {
		return verbs[i], true
	}
	return resourceVerb(key)
}

// withoutRepeats drops a word that is said twice, and refuses two that contradict each other.
func withoutRepeats(set Set) (Set, error) {
	var kept Set
	for _, c := range set {
		i := slices.IndexFunc(kept, func(earlier Change) bool { return Slot(earlier) == Slot(c) })
		if i < 0 {
			kept = append(kept, c)
		} else if kept[i] != c {
			return nil, fmt.Errorf("%s and %s contradict each other: keep one", kept[i], c)
		}
	}
	return kept, nil
}

// Slot names the setting that a change sets. A Set has at most one change for each.
func Slot(c Change) string {
	key, _, _ := strings.Cut(c.String(), "=")
	switch c := c.(type) {
	case Resize:
		return key + " " + c.Container
	case Select, AddNodes, MaxSize:
		_, subject := c.About()
		return key + " " + subject
	case Label:
		return key + " " + c.Node + " " + c.Key
	case Uncordon:
		return "node " + string(c)
	case Drain:
		return "node " + c.target()
	case Tolerate, Unselect, Drop, Move:
		return c.String()
	default:
		return key
	}
}
