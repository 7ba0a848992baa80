package chat

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/layout"
)

// Messages keep their buttons for ever: never edit these samples.
const (
	buttonV1 = `{"action":"whatif","text":"cpu=1","cluster":"prod","workload":{"kind":"Deployment","namespace":"a","name":"b"},"digest":"d","share":true,"v":1}`
	formV1   = `{"action":"form","cluster":"prod","v":1,"channel":"C1","thread":"1.2","current":["cpu=1500m"]}`
)

func TestVersion1Opens(t *testing.T) {
	want := Request{
		Action: WhatIf, Text: "cpu=1", Cluster: "prod", Digest: "d", Share: true,
		Workload: diagnose.Workload{Kind: "Deployment", Namespace: "a", Name: "b"},
	}
	if got, err := layout.DecodeButton(buttonV1); got != want {
		t.Errorf("the button opens as %+v, %v", got, err)
	}
	var state formState
	err := json.Unmarshal([]byte(formV1), &state)
	if r, _ := state.Open(); r.Cluster != "prod" || state.Channel != "C1" || state.Thread != "1.2" || !slices.Equal(state.Current, []string{"cpu=1500m"}) {
		t.Errorf("the form opens as %+v, %v", state, err)
	}
	if _, err := layout.DecodeButton(`{"action":"snooze","v":2}`); err == nil {
		t.Error("a later version was read as this one")
	}
}

// Whatever is typed into the form, a mistake is laid at a field that exists, and the rest parses.
func FuzzForm(f *testing.F) {
	f.Add(formV1, "1200m", "maxUnavailable=2")
	f.Add(formV1, "1 200m --cluster x", "“tolerate=a”")
	f.Fuzz(func(t *testing.T, stored, value, other string) {
		var state formState
		if json.Unmarshal([]byte(stored), &state) != nil {
			return
		}
		fields := []string{}
		changes, wrong, err := state.changes(func(field string) string {
			if fields = append(fields, field); field == otherField {
				return other
			}
			return value
		})
		if err != nil && !slices.Contains(fields, wrong) {
			t.Errorf("%v is shown at %q, which is not among %q", err, wrong, fields)
		}
		if err != nil || len(changes) == 0 {
			return
		}
		if _, err := diagnose.ParseChanges(changes); err != nil {
			t.Errorf("%q was accepted: %v", changes, err)
		}
	})
}

func FuzzButton(f *testing.F) {
	f.Add(buttonV1)
	f.Fuzz(func(t *testing.T, value string) {
		r, err := layout.DecodeButton(value)
		if err != nil {
			return
		}
		r.Asker = Asker{}
		stored, err := json.Marshal(layout.Stored(r))
		if err != nil {
			t.Fatal(err)
		}
		if again, err := layout.DecodeButton(string(stored)); again != r {
			t.Errorf("%+v came back as %+v, %v", r, again, err)
		}
	})
}
