package config

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/whypending/whypending/diagnose"
)

// Patterns are names in which * stands for any run of characters, such as "team-*".
type Patterns []string

// Match reports whether any pattern matches name. An empty list matches nothing.
func (p Patterns) Match(name string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // Load has refused malformed patterns.
		return matched
	})
}

// Route sends the alerts that it matches to a channel. A condition left empty matches all.
type Route struct {
	Cluster    string            `yaml:"cluster"`
	Namespaces Patterns          `yaml:"namespaces"`
	Labels     map[string]string `yaml:"labels"`
	Channel    string            `yaml:"channel"`
}

// Matches reports whether a workload with these labels takes this route.
func (r Route) Matches(cluster, namespace string, workloadLabels map[string]string) bool {
	return (r.Cluster == "" || r.Cluster == cluster) &&
		(len(r.Namespaces) == 0 || r.Namespaces.Match(namespace)) &&
		labels.SelectorFromValidatedSet(r.Labels).Matches(labels.Set(workloadLabels))
}

// ChannelFor gives the channel of the first route that matches, or else slack.channel.
func (c *Config) ChannelFor(namespace string, workloadLabels map[string]string) string {
	for _, route := range c.Routes {
		if route.Matches(c.Cluster.Name, namespace, workloadLabels) {
			return route.Channel
		}
	}
	return c.Slack.Channel
}

// Link is a dashboard or runbook to offer with each alert.
type Link struct {
	Title string `yaml:"title"`
	// URL can hold {cluster}, {namespace}, {kind}, {name} and {cause}.
	URL string `yaml:"url"`
}

// Expand fills in the link's placeholders, escaped for any part of a URL.
func (l Link) Expand(cluster string, w diagnose.Workload, cause diagnose.Code) string {
	escape := func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }
	return strings.NewReplacer(
		"{cluster}", escape(cluster),
		"{namespace}", escape(w.Namespace),
		"{kind}", escape(w.Kind),
		"{name}", escape(w.Name),
		"{cause}", escape(string(cause)),
	).Replace(l.URL)
}

// Access says who may ask about what.
type Access struct {
	// Rules each grant something. With none, anyone in the workspace may ask about anything.
	Rules []AccessRule `yaml:"rules"`
	// Teams are workspace IDs to accept besides the app's own, for Enterprise Grid.
	Teams []string `yaml:"teams"`
	// RateLimit is how many questions one user may ask in a minute; 0 is no limit.
	RateLimit int `yaml:"rate_limit"`
}

// AccessRule lets Users, when in Channels, ask about Namespaces. Users and Channels are Slack
// IDs, since names can be changed; one left empty means any.
type AccessRule struct {
	Users      []string `yaml:"users"`
	Channels   []string `yaml:"channels"`
	Namespaces Patterns `yaml:"namespaces"`
}
