package plugin

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	main := func() { os.Exit(Run(context.Background(), os.Args, Streams{os.Stdin, os.Stdout, os.Stderr})) }
	testscript.Main(m, map[string]func(){"kubectl-whypending": main, "kubectl_complete-whypending": main})
}

func TestScripts(t *testing.T) {
	scenarios, err := filepath.Abs("../../testdata/scenarios")
	if err != nil {
		t.Fatal(err)
	}
	refusing := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	t.Cleanup(refusing.Close)
	hangingUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(hangingUp.Close)

	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("SCENARIOS", scenarios)
			env.Setenv("SHORT", filepath.Join(scenarios, "one-replica-short", "cluster.yaml"))
			env.Setenv("REFUSING", refusing.URL)
			env.Setenv("HANGING_UP", hangingUp.URL)
			return nil
		},
	})
}
