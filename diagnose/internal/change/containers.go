package change

import (
	"fmt"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/report"
)

// container is the word container=NAME, which lasts only until it is joined to its resizes.
type container string

func (c container) String() string { return "container=" + string(c) }

func (c container) About() (report.ChangeKind, string) { return report.KindResize, "" }

func parseContainer(value string) (Change, error) {
	return container(strings.ToLower(value)), checkName(value)
}

// assignContainers gives each resize the container named before it. A single one may stand anywhere.
func assignContainers(set Set) (Set, error) {
	var named []container
	for _, c := range set {
		if name, ok := c.(container); ok {
			named = append(named, name)
		}
	}
	var current container
	if len(named) == 1 {
		current = named[0]
	}
	var joined Set
	used := map[container]bool{}
	for _, c := range set {
		switch c := c.(type) {
		case container:
			current = c
		case Resize:
			if current == "" && len(named) > 0 {
				return nil, fmt.Errorf("can't tell whose %s is: put each container=NAME before its resources", c)
			}
			c.Container, used[current] = string(current), true
			joined = append(joined, c)
		default:
			joined = append(joined, c)
		}
	}
	for _, name := range named {
		if !used[name] {
			return nil, fmt.Errorf("%s needs a resource to change, as in %s cpu=500m", name, name)
		}
	}
	return joined, nil
}
