package layout

import "github.com/whypending/whypending/diagnose"

// Action is what a user asks for.
type Action string

// The actions. Explain and WhatIf are also the two slash commands.
const (
	Explain  Action = "explain"
	WhatIf   Action = "whatif"
	Recheck  Action = "recheck"
	AllNodes Action = "nodes"
	// OpenForm asks for the values with which to fill the what-if form.
	OpenForm Action = "form"
	Snooze   Action = "snooze"
	Wake     Action = "wake"
)

// Request is a command, a click or a submitted form. Buttons store it as JSON.
type Request struct {
	Action Action `json:"action"`
	// Text is what was typed after the command. Cluster and Workload override what it names.
	Text string `json:"text,omitempty"`
	// Cluster, and one of Workload and Digest, say what a button is about.
	Cluster  string            `json:"cluster,omitempty"`
	Workload diagnose.Workload `json:"workload,omitzero"`
	Digest   string            `json:"digest,omitempty"`
	// Share asks for the answer to be shown to the whole channel.
	Share bool  `json:"share,omitempty"`
	Asker Asker `json:"asker,omitzero"`
}

// Asker is who made a request and where, as Slack tells it.
type Asker struct {
	User        string `json:"user"`
	Team        string `json:"team"`
	Channel     string `json:"channel"`
	ChannelName string `json:"channelName,omitempty"`
	// Outsider is set when Team is not the workspace in which the app is installed.
	Outsider bool `json:"outsider,omitempty"`
}
