package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/whypending/whypending/diagnose"
)

var (
	clusterName = regexp.MustCompile(`^[\pL\pN][\pL\pN._:/@-]{0,127}$`)
	userID      = regexp.MustCompile(`^[UW][A-Z0-9]+$`)
	channelID   = regexp.MustCompile(`^[CGD][A-Z0-9]+$`)
	teamID      = regexp.MustCompile(`^[TE][A-Z0-9]+$`)
	placeholder = regexp.MustCompile(`\{+\s*\.?\w+\s*\}+`)
)

const quoteChannels = `a name that starts with # needs quotes in YAML`

// faults gathers every bad setting, so that one start-up names them all.
type faults []error

func (f *faults) require(ok bool, key, format string, args ...any) {
	if !ok {
		*f = append(*f, fmt.Errorf("%s: %s", key, fmt.Sprintf(format, args...)))
	}
}

func (c *Config) validate() error {
	var f faults
	f.require(clusterName.MatchString(c.Cluster.Name), "cluster.name",
		"%q must be 1 to 128 letters, digits and ._:/@-, and start with a letter or digit", c.Cluster.Name)
	f.require(isListenAddress(c.HTTP.Addr), "http.addr", "%q is not an address such as :8080 or 127.0.0.1:8080", c.HTTP.Addr)
	f.require(c.Log.Format == LogText || c.Log.Format == LogJSON, "log.format", "%q is not text or json", c.Log.Format)
	f.require(c.Analysis.Budget > 0, "analysis.budget", "must be more than 0")
	f = append(f, within("analysis.avoid", diagnose.CheckAvoid(c.Analysis.Avoid)))
	f.nats(c.NATS)
	f.slack(c.Slack)
	f.alerts(c.Alerts)
	f.access(c.Access)
	f.autoscaler(c.Autoscaler)
	for i, route := range c.Routes {
		key := fmt.Sprintf("routes[%d]", i)
		f.require(route.Channel != "", key+".channel", "missing; %s", quoteChannels)
		f.patterns(key+".namespaces", route.Namespaces)
	}
	for i, link := range c.Links {
		f.link(fmt.Sprintf("links[%d]", i), link)
	}
	return errors.Join(f...)
}

func (f *faults) nats(n NATS) {
	f.require(n.URL == "" || isNATSURL(n.URL.Reveal()), "nats.url", "want URLs such as nats://host:4222, with commas between them")
	f.require(n.Replicas >= 1 && n.Replicas <= 5, "nats.replicas", "%d is not from 1 to 5", n.Replicas)
	f.require(n.URL != "" || n.Replicas <= 1, "nats.replicas", "the embedded server keeps one copy; set nats.url for more")
	f.require(n.Password == "" || n.User != "", "nats.password", "needs nats.user")
	f.require((n.TLS.CertFile == "") == (n.TLS.KeyFile == ""), "nats.tls.cert_file", "goes together with nats.tls.key_file")
}

func (f *faults) slack(s Slack) {
	f.require(!strings.HasPrefix(s.BotToken.Reveal(), "xapp-"), "slack.bot_token", "is an app-level token; the bot token starts with xoxb-")
	f.require(!strings.HasPrefix(s.AppToken.Reveal(), "xox"), "slack.app_token", "is a bot or user token; the app-level token starts with xapp-")
	f.require(s.BotToken == "" || s.Channel != "", "slack.channel", "is needed with slack.bot_token; %s", quoteChannels)
	f.require(isWebURL(s.APIURL), "slack.api_url", "want a URL such as https://slack.com/api/")
}

func (f *faults) alerts(a Alerts) {
	f.require(a.Grace >= 0, "alerts.grace", "can't be negative")
	f.require(a.Relapse >= 0, "alerts.relapse", "can't be negative")
	f.require(a.Reminder >= 0, "alerts.reminder", "can't be negative")
	f.require(a.ResolveAfter >= 0, "alerts.resolve_after", "can't be negative")
	f.require(a.Snooze >= time.Minute, "alerts.snooze", "must be at least 1m")
	f.require(a.Sweep >= 10*time.Millisecond, "alerts.sweep", "must be 10ms or more")
}

func (f *faults) access(a Access) {
	f.require(a.RateLimit >= 0, "access.rate_limit", "can't be negative")
	f.ids("access.teams", a.Teams, teamID, "T0123ABCD")
	for i, rule := range a.Rules {
		key := fmt.Sprintf("access.rules[%d]", i)
		f.require(len(rule.Namespaces) > 0, key+".namespaces", `missing; write ["*"] for all`)
		f.patterns(key+".namespaces", rule.Namespaces)
		f.ids(key+".users", rule.Users, userID, "U0123ABCD")
		f.ids(key+".channels", rule.Channels, channelID, "C0123ABCD")
	}
}

func (f *faults) ids(key string, ids []string, form *regexp.Regexp, example string) {
	for _, id := range ids {
		f.require(form.MatchString(id), key, "%q is not a Slack ID such as %s", id, example)
	}
}

func (f *faults) patterns(key string, patterns Patterns) {
	for _, pattern := range patterns {
		_, err := path.Match(pattern, "")
		f.require(err == nil && pattern != "", key, "%q is not a name or a pattern such as team-*", pattern)
	}
}

func (f *faults) link(key string, link Link) {
	expanded := link.Expand("x", diagnose.Workload{Kind: "x", Namespace: "x", Name: "x"}, "x")
	unknown := placeholder.FindString(expanded)
	f.require(link.Title != "", key+".title", "missing")
	f.require(unknown == "", key+".url", "has a placeholder that is not one of {cluster}, {namespace}, {kind}, {name} and {cause}")
	f.require(unknown != "" || isWebURL(expanded), key+".url", "%q is not an http or https URL", link.URL)
}

func (f *faults) autoscaler(a Autoscaler) {
	namespace, name, _ := strings.Cut(a.StatusConfigMap, "/")
	f.require(len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) == 0,
		"autoscaler.status_config_map", "%q is not namespace/name", a.StatusConfigMap)
	f.require(a.PoolLabel == "" || len(validation.IsQualifiedName(a.PoolLabel)) == 0,
		"autoscaler.pool_label", "%q is not a label key", a.PoolLabel)
	f.require(a.MaxNodes >= 0, "autoscaler.max_nodes", "can't be negative")
	f.require(a.ProvisionTime > 0, "autoscaler.provision_time", "must be more than 0")
	f.quantities("autoscaler.max_resources", a.MaxResources)
	for i, group := range a.Groups {
		key := fmt.Sprintf("autoscaler.groups[%d]", i)
		f.require(group.Name != "", key+".name", "missing")
		f.require(!group.Allocatable.Cpu().IsZero() && !group.Allocatable.Memory().IsZero(), key+".allocatable", "needs cpu and memory")
		f.quantities(key+".allocatable", group.Allocatable)
		f.quantities(key+".capacity", group.Capacity)
	}
}

func (f *faults) quantities(key string, list corev1.ResourceList) {
	for name, quantity := range list {
		f.require(quantity.Sign() >= 0, key+"."+string(name), "can't be negative")
	}
}

func isListenAddress(addr string) bool {
	_, port, err := net.SplitHostPort(addr)
	_, portErr := strconv.ParseUint(port, 10, 16)
	return err == nil && portErr == nil
}

func isWebURL(text string) bool { return isURL(text, "http", "https") }

func isNATSURL(text string) bool {
	for server := range strings.SplitSeq(text, ",") {
		if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		if !isURL(server, "nats", "tls", "ws", "wss") {
			return false
		}
	}
	return true
}

func isURL(text string, schemes ...string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && slices.Contains(schemes, u.Scheme)
}
