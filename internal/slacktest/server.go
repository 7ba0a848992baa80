// Package slacktest is a Slack on loopback: the Web API, response URLs, Socket Mode, and users
// who type, click and submit. It enforces Slack's documented limits, and fails the test that
// owns it when a payload breaks one.
package slacktest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"
)

// What a new server accepts and holds.
const (
	BotToken      = "xoxb-loopback" //nolint:gosec // valid on this server only
	AppToken      = "xapp-loopback" //nolint:gosec // valid on this server only
	SigningSecret = "loopback-signing-secret"
	Team          = "T0HOME"
	Channel       = "C0ALERTS"
	ChannelName   = "alerts"

	botID   = "B0BOT"
	botUser = "U0BOT"
)

const (
	// patience is generous because tests share busy machines.
	patience     = 90 * time.Second
	pollInterval = 10 * time.Millisecond
	// ackDeadline is how long Slack waits for an acknowledgement, and a trigger's life.
	ackDeadline = 3 * time.Second
)

// Server is one workspace with one app.
type Server struct {
	tb   testing.TB
	web  *httptest.Server
	done chan struct{}

	mu         sync.Mutex
	serial     int
	lastTS     int64
	scopes     []string
	channels   map[string]*channel
	messages   []*Message
	views      map[string]*View
	origins    map[string]*origin
	sockets    []*socket
	acks       map[string]chan []byte
	calls      map[string]int
	queued     map[string][]Fault
	chooser    func(method string) Fault
	limiters   map[string]*rate.Limiter
	violations []string
}

type channel struct {
	id, name          string
	archived, outside bool
}

// New starts a server with the channel #alerts and the scopes of our app manifests.
func New(tb testing.TB) *Server {
	tb.Helper()
	s := &Server{
		tb:       tb,
		done:     make(chan struct{}),
		scopes:   []string{"chat:write", "commands", "channels:history"},
		channels: map[string]*channel{Channel: {id: Channel, name: ChannelName}},
		views:    map[string]*View{},
		origins:  map[string]*origin{},
		acks:     map[string]chan []byte{},
		calls:    map[string]int{},
		queued:   map[string][]Fault{},
		limiters: map[string]*rate.Limiter{},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/api/{method}", s.serveAPI)
	mux.HandleFunc("POST /respond/{origin}", s.serveResponse)
	mux.HandleFunc("GET /socket", s.serveSocket)
	s.web = httptest.NewServer(mux)
	tb.Cleanup(s.close)
	return s
}

func (s *Server) close() {
	close(s.done)
	s.DropSockets()
	s.web.Close()
	for _, violation := range s.TakeViolations() {
		s.tb.Errorf("Slack's limits were broken: %s", violation)
	}
}

// URL is the value for slack.api_url.
func (s *Server) URL() string { return s.web.URL + "/api/" }

// AddChannel adds a channel that the bot is in.
func (s *Server) AddChannel(id, name string) {
	s.locked(func() { s.channels[id] = &channel{id: id, name: name} })
}

// Calls counts the calls to a method, failed ones included.
func (s *Server) Calls(method string) (n int) {
	s.locked(func() { n = s.calls[method] })
	return n
}

// TakeViolations returns and forgets the limits that payloads have broken.
func (s *Server) TakeViolations() (violations []string) {
	s.locked(func() { violations, s.violations = s.violations, nil })
	return violations
}

// Await waits for a condition, and fails the test with a transcript if it doesn't come.
func (s *Server) Await(what string, condition func() bool) {
	s.tb.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			s.tb.Fatalf("timed out waiting for %s; Slack holds:\n%s", what, s.Transcript())
		}
	}
}

// AwaitMessage waits for a message, top-level or not, that holds all the texts.
func (s *Server) AwaitMessage(texts ...string) Message {
	s.tb.Helper()
	return s.awaitMatch(fmt.Sprintf("a message with %q", texts), func(m Message) bool { return m.Contains(texts...) })
}

func (s *Server) awaitMatch(what string, match func(Message) bool) Message {
	s.tb.Helper()
	var found []Message
	s.Await(what, func() bool {
		found = s.filter(match)
		return len(found) > 0
	})
	return found[0]
}

// All lists every message, oldest first, replies and private ones included.
func (s *Server) All() []Message { return s.filter(func(Message) bool { return true }) }

// TopLevel lists the messages that everyone sees in a channel, oldest first.
func (s *Server) TopLevel(channelID string) []Message {
	return s.filter(func(m Message) bool { return m.topLevelIn(channelID) })
}

// Replies lists the messages that everyone sees in a message's thread, oldest first.
func (s *Server) Replies(parent Message) []Message {
	return s.filter(func(m Message) bool { return m.ThreadTS == parent.TS && m.OnlyFor == "" })
}

// Transcript prints every message.
func (s *Server) Transcript() string {
	var text strings.Builder
	for _, m := range s.All() {
		fmt.Fprintf(&text, "--- %s ts=%s thread=%s only=%s edits=%d\n%s\n", m.Channel, m.TS, m.ThreadTS, m.OnlyFor, m.Edits, m)
	}
	return text.String()
}

func (s *Server) filter(match func(Message) bool) []Message {
	var all []Message
	s.locked(func() {
		for _, m := range s.messages {
			all = append(all, *m)
		}
	})
	return slices.DeleteFunc(all, func(m Message) bool { return !match(m) })
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *Server) newID(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s%06d", prefix, s.serial)
}

func (s *Server) add(m Message) *Message {
	const micro = 1_000_000
	m.Posted = time.Now()
	s.lastTS = max(s.lastTS+1, m.Posted.UnixMicro())
	m.TS = fmt.Sprintf("%d.%06d", s.lastTS/micro, s.lastTS%micro)
	s.messages = append(s.messages, &m)
	return &m
}

func (s *Server) message(channelID, ts string) *Message {
	for _, m := range s.messages {
		if m.Channel == channelID && m.TS == ts && m.OnlyFor == "" {
			return m
		}
	}
	return nil
}

func (s *Server) remove(ts string) {
	s.messages = slices.DeleteFunc(s.messages, func(m *Message) bool { return m.TS == ts })
}
