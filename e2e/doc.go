// Package e2e tests the built programs against a real control plane. Its tests are behind the
// build tag e2e; scripts/e2e installs what they need and runs them.
package e2e
