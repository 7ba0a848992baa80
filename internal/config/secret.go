package config

import (
	"fmt"
	"io"
)

const redacted = "[redacted]"

// Secret is a string that never shows in logs, errors or JSON.
type Secret string

// Reveal gives the value, for handing to the client that needs it.
func (s Secret) Reveal() string { return string(s) }

// Format hides the value from every fmt verb.
func (s Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// MarshalText hides the value from JSON, YAML and slog.
func (s Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }
