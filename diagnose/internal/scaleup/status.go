package scaleup

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"sigs.k8s.io/yaml"
)

// status is what Cluster Autoscaler's status ConfigMap says.
type status struct {
	written                 time.Time
	initializing, unhealthy bool
	groups                  []groupStatus
	// damaged is set when only a part could be read, so that a group's absence proves nothing.
	damaged bool
}

type groupStatus struct {
	name string
	// sized is set when target and max were both there.
	sized                                    bool
	target, min, max                         int
	registered, notStarted, longUnregistered int
	unhealthy, backoff                       bool
	// failure is the cloud's error behind a backoff.
	failure string
	// changed is when the group's scale-up state last changed.
	changed time.Time
}

var errStatusFormat = errors.New("it is in neither of the known formats")

// lastStatus spares each question the YAML parser: the text changes only once in ten seconds.
var lastStatus atomic.Pointer[parsedStatus]

type parsedStatus struct {
	text   string
	status status
	err    error
}

func cachedStatus(text string) (status, error) {
	last := lastStatus.Load()
	if last == nil || last.text != text {
		last = &parsedStatus{text: text}
		last.status, last.err = parseStatus(text)
		lastStatus.Store(last)
	}
	return last.status, last.err
}

// parseStatus reads the text format of releases up to 1.29, or the YAML of later ones.
func parseStatus(text string) (status, error) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if strings.HasPrefix(strings.TrimSpace(text), textHeading) || strings.Contains(text, "Cluster-wide:") {
		return parseTextStatus(text), nil
	}
	return parseYAMLStatus(text)
}

type yamlStatus struct {
	Time, AutoscalerStatus string
	ClusterWide            struct{ Health struct{ Status string } }
	NodeGroups             []yamlGroup
}

type yamlGroup struct {
	Name   string
	Health struct {
		Status     string
		NodeCounts struct {
			Registered       struct{ Total, NotStarted uint16 }
			LongUnregistered uint16
		}
		CloudProviderTarget, MaxSize *uint32
		MinSize                      uint32
	}
	ScaleUp struct {
		Status, LastTransitionTime string
		BackoffInfo                struct{ ErrorCode, ErrorMessage string }
	}
}

func parseYAMLStatus(text string) (status, error) {
	var doc yamlStatus
	err := yaml.Unmarshal([]byte(text), &doc)
	if err != nil {
		doc = salvage(text)
	}
	if doc.AutoscalerStatus == "" && doc.ClusterWide.Health.Status == "" && len(doc.NodeGroups) == 0 {
		return status{}, errStatusFormat
	}
	s := status{
		written: parseTime(doc.Time), initializing: doc.AutoscalerStatus == "Initializing",
		unhealthy: doc.ClusterWide.Health.Status == "Unhealthy", damaged: err != nil,
	}
	for _, g := range doc.NodeGroups {
		counts, backoff := g.Health.NodeCounts, g.ScaleUp.BackoffInfo
		entry := groupStatus{
			name: g.Name, min: int(g.Health.MinSize), changed: parseTime(g.ScaleUp.LastTransitionTime),
			registered: int(counts.Registered.Total), notStarted: int(counts.Registered.NotStarted), longUnregistered: int(counts.LongUnregistered),
			unhealthy: g.Health.Status == "Unhealthy" || g.ScaleUp.Status == "Unhealthy", backoff: g.ScaleUp.Status == "Backoff",
			failure: strings.Trim(backoff.ErrorCode+": "+backoff.ErrorMessage, ": "),
		}
		if entry.sized = g.Health.CloudProviderTarget != nil && g.Health.MaxSize != nil; entry.sized {
			entry.target, entry.max = int(*g.Health.CloudProviderTarget), int(*g.Health.MaxSize)
		}
		s.add(entry)
	}
	return s.checked(), nil
}

// salvage reads each top-level key and each group by itself, so that damage costs only its own part.
func salvage(text string) yamlStatus {
	var doc yamlStatus
	for _, part := range splitBefore(text, topLevelLine) {
		var groups []yamlGroup
		if !strings.HasPrefix(part, "- ") {
			var fields yamlStatus
			if yaml.Unmarshal([]byte(part), &fields) == nil {
				doc.Time, doc.AutoscalerStatus = cmp.Or(doc.Time, fields.Time), cmp.Or(doc.AutoscalerStatus, fields.AutoscalerStatus)
				doc.ClusterWide, groups = cmp.Or(doc.ClusterWide, fields.ClusterWide), fields.NodeGroups
			}
		} else if yaml.Unmarshal([]byte(part), &groups) != nil {
			groups = nil
		}
		doc.NodeGroups = append(doc.NodeGroups, groups...)
	}
	return doc
}

var (
	topLevelLine = regexp.MustCompile(`(?m)^\S`)
	nameLine     = regexp.MustCompile(`(?m)^[ \t]*Name:`)
	textCount    = regexp.MustCompile(`(\w+)=(\d{1,9})[ ,)]`)
)

func splitBefore(text string, start *regexp.Regexp) []string {
	var parts []string
	from := 0
	for _, at := range start.FindAllStringIndex(text, -1) {
		parts, from = append(parts, text[from:at[0]]), at[0]
	}
	return append(parts, text[from:])
}

const textHeading = "Cluster-autoscaler status at "

func parseTextStatus(text string) status {
	blocks := splitBefore(text, nameLine)
	heading, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	whole := parseTextBlock(blocks[0])
	s := status{
		written:   parseTime(strings.TrimSuffix(strings.TrimPrefix(heading, textHeading), ":")),
		unhealthy: whole.unhealthy, initializing: strings.Contains(blocks[0], "Initializing"),
	}
	s.damaged = !s.initializing && !strings.Contains(blocks[0], "Health:")
	for _, block := range blocks[1:] {
		s.add(parseTextBlock(block))
	}
	return s.checked()
}

func parseTextBlock(block string) groupStatus {
	var g groupStatus
	var condition string
	for line := range strings.Lines(block) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		value = strings.TrimSpace(value)
		switch key {
		case "Name":
			g.name = value
		case "Health":
			condition, g.unhealthy = key, strings.HasPrefix(value, "Unhealthy")
			g.readCounts(value)
		case "ScaleUp":
			condition, g.backoff = key, strings.HasPrefix(value, "Backoff")
		case "ScaleDown":
			condition = key
		case "LastTransitionTime":
			if condition == "ScaleUp" {
				g.changed = parseTime(value)
			}
		}
	}
	return g
}

func (g *groupStatus) readCounts(health string) {
	counts := map[string]int{}
	for _, m := range textCount.FindAllStringSubmatch(health, -1) {
		counts[m[1]], _ = strconv.Atoi(m[2]) // The pattern admits only what parses.
	}
	_, hasTarget := counts["cloudProviderTarget"]
	_, hasMax := counts["maxSize"]
	g.sized, g.target, g.min, g.max = hasTarget && hasMax, counts["cloudProviderTarget"], counts["minSize"], counts["maxSize"]
	g.registered, g.notStarted, g.longUnregistered = counts["registered"], counts["notStarted"], counts["longUnregistered"]
}

func (s *status) add(g groupStatus) {
	if s.damaged = s.damaged || g.name == "" || !g.sized; g.name != "" {
		s.groups = append(s.groups, g)
	}
}

// checked distrusts a running autoscaler's list of no groups: text that was cut short reads the same.
func (s status) checked() status {
	s.damaged = s.damaged || len(s.groups) == 0 && !s.initializing
	return s
}

// parseTime reads RFC 3339 or Go's default layout. Anything else gives the zero time, which means unknown.
func parseTime(text string) time.Time {
	text, _, _ = strings.Cut(text, " m=")
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02 15:04:05.999999999 -0700 MST"} {
		if t, err := time.Parse(layout, text); err == nil && t.Year() > 1 {
			return t
		}
	}
	return time.Time{}
}
