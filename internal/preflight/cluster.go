package preflight

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/source"
)

const grantRemedy = "Bind the bot's account to the ClusterRole in deploy/manifests/embedded.yaml, or install the chart."

// absences says what is lost without each API group that a cluster may lack.
var absences = map[string]string{
	"metrics.k8s.io":   "metrics-server (usage is not shown beside requests)",
	"resource.k8s.io":  "resource.k8s.io/v1 (device claims are reported as unchecked)",
	"karpenter.sh":     "Karpenter",
	"cluster.x-k8s.io": "Cluster API",
}

func checkCluster(ctx context.Context, c *config.Config) []finding {
	connection, err := source.RESTConfig()
	if err != nil {
		return []finding{{result: failed, subject: "API server", detail: err.Error()}}
	}
	options := source.Options{StatusConfigMap: c.Autoscaler.StatusConfigMap}
	version, trials, err := source.Probe(ctx, connection, options)
	if err != nil {
		return []finding{{result: failed, subject: "API server", detail: err.Error()}}
	}
	findings := []finding{{result: passed, subject: "API server", detail: fmt.Sprintf("Kubernetes %s at %s", version, connection.Host)}}
	findings = append(findings, permissions(trials)...)
	if slices.ContainsFunc(trials, func(t source.Trial) bool { return t.Essential && t.Err != nil }) {
		return findings
	}
	return append(findings, autoscalers(ctx, c, connection, options)...)
}

func permissions(trials []source.Trial) []finding {
	var findings []finding
	var absent []string
	// refused holds the resources that may not be read, by the verb that was refused.
	refused, readable := map[string][]string{}, 0
	for _, t := range trials {
		name := strings.TrimSpace(t.String() + " " + t.Object)
		switch {
		case t.Absent:
			absent = append(absent, cmp.Or(absences[t.Group], name))
		case t.Err == nil:
			readable++
		case apierrors.IsForbidden(t.Err):
			refused[t.Verb] = append(refused[t.Verb], name)
		case t.AddOn:
			findings = append(findings, finding{warned, name, t.Err.Error(), "The bot works without it. See whether its server is healthy with `kubectl get apiservices`."})
		default:
			findings = append(findings, finding{failed, name, t.Err.Error(), "See whether the API server is healthy with `kubectl get --raw /readyz`."})
		}
	}
	for _, verb := range slices.Sorted(maps.Keys(refused)) {
		findings = append(findings, finding{failed, "permissions", fmt.Sprintf("may not %s %s", verb, strings.Join(refused[verb], ", ")), grantRemedy})
	}
	if len(findings) == 0 {
		findings = append(findings, finding{result: passed, subject: "permissions", detail: fmt.Sprintf("all %d resources can be read", readable)})
	}
	if len(absent) > 0 {
		findings = append(findings, finding{result: passed, subject: "not in this cluster", detail: strings.Join(slices.Compact(absent), ", ")})
	}
	return findings
}

func autoscalers(ctx context.Context, c *config.Config, connection *rest.Config, options source.Options) []finding {
	cluster := diagnose.NewCluster()
	// The check can run inside the bot's container, which has no room for a second copy of these.
	listing := source.Listing{Options: options, Skip: []string{"Pod", "PodMetrics", "ReplicaSet", "Job"}}
	if err := listing.Run(ctx, connection, cluster); err != nil {
		return []finding{{result: failed, subject: "autoscaler", detail: err.Error()}}
	}
	var findings []finding
	for _, line := range cluster.Snapshot().Autoscalers(c.Options(time.Now())) {
		findings = append(findings, finding{result: passed, subject: "autoscaler", detail: line})
	}
	return findings
}
