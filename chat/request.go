package chat

import (
	"context"
	"encoding/json"
	"errors"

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

// stored is what a button or a form keeps of the request. Who asks is never taken from it.
func (r Request) stored() storedRequest {
	r.Asker = Asker{}
	return storedRequest{Request: r, Version: storedVersion}
}

// button makes a button that sends the request with another action, to be answered privately.
func (r Request) button(label string, action Action) card.Button {
	r.Action, r.Share = action, false
	return card.Button{Label: label, Action: string(action), Value: encode(r.stored())}
}

// shareButton asks again, because Slack doesn't send back the content of a private message.
func (r Request) shareButton() card.Button {
	r.Share = true
	return card.Button{Label: "Share to channel", Action: "share", Value: encode(r.stored())}
}

func encode[T storedRequest | formState | card.Card](value T) string {
	data, _ := json.Marshal(value) // Strings and integers always encode.
	return string(data)
}

var errUnreadable = errors.New("this was made by another version of whypending; ask again with /whypending")

func (s storedRequest) open() (Request, error) {
	if s.Version != storedVersion {
		return Request{}, errUnreadable
	}
	return s.Request, nil
}

func decodeButton(value string) (Request, error) {
	var stored storedRequest
	if json.Unmarshal([]byte(value), &stored) != nil {
		return Request{}, errUnreadable
	}
	return stored.open()
}
