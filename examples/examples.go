// Package examples holds invented clusters, recorded from a real control plane, for `bot demo`
// and `kubectl whypending -f`.
package examples

import "embed"

// Files holds each cluster as NAME.yaml.
//
//go:embed *.yaml
var Files embed.FS
