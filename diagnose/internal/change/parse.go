package change

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/words"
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

// synonyms are what people call a change when they don't know its key.
var synonyms = map[string]string{
	"mem": "memory", "ram": "memory", "cores": "cpu", "gpu": "nvidia.com/gpu", "gpus": "nvidia.com/gpu",
	"disk": "ephemeral-storage", "storage": "ephemeral-storage", "pods": "replicas", "scale": "replicas",
	"taint": "tolerate", "toleration": "tolerate", "tolerations": "tolerate", "nodeselector": "selector",
	"priorityclass": "priority", "priorityclassname": "priority", "cordon": "drain", "evict": "move",
	"nodes": "add-nodes", "relax": "drop", "resize": "cpu", "surge": "maxSurge", "unavailable": "maxUnavailable",
}

func unknownKey(key string) error {
	keys := []string{"cpu", "memory", "ephemeral-storage"}
	for _, v := range verbs {
		keys = append(keys, v.key)
	}
	nearest := synonyms[fold(key)]
	if nearest == "" {
		nearest = nearestWord(key, keys)
	}
	if nearest != "" {
		return fmt.Errorf("unknown change %q: did you mean %s?", key, nearest)
	}
	return fmt.Errorf("unknown change %q: the changes are %s, and any resource such as nvidia.com/gpu", key, strings.Join(keys, ", "))
}

// nearestWord also sees two swapped letters in a short word, which count as two edits.
func nearestWord(word string, options []string) string {
	letters := func(s string) []byte { return slices.Sorted(slices.Values([]byte(strings.ToLower(s)))) }
	if i := slices.IndexFunc(options, func(o string) bool { return slices.Equal(letters(o), letters(word)) }); i >= 0 {
		return options[i]
	}
	return words.Nearest(word, options)
}

// hint ends an error about an unknown name with the nearest known one, or else with the first few.
func hint(name string, known []string) string {
	if nearest := nearestWord(name, known); nearest != "" {
		return ": did you mean " + nearest + "?"
	}
	if len(known) == 0 {
		return ""
	}
	return "; choose from " + words.List(known, 8)
}

func oneOf[T ~string](value string, options ...T) (T, error) {
	names := make([]string, len(options))
	for i, option := range options {
		if names[i] = string(option); fold(names[i]) == fold(value) {
			return option, nil
		}
	}
	return "", fmt.Errorf("unknown value %q%s", value, hint(value, names))
}

func number[T ~int | ~int32](value string, least, most int) (T, error) {
	n, err := strconv.Atoi(value)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("want a whole number from %d to %d", least, most)
	}
	return T(n), nil
}

func parsePace(value string, surge bool) (Change, error) {
	if digits, percent := strings.CutSuffix(value, "%"); percent {
		n, err := number[int](digits, 0, 100)
		return Pace{surge, intstr.FromString(strconv.Itoa(n) + "%")}, err
	}
	n, err := number[int32](value, 0, MaxReplicas)
	return Pace{surge, intstr.FromInt32(n)}, err
}

func parseTolerate(value string) (Change, error) {
	taint, effect, hasEffect := strings.Cut(value, ":")
	var c Tolerate
	c.Key, c.Value, _ = strings.Cut(taint, "=")
	err := checkLabel(c.Key, c.Value)
	if err == nil && hasEffect {
		c.Effect, err = oneOf(effect, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute, corev1.TaintEffectPreferNoSchedule)
	}
	return c, err
}

func parseSelector(value string) (Change, error) {
	if key, removed := strings.CutPrefix(value, "-"); removed {
		return Unselect(key), checkLabel(key, "")
	}
	key, value, err := parsePair(value)
	return Select{key, value}, err
}

func parsePriority(value string) (Change, error) {
	if strings.Trim(value, "+-0123456789") == "" {
		n, err := number[int32](value, math.MinInt32, maxPriority)
		return Priority{Value: n}, err
	}
	return Priority{Class: strings.ToLower(value)}, checkName(value)
}

func parseMove(value string) (Change, error) {
	namespace, name, found := strings.Cut(strings.ToLower(value), "/")
	if !found || checkName(namespace) != nil || checkName(name) != nil {
		return nil, errForm
	}
	return Move{namespace, name}, nil
}

func parseLabel(value string) (Change, error) {
	node, pair, found := strings.Cut(value, ":")
	if !found || checkName(node) != nil {
		return nil, errForm
	}
	key, value, err := parsePair(pair)
	return Label{strings.ToLower(node), key, value}, err
}

func parseDrain(value string) (Change, error) {
	if !strings.Contains(value, "=") {
		return Drain{Node: strings.ToLower(value)}, checkName(value)
	}
	key, value, err := parsePair(value)
	return Drain{Key: key, Value: value}, err
}

func parseGroup(value string, least int) (group string, n int, err error) {
	i := strings.LastIndex(value, ":")
	if i <= 0 || strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", 0, errForm
	}
	n, err = number[int](value[i+1:], least, MaxNodes)
	return value[:i], n, err
}

func parsePair(pair string) (key, value string, err error) {
	key, value, found := strings.Cut(pair, "=")
	if !found {
		return "", "", errForm
	}
	return key, value, checkLabel(key, value)
}

func checkLabel(key, value string) error {
	if len(validation.IsQualifiedName(key)) > 0 {
		return fmt.Errorf("%q is not a valid key", key)
	}
	if len(validation.IsValidLabelValue(value)) > 0 {
		return fmt.Errorf("%q is not a valid value", value)
	}
	return nil
}

func checkName(name string) error {
	if len(validation.IsDNS1123Subdomain(strings.ToLower(name))) > 0 {
		return fmt.Errorf("%q is not a valid name", name)
	}
	return nil
}

// container is the word container=NAME, which lasts only until it is joined to its resizes.
type container string

func (c container) String() string { return "container=" + string(c) }

func (c container) About() (report.ChangeKind, string) { return report.KindResize, "" }

func parseContainer(value string) (Change, error) {
	return container(strings.ToLower(value)), checkName(value)
}

// assignContainers gives each resize the container named before it. A single one may stand anywhere.
func assignContainers(set Set) (Set, error) {
	var named []container
	for _, c := range set {
		if name, ok := c.(container); ok {
			named = append(named, name)
		}
	}
	var current container
	if len(named) == 1 {
		current = named[0]
	}
	var joined Set
	used := map[container]bool{}
	for _, c := range set {
		switch c := c.(type) {
		case container:
			current = c
		case Resize:
			if current == "" && len(named) > 0 {
				return nil, fmt.Errorf("can't tell whose %s is: put each container=NAME before its resources", c)
			}
			c.Container, used[current] = string(current), true
			joined = append(joined, c)
		default:
			joined = append(joined, c)
		}
	}
	for _, name := range named {
		if !used[name] {
			return nil, fmt.Errorf("%s needs a resource to change, as in %s cpu=500m", name, name)
		}
	}
	return joined, nil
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
	case Tolerate, Unselect, Drop, Move, Uncordon, Drain:
		return c.String()
	default:
		return key
	}
}
