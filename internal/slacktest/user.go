package slacktest

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// User is a person in a channel. Change the fields to be someone or somewhere else.
// Its methods fail the test if the app doesn't acknowledge within three seconds.
type User struct {
	ID, Team, Channel string

	server *Server
	// botURL is empty for Socket Mode.
	botURL string
}

// OverSocket returns a user whose actions reach the app by Socket Mode.
func (s *Server) OverSocket() User { return s.OverHTTP("") }

// OverHTTP returns a user whose actions reach the app by signed requests under a base URL.
func (s *Server) OverHTTP(botURL string) User {
	return User{ID: "U0ONCALL", Team: Team, Channel: Channel, server: s, botURL: botURL}
}

// Type runs a line such as "/whatif cpu=1200m", and waits for the answer.
func (u User) Type(line string) Message {
	s := u.server
	s.tb.Helper()
	o := u.begin(u.Channel, "")
	command, text, _ := strings.Cut(line, " ")
	fields := map[string]string{
		"command": command, "text": text, "user_id": u.ID, "team_id": u.Team,
		"channel_id": u.Channel, "channel_name": s.nameOf(u.Channel),
		"response_url": s.responseURL(o), "trigger_id": o.id, "is_enterprise_install": "false",
	}
	form := url.Values{}
	for key, value := range fields {
		form.Set(key, value)
	}
	if ack := u.send("slash_commands", encode(fields), "/slack/commands", form); len(ack) > 0 {
		s.locked(func() { s.respond(&o, ack) })
	}
	return u.awaitResponse(o)
}

// Click presses a message's first button with a label, and waits for the answer.
func (u User) Click(m Message, label string) Message {
	u.server.tb.Helper()
	return u.awaitResponse(u.press(m, label))
}

// OpenForm presses a button, and waits for a modal that has finished loading.
func (u User) OpenForm(m Message, label string) View {
	s := u.server
	s.tb.Helper()
	o := u.press(m, label)
	var opened View
	s.Await("a modal", func() bool {
		s.locked(func() {
			for _, view := range s.views {
				if view.origin.id == o.id && view.wire.CallbackID != "" {
					opened = *view
				}
			}
		})
		return opened.wire.ID != ""
	})
	return opened
}

// Submit types over some of a modal's fields, by label, and submits it. It returns the answer,
// or the errors that the modal shows, by label.
func (u User) Submit(view View, typed map[string]string) (Message, map[string]string) {
	s := u.server
	s.tb.Helper()
	values := maps.Clone(view.Fields)
	if maps.Copy(values, typed); len(values) != len(view.Fields) {
		s.tb.Fatalf("the modal has the fields %v, not all of %v", view.Fields, typed)
	}
	labels := map[string]string{}
	view.wire.State = &viewState{Values: map[string]map[string]inputState{}}
	for _, b := range view.blocks {
		if b.Element != nil {
			labels[b.BlockID] = b.Label.Text
			view.wire.State.Values[b.BlockID] = map[string]inputState{b.Element.ActionID: {b.Element.Type, values[b.Label.Text]}}
		}
	}
	o := u.begin("", "")
	var ack struct {
		Errors map[string]string `json:"errors"`
	}
	if body := u.interact(interaction{Type: "view_submission", TriggerID: o.id, View: &view.wire}); len(body) > 0 {
		if err := json.Unmarshal(body, &ack); err != nil {
			s.tb.Fatalf("the submission's acknowledgement %q: %v", body, err)
		}
	}
	if len(ack.Errors) > 0 {
		shown := map[string]string{}
		for blockID, text := range ack.Errors {
			shown[labels[blockID]] = text
		}
		return Message{}, shown
	}
	direct := "D" + strings.TrimPrefix(u.ID, "U")
	return s.awaitMatch("the form's answer", func(m Message) bool {
		return m.Posted.After(o.at) && m.origin == "" && (m.OnlyFor == u.ID || m.Channel == direct)
	}), nil
}

type (
	interaction struct {
		Type        string       `json:"type"`
		User        identity     `json:"user"`
		Team        identity     `json:"team"`
		TriggerID   string       `json:"trigger_id"`
		ResponseURL string       `json:"response_url,omitempty"`
		Channel     identity     `json:"channel,omitzero"`
		Container   container    `json:"container,omitzero"`
		Message     *wireMessage `json:"message,omitempty"`
		Actions     []action     `json:"actions,omitempty"`
		View        *wireView    `json:"view,omitempty"`
	}
	identity struct {
		ID     string `json:"id"`
		Name   string `json:"name,omitempty"`
		TeamID string `json:"team_id,omitempty"`
	}
	container struct {
		Type        string `json:"type"`
		ChannelID   string `json:"channel_id"`
		MessageTS   string `json:"message_ts"`
		ThreadTS    string `json:"thread_ts,omitempty"`
		IsEphemeral bool   `json:"is_ephemeral"`
	}
	action struct {
		Type     string `json:"type"`
		BlockID  string `json:"block_id"`
		ActionID string `json:"action_id"`
		Value    string `json:"value"`
	}
)

func (u User) press(m Message, label string) origin {
	s := u.server
	s.tb.Helper()
	buttons := m.buttons()
	i := slices.IndexFunc(buttons, func(b element) bool { return b.Text.Text == label })
	if i < 0 {
		s.tb.Fatalf("no button %q in:\n%s", label, m)
	}
	o := u.begin(m.Channel, m.TS)
	click := interaction{
		Type: "block_actions", TriggerID: o.id, ResponseURL: s.responseURL(o),
		Channel:   identity{ID: m.Channel, Name: s.nameOf(m.Channel)},
		Container: container{Type: "message", ChannelID: m.Channel, MessageTS: m.TS, ThreadTS: m.ThreadTS, IsEphemeral: m.OnlyFor != ""},
		Actions:   []action{{Type: "button", BlockID: "b", ActionID: buttons[i].ActionID, Value: buttons[i].Value}},
	}
	// Slack doesn't send an ephemeral message's content back.
	if m.OnlyFor == "" {
		click.Message = new(m.wire(false))
	}
	u.interact(click)
	return o
}

// begin starts an action's three seconds, once the app can be reached.
func (u User) begin(channelID, clicked string) origin {
	s := u.server
	s.tb.Helper()
	if u.botURL == "" {
		s.Await("a Socket Mode connection", func() bool { return s.Sockets() > 0 })
	}
	return s.newOrigin(u.ID, channelID, clicked)
}

func (u User) interact(in interaction) []byte {
	u.server.tb.Helper()
	in.User, in.Team = identity{ID: u.ID, TeamID: u.Team}, identity{ID: Team}
	payload := encode(in)
	return u.send("interactive", payload, "/slack/interactions", url.Values{"payload": {string(payload)}})
}

func (u User) send(kind string, payload []byte, path string, form url.Values) []byte {
	u.server.tb.Helper()
	var (
		ack []byte
		err error
	)
	if u.botURL == "" {
		ack, err = u.server.deliver(kind, payload)
	} else {
		ack, err = postAcknowledged(u.botURL+path, form.Encode())
	}
	if err != nil {
		u.server.tb.Fatalf("sending %s: %v", kind, err)
	}
	return ack
}

func (u User) awaitResponse(o origin) Message {
	u.server.tb.Helper()
	return u.server.awaitMatch("an answer", func(m Message) bool { return m.origin == o.id })
}

func (s *Server) nameOf(channelID string) (name string) {
	s.locked(func() {
		if c := s.channels[channelID]; c != nil {
			name = c.name
		}
	})
	return name
}
