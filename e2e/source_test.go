//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/e2e/harness"
	"github.com/whypending/whypending/internal/source"
)

const sourceNodePoolCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: nodepools.karpenter.sh}
spec:
  group: karpenter.sh
  scope: Cluster
  names: {kind: NodePool, plural: nodepools}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

func TestWatchOutlastsTheAPIServer(t *testing.T) {
	c := harness.Start(t, harness.Options{NoScheduler: true, NoControllers: true, NoKubelet: true})
	c.Shell(t, "kubectl run first --image app; kubectl run second --image app")
	c.APIServer.Kill()

	cluster := diagnose.NewCluster()
	watch, err := source.NewWatch(c.Config, cluster, source.Options{})
	harness.Must(t, err)
	go watch.Run(t.Context())
	awaitState := func(want string) {
		t.Helper()
		harness.Eventually(t, want, func() error {
			snapshot := cluster.Snapshot()
			state := fmt.Sprintf("synced %t, current %t, %d stuck; %s",
				watch.Synced(), watch.Stale() == "", len(snapshot.Stuck()), snapshot.Autoscalers(diagnose.Options{Now: time.Now()}))
			if !strings.Contains(state, want) {
				return fmt.Errorf("%s; %s", state, watch.Stale())
			}
			return nil
		})
	}
	restart := func() {
		c.APIServer.Start()
		c.APIServer.WaitReady()
	}
	awaitState("synced false, current false")
	restart()
	awaitState("synced true, current true, 2 stuck")

	c.APIServer.Kill()
	awaitState("synced true, current false, 2 stuck")
	c.Erase(t, "pods")
	restart()
	c.Shell(t, "kubectl run third --image app")
	awaitState("synced true, current true, 1 stuck")

	c.Apply(t, sourceNodePoolCRD)
	c.Shell(t, "kubectl wait --for condition=Established crd/nodepools.karpenter.sh")
	for _, pool := range []string{"listed-pool", "watched-pool"} {
		c.Apply(t, "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: "+pool+"}\nspec: {}\n")
		awaitState(pool)
	}
}
