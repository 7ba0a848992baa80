package ask

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/internal/layout"
)

// wireVersion changes only if an older bot would misread a message. Fields may be added freely.
const wireVersion = 1

// forwarded is a request on its way to another cluster's bot.
type forwarded struct {
	Version int          `json:"version"`
	Request chat.Request `json:"request"`
}

// reply is one cluster's answer: laid out, in case it is the only one, and with the facts
// needed to merge it with others.
type reply struct {
	chat.Response

	Version int `json:"version"`
	// Matches are the first of Total workloads that the request is about, worst first.
	Matches []match `json:"matches,omitempty"`
	Total   int     `json:"total,omitempty"`
	// Missing says that no workload has the name asked for. Near are the near misses.
	Missing bool    `json:"missing,omitempty"`
	Near    []match `json:"near,omitempty"`
	// Problem says why the cluster gave no answer.
	Problem string `json:"problem,omitempty"`
	// Stale is the notice that the cluster's cache is out of date.
	Stale string `json:"stale,omitempty"`

	cluster string
}

type match struct {
	layout.Member

	Running int `json:"running,omitempty"`
	Waiting int `json:"waiting,omitempty"`
}

func problem(err error) reply {
	text := sentence(err.Error())
	return reply{Response: chat.Response{Message: chat.Notice(text)}, Problem: text}
}

// sentence dresses an error for a reader, leaving a leading "cpu=…" as it was typed.
func sentence(text string) string {
	if word, _, _ := strings.Cut(text, " "); word != "" && !strings.ContainsAny(word, "=/-") {
		first, size := utf8.DecodeRuneInString(text)
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	if !strings.HasSuffix(text, ".") && !strings.HasSuffix(text, "?") {
		text += "."
	}
	return text
}

// shown is the response with its notices.
func (r reply) shown(notes ...string) chat.Response {
	r.Message = r.Message.WithNotes(append([]string{r.Stale}, notes...)...)
	return r.Response
}

var errVersion = errors.New("the bots of the clusters run versions that can't work together. Upgrade the older one")

// Serve answers a request that another cluster's bot has forwarded.
func (s *Service) Serve(ctx context.Context, data []byte) []byte {
	answer := problem(errVersion)
	var f forwarded
	if json.Unmarshal(data, &f) == nil && f.Version == wireVersion {
		answer = s.answerAsker(ctx, f.Request)
	}
	answer.Version = wireVersion
	encoded, _ := json.Marshal(answer) // Strings and integers always encode.
	return encoded
}

func (s *Service) forward(ctx context.Context, cluster string, r chat.Request) (reply, error) {
	data, err := json.Marshal(forwarded{Version: wireVersion, Request: r})
	if err != nil {
		return reply{}, err
	}
	if s.config.Peers == nil {
		return reply{}, errors.New("this bot shares no NATS with others")
	}
	if data, err = s.config.Peers.Request(ctx, cluster, data); err != nil {
		return reply{}, err
	}
	var answer reply
	if err := json.Unmarshal(data, &answer); err != nil {
		return reply{}, fmt.Errorf("unreadable reply: %w", err)
	}
	if answer.Version != wireVersion {
		return problem(errVersion), nil
	}
	return answer, nil
}
