// Command bot tells Slack why pods are Pending, and answers /whypending and /whatif.
package main

import (
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/preflight"
	"github.com/whypending/whypending/internal/service"
)

func main() {
	root := &cobra.Command{
		Use:   "bot",
		Short: "Tell Slack why pods are Pending, and what will fix it",
		Long: `Tell Slack why pods are Pending, and what will fix it.

With only a kubeconfig, the bot embeds NATS, runs the watcher and prints what it would post.
Each setting is a key of the --config file and a variable: slack.bot_token is
WHYPENDING_SLACK_BOT_TOKEN.`,
		RunE: service.WithSettings(func(cmd *cobra.Command, c *config.Config) error {
			return service.RunBot(cmd.Context(), c, cmd.OutOrStdout())
		}),
	}
	root.AddCommand(demoCommand(), &cobra.Command{
		Use:   "check",
		Short: "Try the cluster, NATS and Slack with these settings, and say how to mend what fails",
		Args:  cobra.NoArgs,
		RunE: service.WithSettings(func(cmd *cobra.Command, c *config.Config) error {
			return preflight.Run(cmd.Context(), c, cmd.OutOrStdout())
		}),
	})
	service.Main(root)
}

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo [EXAMPLE]",
		Short: "Show an alert for a recorded cluster; needs no cluster and no Slack",
		Long: "Show an alert, its thread and a what-if for a recorded cluster. On a terminal, then take slash commands.\n\n" +
			"Examples: " + strings.Join(service.Examples(), ", "),
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var commands io.Reader
			if term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) {
				commands = os.Stdin
			}
			return service.RunDemo(cmd.Context(), append(args, service.DefaultExample)[0], commands, cmd.OutOrStdout())
		},
	}
}
