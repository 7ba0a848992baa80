// Package compat holds the checks that a release's exported API and stored values keep working.
package compat

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const module = "github.com/whypending/whypending/"

// SamplesOpenWhole checks the files that match a pattern against a stored type. Each must be written
// back as it was read, and between them they must set every JSON field of this module's types.
func SamplesOpenWhole[T any](t *testing.T, pattern string, decode func([]byte) (T, error)) {
	t.Helper()
	files, err := filepath.Glob(pattern)
	if len(files) == 0 {
		t.Fatalf("no sample matches %s: %v", pattern, err)
	}
	set := map[string]bool{}
	for _, file := range files {
		sample, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		value, err := decode(sample)
		if err != nil {
			t.Fatalf("%s no longer opens: %v", file, err)
		}
		written, err := json.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(tree(t, sample), tree(t, written)); diff != "" {
			t.Errorf("%s no longer opens whole (-sample +today):\n%s", file, diff)
		}
		noteFields(reflect.ValueOf(value), set)
	}
	for field, isSet := range set {
		if !isSet {
			t.Errorf("no sample of %s sets %s: add a file that does", pattern, field)
		}
	}
}

// Unmarshal is the decoder of a type that is read as plain JSON.
func Unmarshal[T any](data []byte) (value T, err error) {
	err = json.Unmarshal(data, &value)
	return value, err
}

func tree(t *testing.T, data []byte) map[string]any {
	t.Helper()
	object, err := Unmarshal[map[string]any](data)
	if err != nil {
		t.Fatal(err)
	}
	return object
}

// noteFields records each JSON field within v, and whether it has ever been seen set.
func noteFields(v reflect.Value, set map[string]bool) {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer:
		noteFields(v.Elem(), set)
	case kind == reflect.Slice, kind == reflect.Map:
		for _, item := range v.Seq2() {
			noteFields(item, set)
		}
	case kind == reflect.Struct && strings.HasPrefix(v.Type().PkgPath(), module):
		for field, value := range v.Fields() {
			if field.IsExported() && !field.Anonymous && field.Tag.Get("json") != "-" {
				name := v.Type().String() + "." + field.Name
				set[name] = set[name] || !value.IsZero()
			}
			noteFields(value, set)
		}
	}
}
