package slacktest

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"
)

const maxResponses = 5

// origin is a command or a click: it owns a response URL and a trigger.
type origin struct {
	id, user, channel string
	// clicked is the timestamp of the message that holds the button.
	clicked   string
	at        time.Time
	responses int
	triggered bool
}

func (s *Server) newOrigin(user, channelID, clicked string) origin {
	o := origin{user: user, channel: channelID, clicked: clicked, at: time.Now()}
	s.locked(func() {
		o.id = s.newID("origin")
		s.origins[o.id] = new(o)
	})
	return o
}

func (s *Server) responseURL(o origin) string { return s.web.URL + "/respond/" + o.id }

type response struct {
	Text            string          `json:"text"`
	Blocks          json.RawMessage `json:"blocks"`
	ResponseType    string          `json:"response_type"`
	ThreadTS        string          `json:"thread_ts"`
	ReplaceOriginal *bool           `json:"replace_original"`
	DeleteOriginal  bool            `json:"delete_original"`
}

func (s *Server) serveResponse(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.answer(w, methodRespond, "", func() result {
		o := s.origins[r.PathValue("origin")]
		if o == nil {
			return refuse("invalid_url")
		}
		if o.responses++; o.responses > maxResponses {
			return s.violate("used_url", errors.New("a response URL was used more than five times"))
		}
		return s.respond(o, body)
	})
}

func (s *Server) respond(o *origin, body []byte) result {
	var r response
	if err := json.Unmarshal(body, &r); err != nil {
		return s.violate("invalid_payload", err)
	}
	// The answer to a click replaces the clicked message unless it says otherwise.
	if r.DeleteOriginal || r.ReplaceOriginal == nil || *r.ReplaceOriginal {
		s.remove(o.clicked)
	}
	if r.DeleteOriginal && r.Text == "" {
		return result{}
	}
	m := Message{Channel: o.channel, ThreadTS: r.ThreadTS, Text: r.Text, Blocks: r.Blocks, origin: o.id}
	if r.ResponseType != "in_channel" {
		m.OnlyFor = o.user
	}
	return result{Error: s.store(m).Error}
}
