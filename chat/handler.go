package chat

import (
	"context"

	"github.com/whypending/whypending/internal/layout"
)

type (
	// Request is a command, a click or a submitted form: an Action, the Text typed after the command,
	// the Cluster and the Workload or Digest that a button is about, whether to Share, and the Asker.
	Request = layout.Request
	// Asker is who made a request and where: User, Team, Channel and ChannelName. Outsider is set
	// when Team is not the workspace in which the app is installed.
	Asker = layout.Asker
	// Action is what a user asks for. A later release may add more.
	Action = layout.Action
)

// The actions. Explain and WhatIf are also the two slash commands.
const (
	Explain  = layout.Explain
	WhatIf   = layout.WhatIf
	AllNodes = layout.AllNodes
	// OpenForm asks for the values with which to fill the what-if form.
	OpenForm = layout.OpenForm
	// Recheck, Snooze and Wake come from the buttons of the bot's own alerts.
	Recheck = layout.Recheck
	Snooze  = layout.Snooze
	Wake    = layout.Wake
)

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
