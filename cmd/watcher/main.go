// Command watcher publishes a cluster's Pending pods and scheduling events to NATS.
package main

import (
	"github.com/spf13/cobra"

	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/service"
)

func main() {
	service.Main(&cobra.Command{
		Use:   "watcher",
		Short: "Publish Pending pods and scheduling events to NATS, for the whypending bot",
		RunE: service.WithSettings(func(cmd *cobra.Command, c *config.Config) error {
			return service.RunWatcher(cmd.Context(), c)
		}),
	})
}
