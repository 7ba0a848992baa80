package chat

import (
	"context"
	"encoding/json"

	"github.com/whypending/whypending/chat/internal/card"
	"github.com/whypending/whypending/diagnose"
)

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
	// Text is what was typed after the command or, with a Workload, a what-if's changes.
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

// Response answers a Request.
type Response struct {
	Message Message `json:"message"`
	// Answered is false for a refusal or an error, which is never shared and opens no form.
	Answered bool `json:"answered,omitempty"`
	// Current fills the form of an OpenForm request, in words such as "cpu=1500m".
	Current []string `json:"current,omitempty"`
}

// Handler answers requests. It is called concurrently.
type Handler interface {
	Handle(ctx context.Context, r Request) Response
}

// storedVersion is the version of what buttons and forms store in Slack.
const storedVersion = 1

// storedRequest is a button's value. Old messages keep their buttons, so later releases read it.
type storedRequest struct {
	Request

	Version int `json:"v"`
}

// button makes a button that sends the request with another action.
func (r Request) button(label string, action Action) card.Button {
	r.Action, r.Asker = action, Asker{}
	value, _ := json.Marshal(storedRequest{Request: r, Version: storedVersion}) //nolint:errchkjson // strings always encode
	return card.Button{Label: label, Action: string(action), Value: string(value)}
}
