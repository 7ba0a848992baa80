package slacktest

import (
	"net/http"
	"time"

	"golang.org/x/time/rate"
)

// Fault is a way for a call to fail. The zero value is none.
type Fault struct {
	// Status is an HTTP status; Code is an error in an HTTP 200.
	Status int
	Code   string
	// RetryAfter is in seconds.
	RetryAfter int
	// AfterSuccess carries the call out before failing it.
	AfterSuccess bool
}

// The usual faults.
var (
	RateLimited      = Fault{Status: http.StatusTooManyRequests, RetryAfter: 1}
	Unavailable      = Fault{Status: http.StatusServiceUnavailable}
	FailAfterSuccess = Fault{Status: http.StatusInternalServerError, AfterSuccess: true}
)

// FailNext fails the next calls to a method, such as "chat.postMessage" or "response_url", one for each fault.
func (s *Server) FailNext(method string, faults ...Fault) {
	s.locked(func() { s.queued[method] = append(s.queued[method], faults...) })
}

// FailWith has choose pick the fault of every call, until it is set to nil. Its calls are
// serial, and it must not call the server.
func (s *Server) FailWith(choose func(method string) Fault) { s.locked(func() { s.chooser = choose }) }

// Delete removes a message, as an admin might.
func (s *Server) Delete(m Message) { s.locked(func() { s.remove(m.TS) }) }

// SetArchived archives or restores a channel.
func (s *Server) SetArchived(channelID string, archived bool) {
	s.locked(func() { s.channels[channelID].archived = archived })
}

// Kick takes the bot out of a channel.
func (s *Server) Kick(channelID string) { s.locked(func() { s.channels[channelID].outside = true }) }

// SetScopes replaces the bot's scopes.
func (s *Server) SetScopes(scopes ...string) { s.locked(func() { s.scopes = scopes }) }

// LiftRates turns Slack's rate limits off, for a client that is unpaced.
func (s *Server) LiftRates() { s.locked(func() { s.limiters = nil }) }

// fault counts a call and decides how it fails.
func (s *Server) fault(method, channelID string) Fault {
	s.calls[method]++
	if queue := s.queued[method]; len(queue) > 0 {
		s.queued[method] = queue[1:]
		return queue[0]
	}
	if s.chooser != nil {
		if fault := s.chooser(method); fault != (Fault{}) {
			return fault
		}
	}
	return s.throttle(method, channelID)
}

// throttle applies the documented rates. Slack doesn't publish the bursts that it allows.
func (s *Server) throttle(method, channelID string) Fault {
	if s.limiters == nil {
		return Fault{}
	}
	key, perMinute, burst := method, 100, 100
	switch method {
	case methodRespond:
		return Fault{}
	case methodPost:
		key, perMinute, burst = method+channelID, 60, 6
	case methodUpdate, "chat.delete", "conversations.history", "conversations.replies", "conversations.info":
		perMinute, burst = 50, 20
	}
	interval := time.Minute / time.Duration(perMinute)
	if s.limiters[key] == nil {
		s.limiters[key] = rate.NewLimiter(rate.Every(interval), burst)
	}
	if s.limiters[key].Allow() {
		return Fault{}
	}
	return Fault{Status: http.StatusTooManyRequests, RetryAfter: int(interval/time.Second) + 1}
}
