package scaleup

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/words"
)

const (
	defaultStatusConfigMap = "kube-system/cluster-autoscaler-status"
	defaultPriorityCutoff  = -10
	defaultProvisionTime   = 15 * time.Minute
	// staleAfter is thirty of Cluster Autoscaler's loops, each of which rewrites the status.
	staleAfter = 5 * time.Minute
)

// Fleet is a cluster's node groups and their autoscalers. It never changes, and is safe for concurrent use.
type Fleet struct {
	state    *cluster.State
	settings Settings
	now      time.Time

	// groups come by name.
	groups []*group
	// loose holds the nodes of no group, those that look alike together.
	loose [][]*cluster.Node
	// ailing are the nodes of no group that are closed for a reason which a new one wouldn't share.
	ailing []*cluster.Node
	// daemons are the pods that each DaemonSet would create.
	daemons    func() []daemon
	queue      func() []Batch
	priorities func() map[int][]*regexp.Regexp

	hasClusterAutoscaler, hasKarpenter bool
	status                             status
	// statusFault says why the status is missing, in whole or in part.
	statusFault string
	activity    activity
	// budget is what Cluster Autoscaler's cluster-wide limits leave.
	budget *budget
	// changed is set on a what-if's copy, of which the autoscalers' events know nothing.
	changed bool
}

type manager int

const (
	nobody manager = iota
	clusterAutoscaler
	karpenter
)

// group is a pool of nodes, as its users name it.
type group struct {
	name string
	// label is the node label that holds the name, where there is one.
	label   string
	manager manager
	members []*cluster.Node
	units   []*unit
	pool    *poolFacts
	// guess says what the match with the autoscaler's name rests on, where it could be wrong.
	guess string
	// alike marks a stand-in for nodes of no group. Its name is that of one of them.
	alike bool
	// raised is set once a what-if has changed the maximum.
	raised bool
}

// unit is what an autoscaler resizes: a whole group, one zone of a GKE pool, or one NodeClaim.
type unit struct {
	groupStatus
	zone    string
	members []*cluster.Node
	// templates are what a new node may look like, likeliest first. There are none when that is unknown.
	templates []*template
	// coming counts the nodes that were asked for, at changed, and that take no pods yet.
	coming int
	// patience is how long they may take.
	patience time.Duration
	// failed is when a scale-up last failed, if an event says so.
	failed time.Time
	budget *budget
}

// Survey finds the groups and autoscalers.
func Survey(state *cluster.State, settings Settings, now time.Time) *Fleet {
	settings.StatusConfigMap = cmp.Or(settings.StatusConfigMap, defaultStatusConfigMap)
	settings.ProvisionTime = cmp.Or(settings.ProvisionTime, defaultProvisionTime)
	f := &Fleet{state: state, settings: settings, now: now, activity: readActivity(state, now)}
	f.daemons = sync.OnceValue(func() []daemon { return daemonsOf(state) })
	f.queue = sync.OnceValue(func() []Batch { return queueOf(state) })
	f.priorities = sync.OnceValue(f.readPriorities)
	f.readStatus()
	c := f.takeCensus()
	f.addNodePools(c)
	f.joinClusterAutoscaler(c)
	for _, name := range slices.Sorted(maps.Keys(c.groups)) {
		g := c.groups[name]
		if g.pool == nil {
			f.equip(g)
		}
		f.groups = append(f.groups, g)
	}
	f.loose = lookalikes(f.samples(c.loose))
	for _, n := range c.loose {
		if n.Cordoned || slices.ContainsFunc(n.Taints, isTransient) {
			f.ailing = append(f.ailing, n)
		}
	}
	return f
}

func (f *Fleet) readStatus() {
	namespace, name, _ := strings.Cut(f.settings.StatusConfigMap, "/")
	configMap := cluster.ConfigMaps.Get(f.state, namespace, name)
	if configMap == nil {
		f.hasClusterAutoscaler = f.activity.seen || f.runsClusterAutoscaler(namespace)
		f.statusFault = "was not found"
		if why := f.state.Unreadable(string(cluster.ConfigMaps)); why != "" {
			f.statusFault = "could not be read (" + words.Quote(why) + ")"
		}
		return
	}
	f.hasClusterAutoscaler = true
	var err error
	if f.status, err = cachedStatus(configMap.Data["status"]); err != nil {
		f.statusFault = "could not be read (" + err.Error() + ")"
	} else if f.status.damaged {
		f.statusFault = "could be read only in part"
	}
	f.status.written = latest(f.status.written, parseTime(configMap.Annotations["cluster-autoscaler.kubernetes.io/last-updated"]))
}

func (f *Fleet) runsClusterAutoscaler(namespace string) bool {
	for d := range cluster.Kind[*cluster.Owner]("Deployment").In(f.state, namespace) {
		if strings.HasSuffix(d.Name, "cluster-autoscaler") && d.Replicas > 0 {
			return true
		}
	}
	return false
}

// census is the nodes by group, while a survey is under way.
type census struct {
	groups map[string]*group
	loose  []*cluster.Node
}

func (f *Fleet) takeCensus() *census {
	c := &census{groups: map[string]*group{}}
	labels := poolLabels
	if f.settings.PoolLabel != "" {
		labels = slices.Insert(slices.Clone(labels), 1, f.settings.PoolLabel) // Karpenter's nodes stay Karpenter's.
	}
	var pools []poolLabel
	for _, key := range labels {
		if topology := f.state.Topology(key); len(topology.Values) > 0 {
			pools = append(pools, poolLabel{key, topology})
		}
	}
	for i, n := range f.state.Nodes() {
		name, label := f.poolOf(i, n, pools)
		if name == "" {
			c.loose = append(c.loose, n)
			continue
		}
		g := c.group(name, label)
		g.members = append(g.members, n)
	}
	return c
}

type poolLabel struct {
	key string
	*cluster.Topology
}

func (f *Fleet) poolOf(i int, n *cluster.Node, pools []poolLabel) (name, label string) {
	for _, pool := range pools {
		if domain := pool.Domains[i]; domain != cluster.NoDomain && pool.Values[domain] != "" {
			return pool.Values[domain], pool.key
		}
	}
	return f.machineGroupOf(n), clusterAPILabel
}

func (c *census) group(name, label string) *group {
	if c.groups[name] == nil {
		c.groups[name] = &group{name: name, label: label}
	}
	return c.groups[name]
}

// equip gives each of a group's units its templates, and counts the nodes that it waits for.
func (f *Fleet) equip(g *group) {
	if len(g.units) == 0 {
		g.units = []*unit{{members: g.members}}
	}
	for _, u := range g.units {
		u.templates, u.patience = f.templatesOf(g, u), f.settings.ProvisionTime
		if g.manager == clusterAutoscaler {
			u.budget = f.budget
			f.activity.update(u, f.status.written)
			f.countComing(u)
			f.budget.charge(u, u.coming-f.booting(u))
		}
	}
}

func (f *Fleet) countComing(u *unit) {
	booting := f.booting(u)
	started := max(len(u.members)-booting, u.registered-max(booting, u.notStarted))
	if u.coming = booting; u.sized {
		u.target = max(u.target, started)
		u.coming = max(u.target-started-u.longUnregistered, 0)
	}
	if u.backoff || u.unhealthy {
		u.coming = 0 // Nor does the autoscaler count on them.
	}
	for _, n := range u.members {
		if booting > 0 && f.isBooting(n) && (u.changed.IsZero() || f.now.Sub(u.changed) > 2*u.patience) {
			u.changed = n.Object.CreationTimestamp.Time // No scale-up explains it: it replaces a node.
		}
	}
}

func (f *Fleet) booting(u *unit) int {
	var booting, unready int
	for _, n := range u.members {
		if isReady(n) {
			continue
		}
		if unready++; f.isBooting(n) {
			booting++
		}
	}
	return max(booting, min(unready, u.notStarted))
}

// Found reports whether any autoscaler is in sight.
func (f *Fleet) Found() bool { return f.hasClusterAutoscaler || f.hasKarpenter }

// Names lists the groups.
func (f *Fleet) Names() []string {
	names := make([]string, len(f.groups))
	for i, g := range f.groups {
		names[i] = g.name
	}
	return names
}

func (f *Fleet) isStale() bool {
	return !f.status.written.IsZero() && f.now.Sub(f.status.written) > staleAfter
}

// size sums the units' targets and maxima. It reports false unless all are known.
func (g *group) size() (target, most int, known bool) {
	for _, u := range g.units {
		if !u.sized {
			return len(g.members), 0, false
		}
		target, most = target+u.target, most+u.max
	}
	return target, most, true
}

// likeliest returns the group's first template, or nil.
func (g *group) likeliest() *template {
	for _, u := range g.units {
		if len(u.templates) > 0 {
			return u.templates[0]
		}
	}
	return nil
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
