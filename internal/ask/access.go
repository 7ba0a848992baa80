package ask

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/internal/config"
)

var errOutsider = errors.New("only members of the workspace that installed this app may use it")

// visibility says which namespaces someone may see. nil is all of them.
type visibility func(namespace string) bool

func (v visibility) allows(namespace string) bool { return v == nil || v(namespace) }

func (s *Service) foreign(asker chat.Asker) bool {
	return asker.Outsider && !slices.Contains(s.config.Settings.Access.Teams, asker.Team)
}

// visibleTo applies this cluster's rules, which hold whichever bot took the request.
func (s *Service) visibleTo(asker chat.Asker) (visibility, error) {
	if s.foreign(asker) {
		return nil, errOutsider
	}
	rules := s.config.Settings.Access.Rules
	var granted config.Patterns
	for _, rule := range rules {
		if anyOr(rule.Users, asker.User) && anyOr(rule.Channels, asker.Channel) {
			granted = append(granted, rule.Namespaces...)
		}
	}
	switch {
	case len(rules) == 0 || slices.Contains(granted, "*"):
		return nil, nil
	case len(granted) == 0:
		return nil, denied("cluster " + s.cluster)
	}
	return granted.Match, nil
}

func anyOr(ids []string, id string) bool { return len(ids) == 0 || slices.Contains(ids, id) }

func denied(subject string) error {
	return fmt.Errorf("you may not ask about %s here. Try your team's channel, or ask whoever runs this bot to extend access.rules", subject)
}

// limits holds each recent user's allowance.
type limits struct {
	perMinute int

	mu     sync.Mutex
	users  map[string]*rate.Limiter
	pruned time.Time
}

func newLimits(perMinute int) *limits {
	return &limits{perMinute: perMinute, users: map[string]*rate.Limiter{}}
}

// wait takes one request from a user's allowance, or says how long until there is one.
func (l *limits) wait(user string, now time.Time) time.Duration {
	if l.perMinute <= 0 {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.pruned) > time.Minute {
		maps.DeleteFunc(l.users, func(_ string, u *rate.Limiter) bool { return u.TokensAt(now) >= float64(l.perMinute) })
		l.pruned = now
	}
	if l.users[user] == nil {
		l.users[user] = rate.NewLimiter(rate.Every(time.Minute/time.Duration(l.perMinute)), l.perMinute)
	}
	turn := l.users[user].ReserveN(now, 1)
	wait := turn.DelayFrom(now)
	if wait > 0 {
		turn.CancelAt(now)
	}
	return wait
}

func tooFast(perMinute int, wait time.Duration) error {
	return fmt.Errorf("that is over the rate limit of %d requests a minute. Try again in %.0fs", perMinute, math.Ceil(wait.Seconds()))
}
