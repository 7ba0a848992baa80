package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"

	"github.com/whypending/whypending/diagnose"
)

const example = "../../config.example.yaml"

func load(t testing.TB, text string) (*Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "settings.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func mustLoad(t *testing.T, text string) *Config {
	t.Helper()
	c, err := load(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestExampleShowsTheDefaults(t *testing.T) {
	if diff := cmp.Diff(Default(), mustLoad(t, read(t, example)), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-defaults +example):\n%s", diff)
	}
}

func TestEverySettingIsDocumented(t *testing.T) {
	fields := settings(reflect.ValueOf(Default()).Elem(), "")
	root, err := parseFile(example)
	if err != nil {
		t.Fatal(err)
	}
	inExample := map[string]any{}
	if err := collect(root, "", fields, inExample); err != nil {
		t.Fatal(err)
	}
	manual := read(t, "../../docs/settings.md")
	for key := range fields {
		if inExample[key] == nil {
			t.Errorf("config.example.yaml lacks %s", key)
		}
		if !strings.Contains(manual, "`"+key+"`") {
			t.Errorf("docs/settings.md lacks %s", key)
		}
		if serviceLink.MatchString(Variable(key)) {
			t.Errorf("Kubernetes could set %s for a Service", Variable(key))
		}
	}
}

func TestCommentedSamplesOfTheExampleLoad(t *testing.T) {
	text := regexp.MustCompile(`(?m) \[\]\n( *#  -)`).ReplaceAllString(read(t, example), "\n$1")
	c := mustLoad(t, regexp.MustCompile(`(?m)^( *)#(  [- ])`).ReplaceAllString(text, "$1$2"))

	checkout := map[string]string{"app.kubernetes.io/part-of": "checkout", "tier": "web"}
	c.Cluster.Name, c.Slack.Channel = "prod", "C0REST"
	for namespace, want := range map[string]string{"shop": "#checkout-oncall", "team-a": "#checkout-oncall", "batch": "C0REST"} {
		if got := c.ChannelFor(namespace, checkout); got != want {
			t.Errorf("channel for %s = %s, want %s", namespace, got, want)
		}
	}
	if got := c.ChannelFor("shop", nil); got != "C0REST" {
		t.Errorf("channel without the label = %s", got)
	}
	link := c.Links[0].Expand("prod", diagnose.Workload{Namespace: "shop", Name: "a b&c"}, "")
	if want := "https://grafana.example.com/d/pods?var-namespace=shop&var-workload=a%20b%26c"; link != want {
		t.Errorf("link = %s, want %s", link, want)
	}
	if len(c.Access.Rules) != 2 || !c.Access.Rules[1].Namespaces.Match("anything") {
		t.Errorf("rules = %+v", c.Access.Rules)
	}
	shape := c.Options(time.Now()).Autoscaler.Groups[0]
	taint := corev1.Taint{Key: "nvidia.com/gpu", Value: "true", Effect: corev1.TaintEffectNoSchedule}
	if shape.Group != "gpu" || shape.Taints[0] != taint || shape.Allocatable.Cpu().MilliValue() != 7910 || shape.Allocatable.Name("nvidia.com/gpu", "").Value() != 1 {
		t.Errorf("shape = %+v", shape)
	}
}

func TestVariablesWinOverTheFile(t *testing.T) {
	for name, value := range map[string]string{
		"ALERTS_GRACE": "5s", "SLACK_BOT_TOKEN": "xoxb-1\n", "SLACK_CHANNEL": "#ops", "SLACK_API_URL": "http://127.0.0.1:1/api",
		"ANALYSIS_AVOID": "tolerate, add-nodes", "ANALYSIS_REDACT_TAINT_VALUES": "true", "LOG_LEVEL": "DEBUG", "HTTP_ADDR": "",
		"ROUTES": `[{"labels": {"Team.io/Name": "A"}, "channel": "C1"}]`, "AUTOSCALER_PRIORITY_CUTOFF": "-5",
	} {
		t.Setenv(envPrefix+name, value)
	}
	want := Default()
	want.Cluster.Name, want.Alerts.Grace, want.Log.Level, want.Autoscaler.PriorityCutoff = "1.10", 5*time.Second, slog.LevelDebug, -5
	want.Slack.BotToken, want.Slack.Channel, want.Slack.APIURL = "xoxb-1", "#ops", "http://127.0.0.1:1/api/"
	want.Analysis.Avoid, want.Analysis.RedactTaintValues = []string{"tolerate", "add-nodes"}, true
	want.Routes = []Route{{Labels: map[string]string{"Team.io/Name": "A"}, Channel: "C1"}}
	if diff := cmp.Diff(want, mustLoad(t, "cluster: {name: 1.10}\nalerts: {grace: 1h}\nroutes: [{channel: a}, {channel: b}]")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestServiceLinksAreNotSettings(t *testing.T) {
	for _, name := range []string{
		"PORT", "SERVICE_HOST", "SERVICE_PORT", "SERVICE_PORT_HTTP", "PORT_8080_TCP", "PORT_8080_TCP_ADDR",
		"NATS_PORT", "NATS_PORT_4222_TCP_PROTO", "BOT_SERVICE_HOST",
	} {
		t.Setenv(envPrefix+name, "tcp://10.0.0.1:8080")
	}
	if diff := cmp.Diff(Default(), mustLoad(t, "")); diff != "" {
		t.Error(diff)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const plain = "cluster:\n  name: prod\nalerts:\n  grace: 90s\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(plain, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + plain,
		"UTF-16":          utf16,
		"markers":         "---\n" + plain + "---\n",
		"JSON":            `{"cluster": {"name": "prod"}, "alerts": {"grace": "90s"}}`,
		"dotted keys":     "cluster.name: prod\nalerts.grace: 90s",
		"empty section":   plain + "slack:\n",
		"anchors":         "alerts: {grace: &time 90s, relapse: *time}\ncluster: {<<: {name: prod}}",
	} {
		t.Run(name, func(t *testing.T) {
			if c := mustLoad(t, text); c.Cluster.Name != "prod" || c.Alerts.Grace != 90*time.Second {
				t.Errorf("name %q, grace %s", c.Cluster.Name, c.Alerts.Grace)
			}
		})
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, test := range []struct{ file, variable, want string }{
		{file: "alerts:\n  grase: 1m", want: "line 2: alerts.grase: unknown key; the nearest known one is alerts.grace"},
		{file: "slak: {channel: a}", want: "nearest known one is slack"},
		{file: "slack: {botToken: a}", want: "nearest known one is slack.bot_token"},
		{file: "routes: [{chanel: a}]", want: "routes[0].chanel: unknown key; the nearest known one is routes[0].channel"},
		{file: "alerts: {grace: 120}", want: `alerts.grace: "120" is not a time with its unit`},
		{file: "alerts: {grace: -1m}", want: "alerts.grace: can't be negative"},
		{file: "alerts: {grace: [1m]}", want: "alerts.grace: want one value"},
		{file: "alerts: {min_priority: 1.5}", want: `alerts.min_priority: "1.5" is not a whole number`},
		{file: "alerts: 5m", want: `alerts: want "key: value" lines`},
		{file: "alerts: {grace: 1m}\nalerts.grace: 2m", want: "alerts.grace: set twice"},
		{file: "log: {level: info}\nlog: {format: json}", want: `"log" already defined`},
		{file: "log: {level: loud}", want: "log.level"},
		{file: "log: {format: xml}", want: "log.format"},
		{file: "log: {}\n---\nhttp: {}", want: "a second YAML document"},
		{file: "slack:\n  bot_token: xoxb-1\n  channel: #ops", want: "slack.channel: is needed with slack.bot_token; a name that starts with # needs quotes"},
		{file: "slack:\n  allowed_channels:\n  - #ops", want: "slack.allowed_channels[0]: empty"},
		{file: "slack: {bot_token: xapp-1, channel: a}", want: "slack.bot_token: is an app-level token"},
		{file: "slack: {api_url: slack.com}", want: "slack.api_url"},
		{file: "http: {addr: 8080}", want: "http.addr"},
		{file: "cluster: {name: my cluster}", want: "cluster.name"},
		{file: "nats: {url: 'http://nats'}", want: "nats.url"},
		{file: "nats: {replicas: 3}", want: "nats.replicas: the embedded server"},
		{file: "routes: {channel: a}", want: "routes: want a list"},
		{file: "routes: [{namespaces: ['[a'], channel: a}]", want: "routes[0].namespaces"},
		{file: "links: [{title: a, url: 'https://a/{{.Name}}'}]", want: "links[0].url: has a placeholder"},
		{file: "links: [{title: a, url: 'javascript:a'}]", want: "links[0].url"},
		{file: "access: {rules: [{users: [alice], namespaces: [a]}]}", want: `access.rules[0].users: "alice" is not a Slack ID`},
		{file: "access: {rules: [{users: [U1]}]}", want: "access.rules[0].namespaces: missing"},
		{file: "access:\n  rules:\n  - channels: #ops\n    namespaces: [a]", want: "access.rules[0].channels: empty"},
		{file: "autoscaler: {max_resources: {memory: 16GB}}", want: `autoscaler.max_resources.memory: "16GB" is not a quantity`},
		{file: "autoscaler: {groups: [{name: a, taints: [gpu]}]}", want: `autoscaler.groups[0].taints[0]: "gpu" is not a taint`},
		{file: strings.Repeat("#", maxFileSize+1), want: "limit of 1 MiB"},
		{variable: "ALERT_GRACE=1m", want: "unknown variable WHYPENDING_ALERT_GRACE; the nearest known one is WHYPENDING_ALERTS_GRACE"},
		{variable: "ALERTS_GRACE=soon", want: `WHYPENDING_ALERTS_GRACE: alerts.grace: "soon" is not a time`},
		{variable: "ROUTES=[{", want: "WHYPENDING_ROUTES: routes: want YAML or JSON"},
	} {
		t.Run(test.want, func(t *testing.T) {
			if name, value, ok := strings.Cut(test.variable, "="); ok {
				t.Setenv(envPrefix+name, value)
			}
			if _, err := load(t, test.file); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("error = %v", err)
			}
		})
	}
}

func TestSecretsNeverPrint(t *testing.T) {
	const secret = "hunter2"
	c := mustLoad(t, strings.ReplaceAll("slack: {bot_token: S, app_token: S, signing_secret: S, channel: a}\n"+
		"nats: {url: 'nats://u:S@nats', user: u, password: S, token: S}", "S", secret))
	if c.Slack.BotToken.Reveal() != secret {
		t.Fatal("the secret was not read")
	}
	var out bytes.Buffer
	fmt.Fprintf(&out, "%v %+v %#v %s %q %x", c, c, c, c.Slack.BotToken, c.NATS.URL, c.NATS.Token)
	if err := json.NewEncoder(&out).Encode(c); err != nil {
		t.Fatal(err)
	}
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "all", c, "one", c.Slack.AppToken)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "all", c, "one", c.Slack.AppToken)
	for _, bad := range []string{"nats: {url: 'http://u:S@nats'}", "slack: {bot_token: [S]}", "slack: {bot_tokn: S}", "slack: S"} {
		_, err := load(t, strings.ReplaceAll(bad, "S", secret))
		fmt.Fprint(&out, err.Error())
	}
	if strings.Contains(out.String(), secret) {
		t.Errorf("the secret shows in:\n%s", &out)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(read(f, example))
	f.Add("routes: &a [{labels: {a: b}, namespaces: *a}]")
	f.Add("autoscaler: {groups: [{name: a, taints: [a=b:NoSchedule], allocatable: {cpu: 1, memory: 1e9}}]}")
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := load(t, text); err == nil && c.validate() != nil {
			t.Errorf("loaded settings that are not valid: %+v", c)
		}
	})
}

func FuzzVariable(f *testing.F) {
	keys := slices.Sorted(maps.Keys(settings(reflect.ValueOf(Default()).Elem(), "")))
	for i := range keys {
		for _, text := range []string{"1m", "a, b", "[{channel: a}]", "{cpu: 1}"} {
			f.Add(uint(i), text)
		}
	}
	f.Fuzz(func(t *testing.T, i uint, text string) {
		key := keys[i%uint(len(keys))]
		err := decodeVariable(text, settings(reflect.ValueOf(Default()).Elem(), "")[key], key)
		if err != nil && !strings.Contains(err.Error(), key) {
			t.Errorf("the error doesn't name %s: %v", key, err)
		}
	})
}
