package layout

import (
	"encoding/json"
	"errors"

	"github.com/whypending/whypending/internal/card"
)

// storedVersion is the version of what buttons and forms store in Slack.
const storedVersion = 1

// StoredRequest is a button's value. Old messages keep their buttons, so later releases read it.
type StoredRequest struct {
	Request

	Version int `json:"v"`
}

// Stored is what a button or a form keeps of the request. Who asks is never taken from it.
func Stored(r Request) StoredRequest {
	r.Asker = Asker{}
	return StoredRequest{Request: r, Version: storedVersion}
}

// button makes a button that sends the request with another action, to be answered privately.
func (r Request) button(label string, action Action) card.Button {
	r.Action, r.Share = action, false
	return card.Button{Label: label, Action: string(action), Value: encode(Stored(r))}
}

// shareButton asks again, because Slack doesn't send back the content of a private message.
func (r Request) shareButton() card.Button {
	r.Share = true
	return card.Button{Label: "Share to channel", Action: "share", Value: encode(Stored(r))}
}

func encode[T StoredRequest | card.Card](value T) string {
	data, _ := json.Marshal(value) // Strings and integers always encode.
	return string(data)
}

// ErrUnreadable is for the person who pressed the button.
var ErrUnreadable = errors.New("this was made by another version of whypending; ask again with /whypending")

// Open refuses a version that this release would misread.
func (s StoredRequest) Open() (Request, error) {
	if s.Version != storedVersion {
		return Request{}, ErrUnreadable
	}
	return s.Request, nil
}

// DecodeButton reads the request that a pressed button sends back.
func DecodeButton(value string) (Request, error) {
	var stored StoredRequest
	if json.Unmarshal([]byte(value), &stored) != nil {
		return Request{}, ErrUnreadable
	}
	return stored.Open()
}
