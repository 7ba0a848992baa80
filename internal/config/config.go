// Package config reads the services' settings from a YAML file and the environment.
// config.example.yaml explains each one.
package config

import (
	"log/slog"
	"slices"
	"time"

	"github.com/whypending/whypending/diagnose"
)

// Config is every setting. A field's key is the path of its yaml tags, such as slack.bot_token.
type Config struct {
	Cluster    Cluster    `yaml:"cluster"`
	NATS       NATS       `yaml:"nats"`
	Slack      Slack      `yaml:"slack"`
	HTTP       HTTP       `yaml:"http"`
	Alerts     Alerts     `yaml:"alerts"`
	Routes     []Route    `yaml:"routes"`
	Links      []Link     `yaml:"links"`
	Access     Access     `yaml:"access"`
	Analysis   Analysis   `yaml:"analysis"`
	Autoscaler Autoscaler `yaml:"autoscaler"`
	Log        Log        `yaml:"log"`
}

// Cluster names the cluster that this process serves.
type Cluster struct {
	// Name can hold dots, colons and slashes: encode it for subjects and keys.
	Name string `yaml:"name"`
	// Context is only printed in commands. It doesn't choose the cluster.
	Context string `yaml:"context"`
}

// NATS says how to reach the bus.
type NATS struct {
	// URL is empty for an embedded server. It is a secret because it can hold a password.
	URL Secret `yaml:"url"`
	// StoreDir is where the embedded server keeps its data; a temporary folder when empty.
	StoreDir        string `yaml:"store_dir"`
	CredentialsFile string `yaml:"credentials_file"`
	User            string `yaml:"user"`
	Password        Secret `yaml:"password"`
	Token           Secret `yaml:"token"`
	TLS             TLS    `yaml:"tls"`
	Replicas        int    `yaml:"replicas"`
}

// TLS names PEM files.
type TLS struct {
	CAFile   string `yaml:"ca_file"`
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
}

// Slack says how to reach Slack.
type Slack struct {
	BotToken      Secret `yaml:"bot_token"`
	AppToken      Secret `yaml:"app_token"`
	SigningSecret Secret `yaml:"signing_secret"`
	// APIURL always ends in a slash once loaded.
	APIURL  string `yaml:"api_url"`
	Channel string `yaml:"channel"`
	// AllowedChannels are those that an annotation may name.
	AllowedChannels []string `yaml:"allowed_channels"`
}

// HTTP is the listener for probes, metrics and Slack's routes.
type HTTP struct {
	Addr string `yaml:"addr"`
}

// Alerts says when to speak.
type Alerts struct {
	Grace time.Duration `yaml:"grace"`
	// Relapse is how long after resolving a workload reopens its old thread.
	Relapse time.Duration `yaml:"relapse"`
	// Reminder is the time between reminders; 0 is none.
	Reminder time.Duration `yaml:"reminder"`
	// MinPriority is the lowest pod priority that gets an alert.
	MinPriority int32         `yaml:"min_priority"`
	Sweep       time.Duration `yaml:"sweep"`
	// ResolveAfter is how long a workload must look healthy.
	ResolveAfter time.Duration `yaml:"resolve_after"`
	// Snooze is how long the Snooze button silences a thread.
	Snooze time.Duration `yaml:"snooze"`
}

// Analysis tunes the engine.
type Analysis struct {
	Avoid []string `yaml:"avoid"`
	// Budget is the time that one workload's fix search may take.
	Budget            time.Duration `yaml:"budget"`
	Schedulers        []string      `yaml:"schedulers"`
	RedactTaintValues bool          `yaml:"redact_taint_values"`
}

// Log says what to log and how.
type Log struct {
	Level  slog.Level `yaml:"level"`
	Format LogFormat  `yaml:"format"`
}

// LogFormat is the encoding of log lines.
type LogFormat string

// The log formats.
const (
	LogText LogFormat = "text"
	LogJSON LogFormat = "json"
)

// Default returns the settings that hold when nothing is set.
func Default() *Config {
	return &Config{
		Cluster: Cluster{Name: "cluster"},
		NATS:    NATS{Replicas: 1},
		Slack:   Slack{APIURL: "https://slack.com/api/"},
		HTTP:    HTTP{Addr: ":8080"},
		Alerts: Alerts{
			Grace:        2 * time.Minute,
			Relapse:      30 * time.Minute,
			Sweep:        30 * time.Second,
			ResolveAfter: 15 * time.Second,
			Snooze:       4 * time.Hour,
		},
		Access:   Access{RateLimit: 30},
		Analysis: Analysis{Budget: 2 * time.Second},
		Autoscaler: Autoscaler{
			StatusConfigMap: "kube-system/cluster-autoscaler-status",
			PriorityCutoff:  -10,
			ProvisionTime:   15 * time.Minute,
		},
		Log: Log{Level: slog.LevelInfo, Format: LogText},
	}
}

// Options gives the engine's options for a question asked at now.
func (c *Config) Options(now time.Time) diagnose.Options {
	return diagnose.Options{
		Now: now,
		// Clipped, so that a caller who appends doesn't write into the settings.
		Avoid:             slices.Clip(c.Analysis.Avoid),
		KubeContext:       c.Cluster.Context,
		RedactTaintValues: c.Analysis.RedactTaintValues,
		Schedulers:        c.Analysis.Schedulers,
		Autoscaler:        c.Autoscaler.Settings(),
	}
}
