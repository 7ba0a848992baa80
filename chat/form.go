package chat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/card"
	"github.com/whypending/whypending/internal/layout"
	"github.com/whypending/whypending/internal/query"
)

const (
	formCallback = "whatif"
	// otherField is the free-text input. Every other input is named by its change's key.
	otherField  = "other changes"
	inputAction = "value"

	maxFields     = 12
	maxFormState  = 3000
	maxFieldError = 300
	// formPatience is how much of a trigger's three seconds goes on waiting for current values.
	formPatience = 700 * time.Millisecond
)

// formState travels in the modal, since its submission names no channel and may reach any replica.
type formState struct {
	layout.StoredRequest

	Channel string   `json:"channel"`
	Thread  string   `json:"thread,omitempty"`
	Current []string `json:"current,omitempty"`
}

func (s formState) encode() string {
	data, _ := json.Marshal(s) // Strings and integers always encode.
	return string(data)
}

// openForm opens the modal filled in or, if that would let the trigger expire, fills it in later.
func (l *Listener) openForm(ctx context.Context, r Request, trigger string, to responder) error {
	answered := make(chan Response, 1)
	go func() { answered <- l.answer(ctx, r) }()
	var err error
	select {
	case response := <-answered:
		if !response.Answered {
			return l.client.respond(ctx, to, response.Message)
		}
		_, err = l.client.openView(ctx, trigger, form(r, to.thread, response))
	case <-time.After(formPatience):
		var viewID string
		if viewID, err = l.client.openView(ctx, trigger, modal("", Notice("Reading the current values…"))); err == nil {
			err = l.client.updateView(ctx, viewID, form(r, to.thread, <-answered))
		}
	}
	if err != nil {
		advice := fmt.Sprintf("Press the button again, or type /whatif %s cpu=500m in the channel.", r.Workload)
		return errors.Join(err, l.client.respond(ctx, to, Notice("The form didn't open ("+codeOf(err)+"). "+advice)))
	}
	return nil
}

func (c *Client) openView(ctx context.Context, trigger string, view slack.ModalViewRequest) (viewID string, err error) {
	err = c.call(ctx, lane{method: methodOpenView}, func(ctx context.Context) error {
		opened, err := c.api.OpenViewContext(ctx, trigger, view)
		if err == nil {
			viewID = opened.ID
		}
		return err
	})
	return viewID, err
}

func (c *Client) updateView(ctx context.Context, viewID string, view slack.ModalViewRequest) error {
	return persist(ctx, true, func() error {
		return c.call(ctx, lane{method: methodEditView}, func(ctx context.Context) error {
			_, err := c.api.UpdateViewContext(ctx, view, "", "", viewID)
			return err
		})
	})
}

func modal(callback string, text Message) slack.ModalViewRequest {
	return slack.ModalViewRequest{
		Type: slack.VTModal, CallbackID: callback,
		Title: label("What if…"), Close: label("Close"),
		Blocks: slack.Blocks{BlockSet: layout.Card(text).Blocks("")},
	}
}

func label(text string) *slack.TextBlockObject { return card.Label(text, 150) }

// form has a field for each current value. If r is itself a what-if, its changes are filled in.
func form(r Request, thread string, response Response) slack.ModalViewRequest {
	if !response.Answered {
		return modal(formCallback, response.Message)
	}
	asked, _ := query.Parse(r.Text) // The handler has accepted it.
	r.Text = ""
	state := formState{StoredRequest: layout.Stored(r), Channel: r.Asker.Channel, Thread: thread}
	view := modal(formCallback, layout.New(card.Paragraph(card.Essential,
		card.Line{layout.Heading(r.Cluster, r.Workload.String())},
		card.Line{card.Text("Edit any value. Nothing in the cluster is changed.")})))
	for _, word := range response.Current[:min(len(response.Current), maxFields)] {
		if len(state.encode())+len(word) > maxFormState-maxFieldError {
			break
		}
		state.Current = append(state.Current, word)
		key, value, _ := strings.Cut(word, "=")
		if i := slices.IndexFunc(asked.Changes, func(change string) bool { return strings.HasPrefix(change, key+"=") }); i >= 0 {
			value = strings.TrimPrefix(asked.Changes[i], key+"=")
			asked.Changes = slices.Delete(asked.Changes, i, i+1)
		}
		view.Blocks.BlockSet = append(view.Blocks.BlockSet, input(key, value))
	}
	other := input(otherField, strings.Join(asked.Changes, " "))
	other.Hint = label("Such as maxUnavailable=2, tolerate=KEY or selector=KEY=VALUE. /whatif help lists them all.")
	view.Blocks.BlockSet = append(view.Blocks.BlockSet, other)
	view.Submit, view.PrivateMetadata = label("Try it"), state.encode()
	return view
}

func input(field, value string) *slack.InputBlock {
	element := slack.NewPlainTextInputBlockElement(nil, inputAction).WithInitialValue(value)
	return slack.NewInputBlock(field, label(field), nil, element).WithOptional(true)
}

// submit shows a mistake beside its field, and otherwise closes the modal and answers.
func (l *Listener) submit(ctx context.Context, asker Asker, view *slack.View) ack {
	var state formState
	if json.Unmarshal([]byte(view.PrivateMetadata), &state) != nil || view.State == nil {
		return fieldError(otherField, layout.ErrUnreadable)
	}
	r, err := state.Open()
	if err != nil {
		return fieldError(otherField, err)
	}
	changes, field, err := state.changes(func(field string) string { return view.State.Values[field][inputAction].Value })
	if err != nil {
		return fieldError(field, err)
	}
	asker.Channel = state.Channel
	r.Asker, r.Action, r.Text = asker, WhatIf, strings.Join(changes, " ")
	if len(changes) == 0 {
		r.Action = Explain
	}
	started := l.start(ctx, "form", func(ctx context.Context) error {
		return l.client.whisper(ctx, asker, state.Thread, l.answer(ctx, r).Message)
	})
	if !started {
		return ack{ResponseAction: "errors", Errors: map[string]string{otherField: busyText}}
	}
	return ack{}
}

func fieldError(field string, err error) ack {
	return ack{ResponseAction: "errors", Errors: map[string]string{field: card.Label(err.Error(), maxFieldError).Text}}
}

// changes gives the words for the fields that were edited, or the field that is wrong.
func (s formState) changes(typed func(field string) string) (changes []string, wrongField string, err error) {
	for _, current := range s.Current {
		field, _, _ := strings.Cut(current, "=")
		if strings.TrimSpace(typed(field)) == "" {
			continue
		}
		words, err := changesIn(field + "=" + typed(field))
		if err != nil {
			return nil, field, err
		}
		if words = slices.DeleteFunc(words, func(word string) bool { return word == current }); len(words) == 0 {
			continue
		}
		changes = append(changes, words...)
		if _, err := diagnose.ParseChanges(changes); err != nil {
			return nil, field, err
		}
	}
	words, err := changesIn(typed(otherField))
	if changes = append(changes, words...); err == nil && len(changes) > 0 {
		_, err = diagnose.ParseChanges(changes)
	}
	return changes, otherField, err
}

func changesIn(text string) ([]string, error) {
	q, err := query.Parse(text)
	if err == nil && q.String() != strings.Join(q.Changes, " ") {
		return nil, fmt.Errorf("can't read %q: write each value without spaces, as in cpu=500m", text)
	}
	return q.Changes, err
}
