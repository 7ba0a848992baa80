package config

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/whypending/whypending/internal/suggest"
)

var errEmpty = errors.New("empty; " + quoteChannels)

// decodeVariable reads an environment variable: lists and maps as YAML, all else as it stands.
func decodeVariable(text string, field reflect.Value, key string) error {
	text = strings.TrimSpace(text)
	plainList := field.Kind() == reflect.Slice && field.Type().Elem().Kind() == reflect.String && !strings.HasPrefix(text, "[")
	if text == "" || plainList || (field.Kind() != reflect.Slice && field.Kind() != reflect.Map) {
		return decode(scalar(text, 0), field, key)
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
		return fmt.Errorf("%s: want YAML or JSON, as in the settings file", key)
	}
	return decode(document.Content[0], field, key)
}

// decode stores a node in a field. Unlike yaml's own decoder it names the key of a bad value,
// suggests a known key for an unknown one, and never quotes a secret.
func decode(node *yaml.Node, field reflect.Value, key string) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	switch {
	case isNull(node):
		return nil
	case isScalar(field):
		if node.Kind != yaml.ScalarNode {
			return problem(node, key, errors.New("want one value, not a list or a map"))
		}
		return problem(node, key, setScalar(strings.TrimSpace(node.Value), field))
	case field.Kind() == reflect.Slice:
		return decodeList(node, field, key)
	case field.Kind() == reflect.Map:
		return decodeMap(node, field, key)
	default:
		return decodeStruct(node, field, key)
	}
}

func isScalar(field reflect.Value) bool {
	switch field.Addr().Interface().(type) {
	case encoding.TextUnmarshaler, *resource.Quantity:
		return true
	}
	return !slices.Contains([]reflect.Kind{reflect.Slice, reflect.Map, reflect.Struct}, field.Kind())
}

func setScalar(text string, field reflect.Value) (err error) {
	want := "a whole number"
	switch target := field.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *time.Duration:
		want = "a time with its unit, such as 90s, 2m or 4h"
		*target, err = time.ParseDuration(text)
	case *resource.Quantity:
		want = "a quantity such as 3500m or 16Gi"
		*target, err = resource.ParseQuantity(text)
	case *bool:
		want = "true or false"
		err = (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).Decode(target)
	case *int, *int32:
		var number int64
		number, err = strconv.ParseInt(text, 10, 32)
		field.SetInt(number)
	default:
		field.SetString(text)
	}
	if err != nil {
		return fmt.Errorf("%q is not %s", text, want)
	}
	return nil
}

func decodeList(node *yaml.Node, field reflect.Value, key string) error {
	items := node.Content
	switch {
	case node.Kind == yaml.ScalarNode && isScalar(reflect.New(field.Type().Elem()).Elem()):
		for item := range strings.FieldsFuncSeq(node.Value, func(r rune) bool { return r == ',' }) {
			items = append(items, scalar(item, node.Line))
		}
	case node.Kind != yaml.SequenceNode:
		return problem(node, key, errors.New(`want a list, each item after "- "`))
	}
	field.Set(reflect.MakeSlice(field.Type(), len(items), len(items)))
	var problems []error
	for i, item := range items {
		itemKey := fmt.Sprintf("%s[%d]", key, i)
		if isNull(item) {
			problems = append(problems, problem(item, itemKey, errEmpty))
		}
		problems = append(problems, decode(item, field.Index(i), itemKey))
	}
	return errors.Join(problems...)
}

func decodeMap(node *yaml.Node, field reflect.Value, key string) error {
	entries, err := entriesOf(node, key)
	problems := []error{err}
	field.Set(reflect.MakeMap(field.Type()))
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		value := reflect.New(field.Type().Elem()).Elem()
		problems = append(problems, decode(new(entries[name]), value, key+"."+name))
		field.SetMapIndex(reflect.ValueOf(name).Convert(field.Type().Key()), value)
	}
	return errors.Join(problems...)
}

func decodeStruct(node *yaml.Node, field reflect.Value, key string) error {
	entries, err := entriesOf(node, key)
	problems := []error{err}
	fields := fieldsOf(field)
	var known []string
	for name := range fields {
		known = append(known, key+"."+name)
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		switch value, key := entries[name], key+"."+name; {
		case !fields[name].IsValid():
			problems = append(problems, unknownKey(&value, key, known))
		case isNull(&value):
			// In a route or a rule, a condition that went missing would match everything.
			problems = append(problems, problem(&value, key, errEmpty))
		default:
			problems = append(problems, decode(&value, fields[name], key))
		}
	}
	return errors.Join(problems...)
}

// entriesOf reads a mapping through yaml, which resolves merge keys and refuses duplicates.
func entriesOf(node *yaml.Node, key string) (map[string]yaml.Node, error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Kind != yaml.MappingNode && !isNull(node) {
		return nil, problem(node, key, errors.New(`want "key: value" lines`))
	}
	var entries map[string]yaml.Node
	err := node.Decode(&entries)
	return entries, problem(node, key, err)
}

func fieldsOf(section reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for i := range section.NumField() {
		fields[section.Type().Field(i).Tag.Get("yaml")] = section.Field(i)
	}
	return fields
}

func scalar(text string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Line: line}
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func unknownKey(node *yaml.Node, key string, known []string) error {
	return problem(node, key, fmt.Errorf("unknown key; the nearest known one is %s", suggest.Nearest(key, known)))
}

func problem(node *yaml.Node, key string, err error) error {
	if node.Line > 0 {
		key = fmt.Sprintf("line %d: %s", node.Line, key)
	}
	return within(key, err)
}
