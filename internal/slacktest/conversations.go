package slacktest

import (
	"cmp"
	"slices"
	"strconv"
)

type wireChannel struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	IsArchived bool   `json:"is_archived"`
	IsMember   bool   `json:"is_member"`
}

func (c *channel) wire() wireChannel {
	return wireChannel{ID: c.id, Name: c.name, IsArchived: c.archived, IsMember: !c.outside}
}

func (s *Server) channelInfo(c call) result {
	found := s.channels[c.form.Get("channel")]
	if found == nil {
		return refuse("channel_not_found")
	}
	return result{Channel: encode(found.wire())}
}

func (s *Server) listChannels(call) result {
	var list result
	for _, c := range s.channels {
		list.Channels = append(list.Channels, c.wire())
	}
	return list
}

func (s *Server) history(c call) result {
	id := c.form.Get("channel")
	if code := s.channels[id].refusal(false); code != "" {
		return refuse(code)
	}
	oldest, _ := strconv.ParseFloat(c.form.Get("oldest"), 64)
	var found []*Message
	for _, m := range slices.Backward(s.messages) {
		if ts, _ := strconv.ParseFloat(m.TS, 64); m.topLevelIn(id) && ts > oldest {
			found = append(found, m)
		}
	}
	return c.page(found)
}

func (s *Server) replies(c call) result {
	id := c.form.Get("channel")
	if code := s.channels[id].refusal(false); code != "" {
		return refuse(code)
	}
	parent := s.message(id, c.form.Get("ts"))
	if parent == nil {
		return refuse("thread_not_found")
	}
	found := []*Message{parent}
	for _, m := range s.messages {
		if m.ThreadTS == parent.TS && m.OnlyFor == "" {
			found = append(found, m)
		}
	}
	return c.page(found)
}

func (c call) page(messages []*Message) result {
	const defaultLimit, maxLimit = 100, 999
	limit, _ := strconv.Atoi(c.form.Get("limit"))
	start, _ := strconv.Atoi(c.form.Get("cursor"))
	end := min(len(messages), start+min(cmp.Or(limit, defaultLimit), maxLimit))
	withPayload, _ := strconv.ParseBool(c.form.Get("include_all_metadata"))
	page := result{HasMore: end < len(messages)}
	for _, m := range messages[min(start, end):end] {
		page.Messages = append(page.Messages, m.wire(withPayload))
	}
	if page.HasMore {
		page.Metadata.NextCursor = strconv.Itoa(end)
	}
	return page
}
