package incident

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/whypending/whypending/diagnose"
)

const (
	day         = 24 * time.Hour
	shapeMemory = 90 * day
	maxShapes   = 200
)

// memory is what is stored about a cluster as a whole.
type memory struct {
	// Started is when a bot first looked at the cluster.
	Started time.Time `json:"started"`
	// Shapes describe node groups, for when one has scaled to zero.
	Shapes []seenShape `json:"shapes,omitempty"`
	// ChannelIDs are by name. Reading a channel needs its ID, which only a post reveals.
	ChannelIDs map[string]string `json:"channelIDs,omitempty"`
}

type seenShape struct {
	diagnose.GroupShape
	// Seen is rounded down to the day, so that an unchanged cluster costs one write a day.
	Seen time.Time `json:"seen"`
}

func (m *memory) see(current []diagnose.GroupShape, now time.Time) {
	byGroup := map[string]seenShape{}
	for _, old := range m.Shapes {
		if now.Sub(old.Seen) < shapeMemory {
			byGroup[old.Group] = old
		}
	}
	for _, shape := range current {
		byGroup[shape.Group] = seenShape{shape, now.UTC().Truncate(day)}
	}
	shapes := slices.SortedFunc(maps.Values(byGroup), func(a, b seenShape) int {
		return cmp.Or(b.Seen.Compare(a.Seen), cmp.Compare(a.Group, b.Group))
	})
	m.Shapes = shapes[:min(len(shapes), maxShapes)]
}

func (m *memory) shapes() *[]diagnose.GroupShape {
	shapes := make([]diagnose.GroupShape, len(m.Shapes))
	for i, seen := range m.Shapes {
		shapes[i] = seen.GroupShape
	}
	return &shapes
}

func (m *memory) learnChannel(name, id string) {
	if name != id {
		ids := map[string]string{}
		maps.Copy(ids, m.ChannelIDs)
		ids[name], m.ChannelIDs = id, ids
	}
}
