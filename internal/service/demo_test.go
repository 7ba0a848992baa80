package service

import (
	"strings"
	"testing"
)

func TestDemo(t *testing.T) {
	for _, example := range Examples() {
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			var out strings.Builder
			if err := RunDemo(t.Context(), example, strings.NewReader("\n/whatif cpu=lots\r\nhelp\n"), &out); err != nil {
				t.Fatal(err)
			}
			want := []string{"🔴 demo · ", " for 12m", "↳ Why ", "> /what", "Your turn", "lots", "/whypending"}
			if example == DefaultExample {
				want = []string{"batch/report-gen: 5 of 6 running", "↳", "4 + 0 + 1", "> /whatif cpu=1200m", "5 + 0 + 1", "lots"}
			}
			rest := out.String()
			for _, text := range want {
				var found bool
				if _, rest, found = strings.Cut(rest, text); !found {
					t.Fatalf("no %q, in its turn, in:\n%s", text, &out)
				}
			}
		})
	}
}

func TestDemoNamesItsExamples(t *testing.T) {
	if err := RunDemo(t.Context(), "nope", nil, &strings.Builder{}); err == nil || !strings.Contains(err.Error(), DefaultExample) {
		t.Errorf("got %v", err)
	}
}
