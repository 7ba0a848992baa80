package diagnose_test

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose/internal/build"
)

func TestCommandsComeInWorkingOrder(t *testing.T) {
	const kubectl = "kubectl --context prod "
	const resized = `-p '{"spec":{"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"1750m"}}}]}}}}'`
	api := deployed("api", "cpu=2", "a b")
	for name, c := range map[string]struct {
		cluster []objects
		fix     int
		want    []string
	}{
		"a moved pod's node is closed until it has another": {[]objects{nodesAB, api, deployed("web", "cpu=3", "-")}, 1, []string{
			"cordon a", "-n shop delete pod api-abc-0", "-n shop rollout status deployment/api --timeout=5m", "uncordon a",
		}},
		"the template and the strategy change at once": {oneShort(sixReplicas()), 0, []string{
			`-n shop patch deployment/web -p '{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":2}},"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"1000m"}}}]}}}}'`,
		}},
		"a StatefulSet's pod is deleted after the patch": {[]objects{nodesAB, api, controlledBy("StatefulSet", "cpu=3", "-")}, 0, []string{
			"-n shop patch statefulset/web " + resized, "-n shop delete pod web-0 --ignore-not-found",
		}},
		"room comes first, and other tolerations stay": {
			[]objects{cordonedNode("a", "", "team=ml:NoSchedule"), deployed("web", "cpu=1", "-", build.Spec("tolerations: [{key: spot, operator: Exists}]"))}, 0, []string{
				"uncordon a",
				`-n shop patch deployment/web -p '{"spec":{"template":{"spec":{"tolerations":[{"key":"spot","operator":"Exists"},{"key":"team","operator":"Equal","value":"ml","effect":"NoSchedule"}]}}}}'`,
			},
		},
		"a Job is saved before it is deleted": {[]objects{nodesAB, api, controlledBy("Job", "cpu=3", "-")}, 0, []string{
			"-n shop get job/web -o json | " + kubectl + `-n shop patch --local -f - -p '{"metadata":{"creationTimestamp":null,"resourceVersion":null,"uid":null},` +
				`"spec":{"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"1750m"}}}]}}},"status":null}' -o json > job-web.whypending.json`,
			"-n shop replace --force --cascade=foreground -f job-web.whypending.json",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			opts := later
			opts.KubeContext = "prod"
			r, _ := webReport(t, opts, c.cluster...)
			if got, want := strings.Join(r.Fixes[c.fix].Commands, "\n"), kubectl+strings.Join(c.want, "\n"+kubectl); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

// A file may hold names that the API server would refuse.
func TestTheShellReadsNamesAsText(t *testing.T) {
	sh, err := exec.LookPath("sh")
	if err != nil {
		t.Skip(err)
	}
	const odd = "x'; echo $(echo ran) `echo ran` \"$HOME\" * \\ #"
	node := cordonedNode("a", "")
	n := node[0].(*corev1.Node)
	n.Name, n.Spec.Taints = odd, append(n.Spec.Taints, corev1.Taint{Key: "team", Value: odd, Effect: corev1.TaintEffectNoSchedule})
	opts := later
	opts.KubeContext = odd
	r, _ := webReport(t, opts, node, deployed("web", "cpu=1", "-"))

	shell := exec.CommandContext(t.Context(), sh, "-c", `kubectl() { printf '%s\n' "$@"; }`+"\n"+strings.Join(r.Fixes[0].Commands, "\n"))
	shell.Dir = t.TempDir()
	out, err := shell.CombinedOutput()
	args := strings.Split(strings.TrimSpace(string(out)), "\n")
	want := []string{"--context", odd, "uncordon", odd, "--context", odd, "-n", "shop", "patch", "deployment/web", "-p"}
	if err != nil || !slices.Equal(args[:len(args)-1], want) {
		t.Fatalf("kubectl got %q, %v", args, err)
	}
	var patch appsv1.Deployment
	if err := json.Unmarshal([]byte(args[len(args)-1]), &patch); err != nil || patch.Spec.Template.Spec.Tolerations[0].Value != odd {
		t.Errorf("the patch is %s: %v", args[len(args)-1], err)
	}
}
