package scaleup

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/cluster"
)

// joinClusterAutoscaler ties the autoscaler's groups to the nodes', surest way first.
func (f *Fleet) joinClusterAutoscaler(c *census) {
	entries := f.knownEntries()
	f.hasClusterAutoscaler = f.hasClusterAutoscaler || len(entries) > 0
	f.budget = f.clusterBudget()
	for _, shape := range slices.Concat(f.settings.Groups, f.settings.Remembered) {
		c.group(shape.Group, "")
	}
	j := &joiner{census: c}
	for _, entry := range entries {
		j.open = append(j.open, &cloudGroup{&unit{groupStatus: entry}, parseCloudName(entry.name)})
	}
	for _, join := range []func(*cloudGroup) bool{j.byMachines, j.byName, j.byMention, j.byCount} {
		for _, e := range slices.Clone(j.open) {
			if join(e) {
				j.open = slices.DeleteFunc(j.open, func(other *cloudGroup) bool { return other == e })
			}
		}
	}
	// An unlisted pool may be autoscaled all the same, unless the list is whole and all its nodes are found.
	unsure := f.statusFault != "" || f.status.initializing
	for _, e := range j.open {
		unsure = unsure || e.registered > 0
		j.attach(e, c.group(j.poolName(e), e.label), "")
	}
	for name, g := range c.groups {
		switch {
		case g.pool != nil:
		case len(g.units) > 0:
			g.shareMembers()
		case len(g.members) == 0 && shapeNamed(f.settings.Groups, name) == nil && (!unsure || !f.hasClusterAutoscaler):
			delete(c.groups, name) // It is only remembered, and has since been removed.
		case unsure && f.hasClusterAutoscaler && g.label != karpenterLabel:
			g.manager = clusterAutoscaler
		}
	}
}

// knownEntries are the status's groups, and those that only Cluster API or an event tells of.
func (f *Fleet) knownEntries() []groupStatus {
	entries := slices.Clone(f.status.groups)
	if f.statusFault == "" && !f.status.initializing {
		return entries
	}
	others := f.machineGroups()
	for _, name := range slices.Sorted(maps.Keys(f.activity.resizes)) {
		others = append(others, groupStatus{name: name, registered: f.activity.resizes[name].from})
	}
	for _, other := range others {
		if !slices.ContainsFunc(entries, func(e groupStatus) bool { return e.name == other.name }) {
			entries = append(entries, other)
		}
	}
	return entries
}

// What a guessed join rests on.
const guessByName, guessByCount = "its name", "its number of nodes"

type cloudGroup struct {
	*unit
	cloudName
}

type joiner struct {
	*census
	open []*cloudGroup
	// gkePrefix is the cluster's name as it begins each instance group's.
	gkePrefix string
	// machines holds nodes by scale set, and by name without its last part.
	machines map[string][]member
}

type member struct {
	node  *cluster.Node
	group *group
}

func (j *joiner) attach(e *cloudGroup, g *group, guess string) bool {
	if g == nil || g.pool != nil {
		return false
	}
	e.unit.zone = e.cloudName.zone
	g.units, g.manager = append(g.units, e.unit), clusterAutoscaler
	g.label, g.guess = cmp.Or(g.label, e.label), cmp.Or(g.guess, guess)
	return true
}

// byMachines goes by Azure's provider IDs and by the names that Google gives to instances.
func (j *joiner) byMachines(e *cloudGroup) bool {
	if j.machines == nil {
		j.indexMachines()
	}
	var owner *group
	for _, m := range j.machines[cmp.Or(e.nodePrefix, strings.ToLower(e.name))] {
		if zone := cluster.ZoneOf(m.node.Labels); e.cloudName.zone == "" || zone == "" || zone == e.cloudName.zone {
			e.members, owner = append(e.members, m.node), cmp.Or(owner, m.group)
		}
	}
	if len(e.members) == 0 {
		return false
	}
	if owner == nil {
		owner = j.adopt(e, e.members)
	} else if prefix, found := strings.CutSuffix(e.pool, owner.name); found && e.label == gkeLabel {
		j.gkePrefix = prefix
	}
	return j.attach(e, owner, "")
}

func (j *joiner) indexMachines() {
	j.machines = map[string][]member{}
	byPrefix := slices.ContainsFunc(j.open, func(e *cloudGroup) bool { return e.nodePrefix != "" })
	index := func(nodes []*cluster.Node, g *group) {
		if len(nodes) == 0 || !byPrefix && !slices.ContainsFunc(nodes[:min(len(nodes), 8)], func(n *cluster.Node) bool { return scaleSetOf(n) != "" }) {
			return
		}
		for _, n := range nodes {
			key := n.Name[:strings.LastIndexByte(n.Name, '-')+1]
			if !byPrefix {
				key = scaleSetOf(n)
			}
			j.machines[key] = append(j.machines[key], member{n, g})
		}
	}
	for _, g := range j.groups {
		index(g.members, g)
	}
	index(j.loose, nil)
}

// adopt makes a group of nodes that have no pool label.
func (j *joiner) adopt(e *cloudGroup, nodes []*cluster.Node) *group {
	g := j.group(j.poolName(e), "")
	g.members = append(g.members, nodes...)
	adopted := map[*cluster.Node]bool{}
	for _, n := range nodes {
		adopted[n] = true
	}
	j.loose = slices.DeleteFunc(slices.Clone(j.loose), func(n *cluster.Node) bool { return adopted[n] })
	return g
}

func (j *joiner) poolName(e *cloudGroup) string {
	if e.label != gkeLabel {
		return e.pool
	}
	if pool, found := strings.CutPrefix(e.pool, j.gkePrefix); found && j.gkePrefix != "" {
		return pool
	}
	if _, pool, found := strings.Cut(e.pool, "-"); found {
		return pool
	}
	return e.pool
}

func (j *joiner) byName(e *cloudGroup) bool {
	guess := ""
	if e.guessed {
		guess = guessByName
	}
	return j.attach(e, j.groups[e.name], "") || j.attach(e, j.groups[j.poolName(e)], guess)
}

// byMention takes the pool with the longest name that the autoscaler's name holds.
func (j *joiner) byMention(e *cloudGroup) bool {
	if e.label != "" && e.label != kopsLabel && e.registered == 0 && (e.label != gkeLabel || j.gkePrefix != "") {
		return false // It names its own pool, which has no nodes.
	}
	var best *group
	for name, g := range j.groups {
		if mentions(e.name, name) && (best == nil || cmp.Or(len(name)-len(best.name), strings.Compare(best.name, name)) > 0) {
			best = g
		}
	}
	if best != nil && len(best.members) > 0 && e.registered == 0 && e.label == "" && len(best.units) > 0 {
		return false // "web-gpu" at zero is no part of "web".
	}
	return j.attach(e, best, guessByName)
}

// byCount pairs a group with the only unmatched pool, or set of like nodes, that has as many nodes.
func (j *joiner) byCount(e *cloudGroup) bool {
	if e.registered == 0 || slices.ContainsFunc(j.open, func(o *cloudGroup) bool { return o != e && o.registered == e.registered }) {
		return false
	}
	var pools []*group
	for _, g := range j.groups {
		if len(g.units) == 0 && g.label != karpenterLabel && len(g.members) == e.registered {
			pools = append(pools, g)
		}
	}
	sets := slices.DeleteFunc(classify(j.loose, sizeOf), func(nodes []*cluster.Node) bool { return len(nodes) != e.registered })
	if len(pools)+len(sets) != 1 {
		return false
	}
	if len(sets) == 1 {
		pools = append(pools, j.adopt(e, sets[0]))
	}
	return j.attach(e, pools[0], guessByCount)
}

// shareMembers gives each unit its nodes. Several that can't be told apart act as one.
func (g *group) shareMembers() {
	if slices.ContainsFunc(g.units, func(u *unit) bool { return len(u.members) > 0 }) {
		return
	}
	if slices.ContainsFunc(g.units, func(u *unit) bool { return u.zone == "" }) || len(g.units) == 1 {
		g.divide()
		return
	}
	for _, u := range g.units {
		u.members = slices.DeleteFunc(slices.Clone(g.members), func(n *cluster.Node) bool { return n.Zone != u.zone })
	}
}

// divide deals a pool's nodes out to units that say nothing of them but, in their names, perhaps a zone.
func (g *group) divide() {
	if len(g.units) == 1 {
		g.units[0].members = g.members
		return
	}
	var rest []*cluster.Node
	for _, n := range g.members {
		zone := n.Zone
		if i := slices.IndexFunc(g.units, func(u *unit) bool { return zone != "" && mentions(u.name, zone) }); i >= 0 {
			g.units[i].members = append(g.units[i].members, n)
		} else {
			rest = append(rest, n)
		}
	}
	for _, u := range g.units {
		share := min(max(u.registered-len(u.members), 0), len(rest))
		u.members, rest = append(u.members, rest[:share]...), rest[share:]
	}
}
