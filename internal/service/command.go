package service

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/version"
)

// Action is a command that needs the settings.
type Action func(*cobra.Command, *config.Config) error

// WithSettings loads the settings that --config and the environment give, and then acts.
func WithSettings(act Action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		c, err := config.Load(cmd.Flag("config").Value.String())
		if err != nil {
			return err
		}
		return act(cmd, c)
	}
}

// Main adds what both services' command lines share, runs root, and exits on an error.
func Main(root *cobra.Command) {
	root.Version, root.SilenceUsage, root.SilenceErrors = version.String(), true, true
	root.CompletionOptions.DisableDefaultCmd = true
	root.PersistentFlags().String("config", "", "settings file, as config.example.yaml (default $"+config.FileVariable+")")
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), root.Name(), "version", root.Version)
			return err
		},
	})
	if err := root.ExecuteContext(signalContext()); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", root.Name(), err)
		os.Exit(1)
	}
}
