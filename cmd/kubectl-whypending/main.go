// Command kubectl-whypending explains why pods are Pending, from a live cluster or from files.
package main

import (
	"context"
	"os"

	"github.com/whypending/whypending/internal/plugin"
)

func main() {
	os.Exit(plugin.Run(context.Background(), os.Args, plugin.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
