// Package plugin is kubectl-whypending: its commands, and how answers look in a terminal.
package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/whypending/whypending/internal/version"
)

// The exit statuses.
const (
	exitAnswered = 0
	exitFailed   = 1
	exitWontRun  = 2
)

// completionProgram is what kubectl runs to complete a plugin's arguments.
const completionProgram = "kubectl_complete-"

// errWontRun ends a run whose answer is printed, when --exit-code asks.
var errWontRun = errors.New("some replicas would not run")

// Streams are a process's standard files.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// app holds one run's flags.
type app struct {
	Streams

	kubeconfig string
	overrides  clientcmd.ConfigOverrides
	files      []string
	settings   string

	allNamespaces, live, exitCode bool
	details, allNodes             bool
	avoid                         []string
	budget                        time.Duration
	output, snapshotOutput, color choice
}

// Run carries out a command line, the program's name first, and gives the exit status.
func Run(ctx context.Context, commandLine []string, streams Streams) int {
	args := commandLine[1:]
	if strings.HasPrefix(filepath.Base(commandLine[0]), completionProgram) {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root := newApp(streams).rootCommand()
	root.SetArgs(args)
	// client-go logs the errors that it also returns.
	switch err := root.ExecuteContext(klog.NewContext(ctx, logr.Discard())); {
	case err == nil:
		return exitAnswered
	case errors.Is(err, errWontRun):
		return exitWontRun
	default:
		printError(streams.Err, err)
		return exitFailed
	}
}

func newApp(streams Streams) *app {
	return &app{
		Streams:        streams,
		output:         newChoice("text", "json"),
		snapshotOutput: newChoice("yaml", "json"),
		color:          newChoice("auto", "always", "never"),
	}
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-whypending [TARGET]",
		Short: "Explain why pods are Pending, and what will fix it",
		Long: `Explains why a workload's pods are Pending, whether an autoscaler will help, and which
fixes work. It only reads the cluster.

TARGET is deploy/NAME, sts/NAME, ds/NAME, job/NAME, pod/NAME, NAMESPACE/NAME or a bare
name. With no TARGET, each stuck workload is reported.`,
		Example: `  kubectl whypending -A
  kubectl whypending deploy/report-gen -n batch
  kubectl whypending whatif deploy/report-gen cpu=1000m maxUnavailable=2 -n batch
  kubectl whypending -f snapshot.yaml
  kubectl whypending -f manifest.yaml --live --exit-code`,
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl whypending"},
		Version:           version.String(),
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: a.completeTarget,
		SilenceErrors:     true,
		SilenceUsage:      true,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.ask(cmd, args, false) },
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	root.SetVersionTemplate("kubectl-whypending {{.Version}}\n")
	root.SetFlagErrorFunc(explainFlagError)
	a.sourceFlags(root)
	a.questionFlags(root)
	root.Flags().BoolVar(&a.live, "live", false, "take -f as manifests, and ask whether they would fit the live cluster")
	// Without this cobra would take -v, which is verbosity to kubectl users.
	root.Flags().Bool("version", false, "print the version")
	root.AddCommand(a.whatIfCommand(), a.snapshotCommand(), versionCommand(), optionsCommand(a.kubectlFlags(root)))
	return root
}

func (a *app) whatIfCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "whatif [TARGET] CHANGE...",
		Short: "Replay changes against the cluster, without making them",
		Long: `Replays changes against the cluster, rollout included, without making them.
With no TARGET, they apply to the only stuck workload.

Changes:
` + changeHelp(),
		Example: `  kubectl whypending whatif deploy/report-gen cpu=1000m maxUnavailable=2 -n batch
  kubectl whypending whatif drain=topology.kubernetes.io/zone=eu-west-1a -A`,
		ValidArgsFunction: a.completeWhatIf,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.ask(cmd, args, true) },
	}
	a.questionFlags(cmd)
	return cmd
}

func (a *app) snapshotCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot",
		Short: "Write the cluster to standard output, for -f and for bug reports",
		Long: `Writes what the analysis reads, from all namespaces, to standard output. Env values, commands,
arguments, probes and unneeded annotations are left out; names, labels, images and event
messages stay. With -f, it does the same to files.`,
		Example:           "  kubectl whypending snapshot > snapshot.yaml",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return a.snapshot(cmd.Context()) },
	}
	a.snapshotOutput.register(cmd, "output", "o", "format; json is faster for a large cluster")
	return cmd
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		Run:               func(cmd *cobra.Command, _ []string) { cmd.Println("kubectl-whypending", version.String()) },
	}
}

func optionsCommand(usages string) *cobra.Command {
	return &cobra.Command{
		Use:               "options",
		Short:             "List kubectl's connection flags, which every command takes",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		Run:               func(cmd *cobra.Command, _ []string) { cmd.Print(usages) },
	}
}

func (a *app) sourceFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringArrayVarP(&a.files, "filename", "f", nil, "read this `file` or folder (- is standard input) in place of a live cluster; can be repeated")
	flags.BoolVarP(&a.allNamespaces, "all-namespaces", "A", false, "look in all namespaces")
	flags.StringVar(&a.settings, "config", "", "the bot's settings `file`, for its analysis and autoscaler sections")
	flags.BoolP("recursive", "R", true, "folders are always read recursively")
	flags.Lookup("recursive").Hidden = true
}

// kubectlFlags adds kubectl's connection flags and gives their help. Most are kept out of --help,
// as kubectl does.
func (a *app) kubectlFlags(root *cobra.Command) string {
	flags := pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.ContextOverrideFlags.Namespace.Description = "the namespace to look in; by default the context's, or all with -f"
	names.CurrentContext.Description = "the kubeconfig context to use"
	clientcmd.BindOverrideFlags(&a.overrides, flags, names)
	flags.StringVar(&a.kubeconfig, "kubeconfig", "", "the kubeconfig `file` to use")
	usages := flags.FlagUsages()
	flags.VisitAll(func(f *pflag.Flag) {
		f.Hidden = !slices.Contains([]string{"namespace", "context", "kubeconfig"}, f.Name)
	})
	root.PersistentFlags().AddFlagSet(flags)
	completeFlag(root, "namespace", a.completeNamespace)
	completeFlag(root, "context", a.completeContext)
	return usages
}

func (a *app) questionFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&a.avoid, "avoid", nil, "`kinds` of fix not to offer, such as tolerate,add-nodes")
	flags.BoolVar(&a.details, "details", false, fmt.Sprintf("explain each workload in full, even when there are more than %d", maxDetailed))
	flags.BoolVar(&a.allNodes, "all-nodes", false, "add a row for every node")
	flags.BoolVar(&a.exitCode, "exit-code", false, fmt.Sprintf("exit with status %d unless every replica would end up running", exitWontRun))
	flags.DurationVar(&a.budget, "budget", 30*time.Second, "time allowed for the search for fixes")
	a.output.register(cmd, "output", "o", "format")
	a.color.register(cmd, "color", "", "when to use colour")
	completeFlag(cmd, "avoid", completeAvoid)
}
