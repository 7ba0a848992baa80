// Package version says which release a binary is.
package version

import "runtime/debug"

// release is set by the release build:
// -ldflags "-X github.com/whypending/whypending/internal/version.release=v1.2.3".
var release string

// String gives the release, or else the module version that the go command recorded.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
