package slacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	methodPost    = "chat.postMessage"
	methodUpdate  = "chat.update"
	methodRespond = "response_url"
	methodConnect = "apps.connections.open"
)

// result is the body of any Web API reply.
type result struct {
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`

	Channel   json.RawMessage `json:"channel,omitempty"`
	Channels  []wireChannel   `json:"channels,omitempty"`
	TS        string          `json:"ts,omitempty"`
	MessageTS string          `json:"message_ts,omitempty"`
	Message   *wireMessage    `json:"message,omitempty"`
	Messages  []wireMessage   `json:"messages,omitempty"`
	HasMore   bool            `json:"has_more,omitempty"`
	View      *wireView       `json:"view,omitempty"`
	URL       string          `json:"url,omitempty"`
	Team      string          `json:"team,omitempty"`
	TeamID    string          `json:"team_id,omitempty"`
	User      string          `json:"user,omitempty"`
	UserID    string          `json:"user_id,omitempty"`
	BotID     string          `json:"bot_id,omitempty"`
	Metadata  struct {
		NextCursor string `json:"next_cursor,omitempty"`
	} `json:"response_metadata,omitzero"`
}

func refuse(code string) result { return result{Error: code} }

// violate refuses a payload that no client should send.
func (s *Server) violate(code string, reason error) result {
	s.violations = append(s.violations, fmt.Sprintf("%s: %v", code, reason))
	return refuse(code)
}

type call struct {
	form url.Values
	body []byte
}

type method struct {
	scope string
	serve func(*Server, call) result
}

var methods = map[string]method{
	"auth.test":             {"", (*Server).authTest},
	methodConnect:           {"", (*Server).openConnection},
	methodPost:              {"chat:write", (*Server).postMessage},
	"chat.postEphemeral":    {"chat:write", (*Server).postEphemeral},
	methodUpdate:            {"chat:write", (*Server).updateMessage},
	"chat.delete":           {"chat:write", (*Server).deleteMessage},
	"conversations.history": {"channels:history", (*Server).history},
	"conversations.replies": {"channels:history", (*Server).replies},
	"conversations.info":    {"channels:read", (*Server).channelInfo},
	"conversations.list":    {"channels:read", (*Server).listChannels},
	"views.open":            {"", (*Server).openView},
	"views.update":          {"", (*Server).updateView},
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("method")
	if err := r.ParseForm(); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	body, _ := io.ReadAll(r.Body)
	token := cmp.Or(r.Form.Get("token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	s.answer(w, name, r.Form.Get("channel"), func() result {
		w.Header().Set("X-Oauth-Scopes", strings.Join(s.scopes, ","))
		m, known := methods[name]
		switch {
		case !known:
			return refuse("unknown_method")
		case token != BotToken && token != AppToken:
			return refuse("invalid_auth")
		case (token == AppToken) != (name == methodConnect):
			return refuse("not_allowed_token_type")
		case m.scope != "" && !slices.Contains(s.scopes, m.scope):
			return refuse("missing_scope")
		}
		return m.serve(s, call{form: r.Form, body: body})
	})
}

// answer runs a call under the lock, unless a fault comes first.
func (s *Server) answer(w http.ResponseWriter, method, channelName string, serve func() result) {
	var (
		fault Fault
		reply result
	)
	s.locked(func() {
		if c := s.channelNamed(channelName); c != nil {
			channelName = c.id
		}
		if fault = s.fault(method, channelName); fault == (Fault{}) || fault.AfterSuccess {
			reply = serve()
		}
	})
	if fault != (Fault{}) {
		reply = refuse(cmp.Or(fault.Code, "fault"))
	}
	if fault.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(fault.RetryAfter))
	}
	reply.OK = reply.Error == ""
	status := http.StatusOK
	if method == methodRespond && !reply.OK {
		status = http.StatusNotFound
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(cmp.Or(fault.Status, status))
	_, _ = w.Write(encode(reply))
}

func (s *Server) authTest(call) result {
	return result{Team: "Loopback", TeamID: Team, User: "whypending", UserID: botUser, BotID: botID}
}

func encode[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
