package change

import (
	"errors"
	"strings"
	"testing"
)

func TestVetoes(t *testing.T) {
	for _, c := range []struct {
		veto, change string
		forbidden    bool
	}{
		{"add-nodes", "add-nodes=general:1", true},
		{"add-nodes", "max-size=general:9", false},
		{"add-nodes=gpu", "add-nodes=general:1", false},
		{"resize=memory", "memory=1Gi", true},
		{"resize=memory", "cpu=1", false},
		{"tolerate=workload", "tolerate=workload=ml:NoSchedule", true},
		{"tolerate=workload=ml:NoSchedule", "tolerate=workload", true},
		{"tolerate=workload", "tolerate=spot", false},
		{"relax=spread", "maxSkew=2", true},
		{"move=payments", "move=payments/api-1", true},
		{"move=payments", "move=shop/api-1", false},
		{"label=disk", "label=a:disk=ssd", true},
	} {
		vetoes, vetoErr := ParseVetoes(c.veto)
		set, err := Parse([]string{c.change})
		if err := errors.Join(vetoErr, err); err != nil {
			t.Fatal(err)
		}
		if got := vetoes[0].Forbids(set[0]); got != c.forbidden {
			t.Errorf("%s forbids %s: %t", c.veto, c.change, got)
		}
	}
}

func TestAMisspeltVetoSparesTheOthers(t *testing.T) {
	vetoes, err := ParseVetoes("tolerat, move,", "resize")
	if err == nil || !strings.Contains(err.Error(), "did you mean tolerate?") || len(vetoes) != 2 {
		t.Errorf("got %v, %v", vetoes, err)
	}
}
