package query

import (
	"fmt"
	"strings"

	"github.com/whypending/whypending/internal/suggest"
)

const (
	namespaceFlag = "--namespace"
	allFlag       = "--all-namespaces"
	clusterFlag   = "--cluster"
	avoidFlag     = "--avoid"
)

// flagNames maps a flag, without dashes, to its meaning. Dashes are not counted, because smart
// punctuation turns one or two of them into the same character.
var flagNames = map[string]string{
	"n": namespaceFlag, "ns": namespaceFlag, "namespace": namespaceFlag,
	"a": allFlag, "all": allFlag, "all-namespaces": allFlag,
	"c": clusterFlag, "cluster": clusterFlag,
	"avoid": avoidFlag,
}

// takeFlags stores the flags among words and returns the other words.
func (q *Query) takeFlags(words []string) ([]string, error) {
	var rest []string
	for i := 0; i < len(words); i++ {
		if !strings.HasPrefix(words[i], "-") {
			rest = append(rest, words[i])
			continue
		}
		name, value, hasValue := strings.Cut(words[i], "=")
		flag, known := flagNames[strings.ToLower(strings.TrimLeft(name, "-"))]
		if joined, short := strings.CutPrefix(words[i], "-n"); !known && short && !hasValue && !strings.HasPrefix(joined, "ames") {
			flag, known, value, hasValue = namespaceFlag, true, joined, true // -nbatch, as kubectl allows.
		}
		if !known {
			return nil, fmt.Errorf("unknown flag %q; the nearest known one is %s", name,
				suggest.Nearest(name, []string{"-n", namespaceFlag, allFlag, clusterFlag, avoidFlag}))
		}
		if flag != allFlag && !hasValue && i+1 < len(words) {
			i++
			value = words[i]
		}
		// "--avoid a, b" is one list.
		for flag == avoidFlag && strings.HasSuffix(value, ",") && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
			i++
			value += words[i]
		}
		if err := q.setFlag(flag, value); err != nil {
			return nil, fmt.Errorf("%s %w", name, err)
		}
	}
	return rest, nil
}

func (q *Query) setFlag(flag, value string) error {
	switch {
	case flag == allFlag && value != "":
		return fmt.Errorf("takes no value, and was given %q", value)
	case flag == allFlag:
		q.AllNamespaces = true
	case value == "" || strings.HasPrefix(value, "-"):
		return fmt.Errorf("needs a value, as in %s", examples[flag])
	case flag == avoidFlag:
		q.Avoid = append(q.Avoid, strings.FieldsFunc(value, func(r rune) bool { return r == ',' })...)
	case flag == clusterFlag:
		return setOnce(&q.Cluster, value)
	default:
		return setOnce(&q.Namespace, strings.ToLower(value))
	}
	return nil
}

var examples = map[string]string{
	namespaceFlag: "-n shop",
	clusterFlag:   "--cluster prod",
	avoidFlag:     "--avoid tolerate,add-nodes",
}

func setOnce(field *string, value string) error {
	if *field != "" && *field != value {
		return fmt.Errorf("is given twice, as %q and %q", *field, value)
	}
	*field = value
	return nil
}
