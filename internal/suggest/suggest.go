// Package suggest finds what someone meant to type.
package suggest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest gives the known word that takes the fewest edits to reach, ignoring case.
// Known must not be empty.
func Nearest(word string, known []string) string {
	word = strings.ToLower(word)
	distance := func(to string) int { return levenshtein.ComputeDistance(word, strings.ToLower(to)) }
	return slices.MinFunc(known, func(a, b string) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(a, b))
	})
}
