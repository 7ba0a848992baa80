package change

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

const (
	// doubtfulCores is where a number with no unit is likelier to mean millicores than cores.
	doubtfulCores = 100
	// maxQuantity is 1 PiB, or a trillion cores.
	maxQuantity = 1 << 50
)

// amountForm leaves out exponents, with which a short word can take long to parse.
var amountForm = regexp.MustCompile(`^(\d{1,16}(?:\.\d{1,9})?|\.\d{1,9}) ?([A-Za-z]{0,3})$`)

func resourceVerb(key string) (verb, bool) {
	name, example := corev1.ResourceName(strings.ToLower(key)), "2Gi"
	switch size, huge := strings.CutPrefix(string(name), corev1.ResourceHugePagesPrefix); {
	case name == corev1.ResourceCPU:
		example = "500m"
	case name == corev1.ResourceMemory:
	case fold(key) == fold(string(corev1.ResourceEphemeralStorage)):
		name = corev1.ResourceEphemeralStorage
	case huge && amountForm.MatchString(size):
		name = corev1.ResourceName(corev1.ResourceHugePagesPrefix + strings.Replace(strings.ToUpper(size), "I", "i", 1))
	case strings.Contains(key, "/") && len(validation.IsQualifiedName(string(name))) == 0:
		example = "1"
	default:
		return verb{}, false
	}
	return verb{string(name), example, func(text string) (Change, error) {
		value, err := parseAmount(name, text)
		return Resize{Resource: name, Value: value}, err
	}}, true
}

func parseAmount(name corev1.ResourceName, text string) (int64, error) {
	parts := amountForm.FindStringSubmatch(text)
	if parts == nil {
		return 0, errForm
	}
	digits, unit := parts[1], parts[2]
	if lower := strings.TrimSuffix(strings.ToLower(unit), "b"); len(lower) == 2 && lower[1] == 'i' {
		unit = strings.ToUpper(lower[:1]) + "i" // gi and GiB can only mean Gi.
	}
	if err := questionUnit(name, digits, unit); err != nil {
		return 0, err
	}
	quantity, err := resource.ParseQuantity(digits + unit)
	if err != nil {
		return 0, errForm
	}
	value := cluster.ValueOf(name, quantity)
	switch {
	case value > maxQuantity:
		return 0, errors.New("no machine is that large")
	case name == corev1.ResourceCPU && unit == "" && value >= doubtfulCores*1000:
		return 0, fmt.Errorf("that is %s whole cores. Did you mean cpu=%sm? If you do mean cores, write cpu=%dm", digits, digits, value)
	case cluster.IsBytes(name) && unit == "" && value > 0 && value < 1<<20:
		return 0, fmt.Errorf("that is %s bytes. Did you mean %s=%sMi or %s=%sGi?", digits, name, digits, name, digits)
	case name != corev1.ResourceCPU && !cluster.IsBytes(name) && quantity.CmpInt64(value) != 0:
		return 0, fmt.Errorf("%s comes in whole units only", name)
	case cluster.IsBytes(name) && value > 0 && value < 1<<10:
		return 0, errors.New("that is less than 1Ki")
	}
	return value, nil
}

// questionUnit refuses units that are valid, or nearly, and seldom what was meant.
func questionUnit(name corev1.ResourceName, digits, unit string) error {
	switch {
	case name == corev1.ResourceCPU && unit != "" && unit != "m":
		return fmt.Errorf("CPU is counted in cores or millicores. Did you mean cpu=%sm?", digits)
	case !cluster.IsBytes(name):
		return nil
	case unit == "m":
		return fmt.Errorf("m means thousandths of a byte. Did you mean %s=%sMi?", name, digits)
	}
	switch prefix := strings.TrimSuffix(strings.ToUpper(unit), "B"); {
	case !slices.Contains([]string{"K", "M", "G", "T"}, prefix), unit == "k", unit == prefix && unit != "K":
		return nil
	default:
		return fmt.Errorf("%s is not a Kubernetes unit. Did you mean %s=%s%si?", unit, name, digits, prefix)
	}
}
