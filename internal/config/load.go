package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"

	"github.com/whypending/whypending/internal/suggest"
)

const (
	envPrefix = "WHYPENDING_"
	// FileVariable names the settings file when Load is given none.
	FileVariable = envPrefix + "CONFIG"
	maxFileSize  = 1 << 20
)

// serviceLink matches what Kubernetes injects into pods for a Service named whypending or
// whypending-*. No setting may end like these.
var serviceLink = regexp.MustCompile(`_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT(_\d+_(TCP|UDP|SCTP)(_(PROTO|PORT|ADDR))?)?)$`)

// Load reads the settings: the environment over the file over the defaults. An empty path means
// the file that WHYPENDING_CONFIG names, if any. The error names every bad setting.
func Load(path string) (*Config, error) {
	path = cmp.Or(path, os.Getenv(FileVariable))
	c := Default()
	fields := settings(reflect.ValueOf(c).Elem(), "")

	layers := viper.New()
	layers.SetEnvPrefix(strings.TrimSuffix(envPrefix, "_"))
	layers.SetEnvKeyReplacer(strings.NewReplacer(".", "_"))
	layers.AutomaticEnv()
	if path != "" {
		if err := mergeFile(layers, path, fields); err != nil {
			return nil, fmt.Errorf("settings file %s: %w", path, err)
		}
	}

	problems := unknownVariables(fields)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		switch value := layers.Get(key).(type) {
		case *yaml.Node:
			problems = append(problems, within(path, decode(value, fields[key], key)))
		case string:
			problems = append(problems, within(Variable(key), decodeVariable(value, fields[key], key)))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	c.Slack.APIURL = strings.TrimRight(c.Slack.APIURL, "/") + "/"
	if err := c.validate(); err != nil {
		return nil, err
	}
	return c, nil
}

// Variable gives a key's environment variable.
func Variable(key string) string {
	return envPrefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

func within(place string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", place, err)
}

// settings finds each setting's field by its key.
func settings(section reflect.Value, prefix string) map[string]reflect.Value {
	found := map[string]reflect.Value{}
	for name, field := range fieldsOf(section) {
		if field.Kind() == reflect.Struct {
			maps.Copy(found, settings(field, prefix+name+"."))
		} else {
			found[prefix+name] = field
		}
	}
	return found
}

func unknownVariables(fields map[string]reflect.Value) []error {
	known := []string{FileVariable}
	for key := range fields {
		known = append(known, Variable(key))
	}
	var problems []error
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, envPrefix) && !slices.Contains(known, name) && !serviceLink.MatchString(name) {
			problems = append(problems, fmt.Errorf("unknown variable %s; the nearest known one is %s", name, suggest.Nearest(name, known)))
		}
	}
	return problems
}

// mergeFile hands viper the file's values as YAML nodes. Its own reader would lower-case label
// keys, split them at dots and forget line numbers.
func mergeFile(layers *viper.Viper, path string, fields map[string]reflect.Value) error {
	root, err := parseFile(path)
	if err != nil || root == nil {
		return err
	}
	values := map[string]any{}
	if err := collect(root, "", fields, values); err != nil {
		return err
	}
	return layers.MergeConfigMap(values)
}

// parseFile returns the file's one document, or nil if it has none.
func parseFile(path string) (*yaml.Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileSize {
		return nil, errors.New("larger than the limit of 1 MiB")
	}
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case isNull(document.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("line %d: a second YAML document; keep all settings in one", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

func collect(section *yaml.Node, prefix string, fields map[string]reflect.Value, values map[string]any) error {
	entries, err := entriesOf(section, cmp.Or(strings.TrimSuffix(prefix, "."), "the file"))
	if err != nil {
		return err
	}
	keys := slices.Collect(maps.Keys(fields))
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		key, node := prefix+name, entries[name]
		switch {
		case values[key] != nil:
			problems = append(problems, problem(&node, key, errors.New("set twice")))
		case fields[key].IsValid():
			values[key] = &node
		case slices.ContainsFunc(keys, func(k string) bool { return strings.HasPrefix(k, key+".") }):
			problems = append(problems, collect(&node, key+".", fields, values))
		default:
			problems = append(problems, unknownKey(&node, key, append(keys, sectionsOf(keys)...)))
		}
	}
	return errors.Join(problems...)
}

func sectionsOf(keys []string) []string {
	var sections []string
	for _, key := range keys {
		if dot := strings.LastIndex(key, "."); dot > 0 {
			sections = append(sections, key[:dot])
		}
	}
	return sections
}
