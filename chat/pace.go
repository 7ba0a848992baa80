package chat

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// The Web API methods that we call.
const (
	methodPost      = "chat.postMessage"
	methodUpdate    = "chat.update"
	methodDelete    = "chat.delete"
	methodEphemeral = "chat.postEphemeral"
	methodHistory   = "conversations.history"
	methodReplies   = "conversations.replies"
	methodList      = "conversations.list"
	methodInfo      = "conversations.info"
	methodAuth      = "auth.test"
	methodOpenView  = "views.open"
	methodEditView  = "views.update"
	methodConnect   = "apps.connections.open"
	methodRespond   = "response_url"
)

// longestWait bounds a call's wait for its turn. Past it the caller is told to come back, and
// will then send what is true by then.
const longestWait = 5 * time.Second

// lane is what Slack counts calls by: the method and, for posts, the channel.
type lane struct{ method, channel string }

func (l lane) limiter() *rate.Limiter {
	switch l.method {
	case methodPost:
		return rate.NewLimiter(rate.Every(time.Second), 4)
	case methodUpdate, methodDelete, methodHistory, methodReplies:
		// With the burst, 50 in any minute.
		return rate.NewLimiter(rate.Every(time.Minute/40), 10)
	}
	return rate.NewLimiter(rate.Inf, 0)
}

// pacer keeps calls within Slack's rates, and away from a method that Slack has told us to leave.
type pacer struct {
	// unpaced is for tests. Retry-After still holds.
	unpaced bool

	mu        sync.Mutex
	limiters  map[lane]*rate.Limiter
	heldUntil map[string]time.Time
}

// admit waits for the lane's turn, or says how far off that is.
func (p *pacer) admit(ctx context.Context, l lane) (retryAfter time.Duration) {
	if held := p.held(l.method); held > 0 || p.unpaced {
		return held
	}
	turn := p.limiter(l).Reserve()
	wait := turn.Delay()
	if wait == 0 {
		return 0
	}
	if wait <= longestWait {
		select {
		case <-time.After(wait):
			return p.held(l.method)
		case <-ctx.Done():
		}
	}
	turn.Cancel()
	return wait
}

func (p *pacer) limiter(l lane) *rate.Limiter {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.limiters[l] == nil {
		p.limiters[l] = l.limiter()
	}
	return p.limiters[l]
}

func (p *pacer) held(method string) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(0, time.Until(p.heldUntil[method]))
}

func (p *pacer) hold(method string, d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(d); until.After(p.heldUntil[method]) {
		p.heldUntil[method] = until
	}
}
