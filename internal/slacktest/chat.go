package slacktest

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
)

const (
	maxMessageBlocks = 50
	maxPostText      = 40_000
	maxUpdateText    = 4_000
)

var eventType = regexp.MustCompile(`^[\w-]+$`)

// channelNamed takes an ID or a name, as chat.postMessage alone does.
func (s *Server) channelNamed(name string) *channel {
	for _, c := range s.channels {
		if c.id == name || c.name == strings.TrimPrefix(name, "#") {
			return c
		}
	}
	return nil
}

// refusal says why the bot can't read a channel or, with write, post in it.
func (c *channel) refusal(write bool) string {
	switch {
	case c == nil:
		return "channel_not_found"
	case c.outside:
		return "not_in_channel"
	case c.archived && write:
		return "is_archived"
	}
	return ""
}

func (c call) draft() Message {
	m := Message{Text: c.form.Get("text"), Blocks: json.RawMessage(c.form.Get("blocks")), ThreadTS: c.form.Get("thread_ts")}
	// Slack drops bad metadata with only a warning.
	var meta metadata
	if json.Unmarshal([]byte(c.form.Get("metadata")), &meta) == nil && eventType.MatchString(meta.EventType) {
		m.metadata = &meta
	}
	return m
}

func (m Message) check(maxText int) (string, error) {
	if blocks, _ := parseBlocks(m.Blocks); m.Text == "" && len(blocks) == 0 {
		return "no_text", errors.New("the message is empty")
	}
	if err := within("text bytes", len(m.Text), 0, maxText); err != nil {
		return "msg_too_long", err
	}
	return checkBlocks(m.Blocks, maxMessageBlocks)
}

func (s *Server) postMessage(c call) result {
	name := c.form.Get("channel")
	// A user's ID opens a direct message.
	if user, ok := strings.CutPrefix(name, "U"); ok {
		name = "D" + user
		s.channels[name] = &channel{id: name, name: name}
	}
	return s.publish(s.channelNamed(name), c.draft())
}

func (s *Server) postEphemeral(c call) result {
	m := c.draft()
	m.OnlyFor = c.form.Get("user")
	posted := s.publish(s.channels[c.form.Get("channel")], m)
	return result{Error: posted.Error, MessageTS: posted.TS}
}

func (s *Server) publish(to *channel, m Message) result {
	if code := to.refusal(true); code != "" {
		return refuse(code)
	}
	m.Channel = to.id
	return s.store(m)
}

func (s *Server) store(m Message) result {
	if code, err := m.check(maxPostText); err != nil {
		return s.violate(code, err)
	}
	// A reply to a deleted message lands at the top level.
	if s.message(m.Channel, m.ThreadTS) == nil {
		m.ThreadTS = ""
	}
	posted := s.add(m)
	return result{Channel: encode(m.Channel), TS: posted.TS, Message: new(posted.wire(true))}
}

// existing finds the message that a call names, or the code to refuse it with.
func (s *Server) existing(c call) (*Message, string) {
	id := c.form.Get("channel")
	if code := s.channels[id].refusal(true); code != "" {
		return nil, code
	}
	return s.message(id, c.form.Get("ts")), "message_not_found"
}

func (s *Server) updateMessage(c call) result {
	m, refusal := s.existing(c)
	if m == nil {
		return refuse(refusal)
	}
	edit := c.draft()
	if code, err := edit.check(maxUpdateText); err != nil {
		return s.violate(code, err)
	}
	m.Text, m.Blocks = edit.Text, edit.Blocks
	if edit.metadata != nil {
		m.metadata = edit.metadata
	}
	m.Edits++
	return result{Channel: encode(m.Channel), TS: m.TS}
}

func (s *Server) deleteMessage(c call) result {
	m, refusal := s.existing(c)
	if m == nil {
		return refuse(refusal)
	}
	s.remove(m.TS)
	return result{Channel: encode(m.Channel), TS: m.TS}
}
