package config

import (
	"encoding/json"
	"os"
	"reflect"
	"testing"
	"time"
)

// schema is the part of JSON Schema that catches an unknown key or a time with no unit.
type schema struct {
	Pattern    string            `json:"pattern,omitempty"`
	Maximum    *int              `json:"maximum,omitempty"`
	Additional *bool             `json:"additionalProperties,omitempty"`
	Properties map[string]schema `json:"properties,omitempty"`
	Items      *schema           `json:"items,omitempty"`
}

func schemaOf(t reflect.Type) schema {
	switch {
	case t == reflect.TypeFor[time.Duration]():
		return schema{Pattern: "^0$|[smh]$", Maximum: new(0)}
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		return schema{Items: new(schemaOf(t.Elem()))}
	case t.Kind() != reflect.Struct || t.PkgPath() != reflect.TypeFor[Config]().PkgPath() || t.Field(0).Tag == "":
		return schema{}
	}
	s := schema{Additional: new(false), Properties: map[string]schema{}}
	for field := range t.Fields() {
		s.Properties[field.Tag.Get("yaml")] = schemaOf(field.Type)
	}
	return s
}

// Helm must refuse a misspelt setting, since an upgrade stops the old bot before the new one reads it.
func TestTheChartKnowsEverySetting(t *testing.T) {
	text, err := os.ReadFile("../../deploy/chart/values.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	var chart struct{ Properties struct{ Settings schema } }
	if err := json.Unmarshal(text, &chart); err != nil {
		t.Fatal(err)
	}
	if want := schemaOf(reflect.TypeFor[Config]()); !reflect.DeepEqual(chart.Properties.Settings, want) {
		encoded, _ := json.Marshal(want)
		t.Errorf("settings in values.schema.json should be\n%s", encoded)
	}
}
