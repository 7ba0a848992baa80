package change

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
)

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
