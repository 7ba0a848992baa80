package slacktest

import (
	"encoding/json"
	"errors"
	"html"
	"time"
)

const (
	maxViewBlocks = 100
	maxViewBytes  = 250_000
)

// View is an open modal.
type View struct {
	// Fields maps each input's label to its initial value.
	Fields map[string]string
	// Text is what the modal says.
	Text string

	wire   wireView
	blocks []block
	origin origin
}

type wireView struct {
	ID              string          `json:"id"`
	Hash            string          `json:"hash"`
	Type            string          `json:"type"`
	CallbackID      string          `json:"callback_id"`
	PrivateMetadata string          `json:"private_metadata"`
	Title           *textObject     `json:"title"`
	Submit          *textObject     `json:"submit,omitempty"`
	Close           *textObject     `json:"close,omitempty"`
	Blocks          json.RawMessage `json:"blocks"`
	State           *viewState      `json:"state,omitempty"`
}

type (
	viewState struct {
		Values map[string]map[string]inputState `json:"values"`
	}
	inputState struct {
		Type  string `json:"type"`
		Value string `json:"value,omitempty"`
	}
	viewCall struct {
		TriggerID string   `json:"trigger_id"`
		ViewID    string   `json:"view_id"`
		Hash      string   `json:"hash"`
		View      wireView `json:"view"`
	}
)

func (s *Server) openView(c call) result {
	var request viewCall
	if err := json.Unmarshal(c.body, &request); err != nil {
		return s.violate("invalid_json", err)
	}
	o := s.origins[request.TriggerID]
	switch {
	case o == nil:
		return refuse("invalid_trigger_id")
	case o.triggered:
		return refuse("exchanged_trigger_id")
	case time.Since(o.at) > ackDeadline:
		return refuse("expired_trigger_id")
	}
	o.triggered = true
	return s.showView(s.newID("V"), request.View, *o, len(c.body))
}

func (s *Server) updateView(c call) result {
	var request viewCall
	if err := json.Unmarshal(c.body, &request); err != nil {
		return s.violate("invalid_json", err)
	}
	open := s.views[request.ViewID]
	switch {
	case open == nil:
		return refuse("not_found")
	case request.Hash != "" && request.Hash != open.wire.Hash:
		return refuse("hash_conflict")
	}
	return s.showView(request.ViewID, request.View, open.origin, len(c.body))
}

func (s *Server) showView(id string, wire wireView, from origin, size int) result {
	wire.ID, wire.Hash = id, s.newID("hash")
	if _, err := checkBlocks(wire.Blocks, maxViewBlocks); err != nil {
		return s.violate("invalid_arguments", err)
	}
	view := &View{Fields: map[string]string{}, wire: wire, origin: from}
	view.blocks, _ = parseBlocks(wire.Blocks)
	view.Text = html.UnescapeString(show(view.blocks))
	for _, b := range view.blocks {
		if b.Element != nil {
			view.Fields[b.Label.Text] = b.Element.InitialValue
		}
	}
	if err := errors.Join(view.check(), within("view bytes", size, 0, maxViewBytes)); err != nil {
		return s.violate("invalid_arguments", err)
	}
	s.views[id] = view
	return result{View: &wire}
}

func (v *View) check() error {
	const maxTitle = 24
	problems := []error{
		v.wire.Title.checkPlain("title", maxTitle),
		length("private_metadata", v.wire.PrivateMetadata, 0, 3000),
		length("callback_id", v.wire.CallbackID, 0, 255),
	}
	if len(v.Fields) > 0 {
		problems = append(problems, v.wire.Submit.checkPlain("submit", maxTitle))
	}
	if v.wire.Close != nil {
		problems = append(problems, v.wire.Close.checkPlain("close", maxTitle))
	}
	return errors.Join(problems...)
}
