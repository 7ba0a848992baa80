package plugin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/whypending/whypending/internal/source"
)

const completionTimeout = 3 * time.Second

// changeKinds is the vocabulary of whatif and --avoid, for help and completion.
var changeKinds = []struct {
	name  string
	forms []string
}{
	{"resize", []string{"cpu=1200m", "memory=2Gi", "nvidia.com/gpu=1", "container=NAME"}},
	{"replicas", []string{"replicas=8"}},
	{"strategy", []string{"maxUnavailable=2", "maxSurge=0", "strategy=Recreate"}},
	{"tolerate", []string{"tolerate=KEY[=VALUE][:EFFECT]"}},
	{"selector", []string{"selector=KEY=VALUE", "selector=-KEY"}},
	{"relax", []string{"drop=podAffinity|podAntiAffinity|nodeAffinity|spread|hostPort", "nodeTaintsPolicy=Honor", "minDomains=N", "maxSkew=N"}},
	{"priority", []string{"priority=CLASS", "priority=NUMBER"}},
	{"move", []string{"move=NAMESPACE/POD"}},
	{"uncordon", []string{"uncordon=NODE"}},
	{"label", []string{"label=NODE:KEY=VALUE"}},
	{"drain", []string{"drain=NODE", "drain=KEY=VALUE"}},
	{"add-nodes", []string{"add-nodes=GROUP:N"}},
	{"max-size", []string{"max-size=GROUP:N"}},
}

// targetKinds maps the short names of workloads to their kinds.
var targetKinds = map[string]string{
	"deploy": "Deployment", "sts": "StatefulSet", "ds": "DaemonSet", "job": "Job", "cronjob": "CronJob", "pod": "Pod",
}

// valueKinds maps a change to the kind whose names it takes.
var valueKinds = map[string]string{"uncordon": "Node", "drain": "Node", "priority": "PriorityClass"}

func changeHelp() string {
	var lines []string
	for _, kind := range changeKinds {
		lines = append(lines, fmt.Sprintf("  %-10s %s", kind.name, strings.Join(kind.forms, "  ")))
	}
	return strings.Join(lines, "\n")
}

// matching offers the words, each after prefix, that begin with what is typed.
func matching(typed, prefix string, words []string) ([]string, cobra.ShellCompDirective) {
	var offered []string
	directive := cobra.ShellCompDirectiveNoFileComp
	for _, word := range words {
		if word = prefix + printable(word); strings.HasPrefix(word, typed) {
			offered = append(offered, word)
			if strings.HasSuffix(word, "/") || strings.HasSuffix(word, "=") {
				directive |= cobra.ShellCompDirectiveNoSpace
			}
		}
	}
	slices.Sort(offered)
	return slices.Compact(offered), directive
}

func (a *app) completeTarget(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return matching(typed, "", a.targets(cmd.Context(), typed))
}

func (a *app) targets(ctx context.Context, typed string) []string {
	var targets []string
	spelling, _, hasKind := strings.Cut(typed, "/")
	for short, kind := range targetKinds {
		switch {
		case !hasKind:
			targets = append(targets, short+"/")
		case spelling == short || strings.EqualFold(strings.TrimSuffix(spelling, "s"), kind):
			for _, name := range a.names(ctx, kind) {
				targets = append(targets, spelling+"/"+name)
			}
		}
	}
	return targets
}

func (a *app) completeWhatIf(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if key, _, ok := strings.Cut(typed, "="); ok {
		return matching(typed, key+"=", a.changeValues(cmd.Context(), key))
	}
	var words []string
	for _, kind := range changeKinds {
		for _, form := range kind.forms {
			key, _, _ := strings.Cut(form, "=")
			words = append(words, key+"=")
		}
	}
	if len(args) == 0 {
		words = append(words, a.targets(cmd.Context(), typed)...)
	}
	return matching(typed, "", words)
}

func (a *app) changeValues(ctx context.Context, key string) []string {
	if kind, ok := valueKinds[key]; ok {
		return a.names(ctx, kind)
	}
	return map[string][]string{
		"strategy":         {"Recreate", "RollingUpdate"},
		"nodeTaintsPolicy": {"Honor", "Ignore"},
		"drop":             {"podAffinity", "podAntiAffinity", "nodeAffinity", "spread", "hostPort"},
	}[key]
}

func completeAvoid(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var kinds []string
	for _, kind := range changeKinds {
		kinds = append(kinds, kind.name)
	}
	return matching(typed, typed[:strings.LastIndex(typed, ",")+1], kinds)
}

func (a *app) completeNamespace(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return matching(typed, "", a.names(cmd.Context(), "Namespace"))
}

func (a *app) completeContext(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	kubeconfig, _ := a.clientConfig().RawConfig() // On an error there is nothing to offer.
	return matching(typed, "", slices.Collect(maps.Keys(kubeconfig.Contexts)))
}

// names lists a kind where the question would look. Completion has no way to show an error.
func (a *app) names(ctx context.Context, kind string) []string {
	if len(a.files) > 0 && !a.live {
		return a.namesInFiles(kind)
	}
	connection, namespace, err := a.connection()
	if err != nil {
		return nil
	}
	if a.allNamespaces {
		namespace = ""
	}
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	names, _ := source.Names(ctx, connection, kind, namespace)
	return names
}

func (a *app) namesInFiles(kind string) []string {
	var objects source.Objects
	files := source.Files{Stdin: strings.NewReader("")}
	_ = files.Read(a.files, &objects)
	var names []string
	for _, obj := range objects {
		object, err := meta.Accessor(obj)
		if err != nil || obj.GetObjectKind().GroupVersionKind().Kind != kind {
			continue
		}
		if asked := a.overrides.Context.Namespace; asked == "" || object.GetNamespace() == "" || object.GetNamespace() == asked {
			names = append(names, object.GetName())
		}
	}
	return names
}
