package bus

import (
	"crypto/sha256"
	"fmt"
	"regexp"
)

const (
	signalStream  = "WHYPENDING_SIGNALS"
	signalPrefix  = "whypending.signals."
	askPrefix     = "whypending.ask."
	recordBucket  = "whypending"
	clusterBucket = "whypending-clusters"
)

var plainToken = regexp.MustCompile(`^[A-Za-z0-9_-]{1,63}$`)

// token spells any name as one token of a subject, key or consumer name.
func token(name string) string {
	if plainToken.MatchString(name) {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("=%x", sum[:12])
}
