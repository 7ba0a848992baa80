package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/query"
	"github.com/whypending/whypending/internal/source"
)

// ask answers a question, a what-if or a preview. It checks all that it can before it reads a
// cluster, which can take a while.
func (a *app) ask(cmd *cobra.Command, args []string, whatIf bool) error {
	q, err := a.parse(args)
	switch {
	case err != nil:
		return err
	case q.Help:
		return cmd.Help()
	case whatIf && len(q.Changes) == 0:
		return fmt.Errorf("%w; `kubectl whypending whatif --help` lists them all", query.ErrNoChange)
	}
	question, err := q.Question()
	if err != nil {
		return err
	}
	settings, err := a.loadSettings()
	if err != nil {
		return err
	}
	manifests, skipped, err := a.readManifests(q)
	if err != nil {
		return err
	}
	cluster := diagnose.NewCluster()
	read, err := a.read(cmd.Context(), settings, cluster)
	if err != nil {
		return err
	}
	if !q.AllNamespaces {
		question.Namespace = read.namespace
	}

	snapshot := cluster.Snapshot()
	options := settings.Options(cmp.Or(read.at, snapshot.Newest()))
	options.Avoid = append(options.Avoid, q.Avoid...)
	options.KubeContext = a.overrides.CurrentContext
	ctx, cancel := context.WithTimeout(cmd.Context(), a.budget)
	defer cancel()
	var answer *diagnose.Answer
	if a.live {
		answer, err = snapshot.Preview(ctx, manifests, options)
	} else {
		answer, err = snapshot.Ask(ctx, question, options)
	}
	if err != nil {
		return withChoices(err)
	}
	if len(skipped) > 0 {
		read.caveats = append(read.caveats, "Not checked, as only built-in kinds can be tried: "+strings.Join(skipped, ", ")+".")
	}
	answer.Notes = append(read.caveats, answer.Notes...)
	if err := a.print(answer); err != nil {
		return err
	}
	// A pipeline must not pass on what was never checked.
	unchecked := len(read.caveats) > 0 || a.live && len(answer.Reports) == 0
	if a.exitCode && (unchecked || slices.ContainsFunc(answer.Reports, func(r *diagnose.Report) bool { return !r.Runs })) {
		return errWontRun
	}
	return nil
}

// parse joins the words to the flags. A flag is among the words when it was pasted with an em dash.
func (a *app) parse(args []string) (query.Query, error) {
	for _, arg := range args {
		if _, err := os.Stat(arg); err == nil && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(arg)) {
			return query.Query{}, fmt.Errorf("%s is a file: put -f before each file, or name their folder", arg)
		}
	}
	q, err := query.ParseWords(args)
	if err != nil {
		return q, err
	}
	flags := &a.overrides.Context
	flags.Namespace, flags.Cluster = cmp.Or(flags.Namespace, q.Namespace), cmp.Or(flags.Cluster, q.Cluster)
	q.Namespace, q.AllNamespaces = flags.Namespace, q.AllNamespaces || a.allNamespaces
	for _, kind := range a.avoid {
		if kind = strings.TrimSpace(kind); kind != "" {
			q.Avoid = append(q.Avoid, kind)
		}
	}
	return q, q.Check()
}

func (a *app) loadSettings() (*config.Config, error) {
	if a.settings == "" && os.Getenv(config.FileVariable) == "" {
		return config.Default(), nil
	}
	return config.Load(a.settings)
}

// readManifests gives the objects that --live lays over the cluster, and names the workloads that it can't.
func (a *app) readManifests(q query.Query) (manifests source.Objects, skipped []string, err error) {
	switch {
	case !a.live:
		return nil, nil, nil
	case len(a.files) == 0:
		return nil, nil, errors.New("--live needs the manifests to try, as in: kubectl whypending -f manifest.yaml --live")
	case q.Target != "" || len(q.Changes) > 0:
		return nil, nil, errors.New("--live asks about every workload in the files, so it takes no target or change: edit the manifest instead")
	}
	_, namespace, err := a.connection()
	if err != nil {
		return nil, nil, err
	}
	files := source.Files{Stdin: a.In, Namespace: namespace, Strict: true}
	err = files.Read(a.files, &manifests)
	return manifests, files.Skipped, err
}

// withChoices lists under an unknown or ambiguous target what could be typed in its place.
func withChoices(err error) error {
	target, ok := errors.AsType[*diagnose.TargetError](err)
	if !ok || len(target.Choices) == 0 {
		return err
	}
	var choices strings.Builder
	if !target.Ambiguous {
		choices.WriteString("\nDid you mean:")
	}
	for _, w := range target.Choices {
		choices.WriteString("\n  " + argumentsFor(w))
	}
	return fmt.Errorf("%w%s", err, choices.String())
}

func argumentsFor(w diagnose.Workload) string {
	return fmt.Sprintf("%s/%s -n %s", strings.ToLower(w.Kind), w.Name, w.Namespace)
}

func (a *app) print(answer *diagnose.Answer) error {
	if a.output.value == "json" {
		return writeJSON(a.Out, answer)
	}
	return writeText(a.Out, answer, layout{style: styleFor(terminalWidth(a.Out), a.color.value), details: a.details, allNodes: a.allNodes})
}
