package chat

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/whypending/whypending/diagnose"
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
	if got, err := decodeButton(buttonV1); got != want {
		t.Errorf("the button opens as %+v, %v", got, err)
	}
	var state formState
	err := json.Unmarshal([]byte(formV1), &state)
	if r, _ := state.open(); r.Cluster != "prod" || state.Channel != "C1" || state.Thread != "1.2" || !slices.Equal(state.Current, []string{"cpu=1500m"}) {
		t.Errorf("the form opens as %+v, %v", state, err)
	}
	if _, err := decodeButton(`{"action":"snooze","v":2}`); err == nil {
		t.Error("a later version was read as this one")
	}
}

func FuzzButton(f *testing.F) {
	f.Add(buttonV1)
	f.Fuzz(func(t *testing.T, value string) {
		r, err := decodeButton(value)
		if err != nil {
			return
		}
		r.Asker = Asker{}
		if again, err := decodeButton(encode(r.stored())); again != r {
			t.Errorf("%+v came back as %+v, %v", r, again, err)
		}
	})
}
