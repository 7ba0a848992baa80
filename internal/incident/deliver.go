package incident

import (
	"cmp"
	"context"
	"errors"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/internal/layout"
)

// post stores its intent before it calls Slack, so that whoever leads next knows to look first.
func (c *courier) post(ctx context.Context, v view, s step) error {
	if v.Inherited {
		return c.inherit(ctx, v, s)
	}
	page, err := c.draw(ctx, v)
	if err != nil {
		return err
	}
	message, now := page.message(s), c.Now()
	err = c.records.editThread(ctx, v.ID, func(t *thread) {
		t.Intent = intent{Step: s, CauseKey: page.causeKey, Since: now, LookAt: now.Add(inFlightTime)}
	})
	if err != nil {
		// Nothing is sent, and the next term starts from this ledger if no other has led.
		_ = c.records.editThread(ctx, v.ID, func(t *thread) { t.Intent = intent{} })
		return err
	}
	var ref chat.Ref
	if s == postAlert {
		ref, err = c.Poster.Post(ctx, v.Channel, v.mark(s), message)
	} else {
		ref, err = c.Poster.Reply(ctx, v.Alert, v.mark(s), message)
	}
	if err != nil {
		return errors.Join(err, c.records.editThread(ctx, v.ID, func(t *thread) {
			if t.Intent.LookAt = c.Now().Add(afterErrorTime); !failed(err, chat.Uncertain) {
				t.Intent = intent{}
			}
		}))
	}
	err = c.records.editThread(ctx, v.ID, func(t *thread) {
		t.sent(ref, c.Now())
		if s == postAlert {
			t.Shown = shown{Headline: v.headline(now), Detail: v.detail(), Gist: layout.Gist(message), At: now}
		} else if t.Explanation.Ref == ref {
			t.Explanation.Gist = layout.Gist(message)
		}
	})
	c.posted(ctx, v, s, ref)
	return err
}

func (c *courier) posted(ctx context.Context, v view, s step, ref chat.Ref) {
	c.Log.InfoContext(ctx, "posted", "step", s, "channel", v.Channel, "ts", ref.TS, "workloads", len(v.members))
	if s != postAlert {
		return
	}
	c.records.remember(ctx, func(m *memory) { m.learnChannel(v.Channel, ref.Channel) })
	if v.Reposts == 0 && len(v.members) > 0 && !v.members[0].Backlog {
		c.metrics.postDelay.Record(ctx, c.Now().Sub(v.members[0].Since.Add(c.Config.Alerts.Grace)).Seconds())
	}
}

// inherit treats a post as one that may have been made by a bot whose records are lost.
func (c *courier) inherit(ctx context.Context, v view, s step) error {
	return c.records.editThread(ctx, v.ID, func(t *thread) {
		t.Intent = intent{Step: s, CauseKey: v.causeKey(), Since: v.members[0].Since}
		t.Inherited = s == postAlert && !t.digest()
	})
}

// look settles an intent. Where Slack won't say, a second copy is better than no alert.
func (c *courier) look(ctx context.Context, v view) error {
	var ref chat.Ref
	var found bool
	var err error
	if s := v.Intent.Step; s == postAlert {
		channel := cmp.Or(c.records.remembered().ChannelIDs[v.Channel], v.Channel)
		ref, found, err = c.Poster.Find(ctx, channel, v.mark(s), v.Intent.Since)
	} else {
		ref, found, err = c.Poster.FindReply(ctx, v.Alert, v.mark(s))
	}
	if failed(err, chat.NoHistory) {
		c.Log.WarnContext(ctx, "can't read the channel, so a message may be posted twice", "channel", v.Channel, "error", err)
	} else if err != nil {
		return err
	}
	err = c.records.editThread(ctx, v.ID, func(t *thread) {
		if found {
			t.sent(ref, c.Now())
		} else {
			t.Intent, t.Inherited = intent{}, false
		}
	})
	if found {
		c.posted(ctx, v, v.Intent.Step, ref)
	}
	return err
}

// edit brings the top-level message and the explanation up to date. It is safe to repeat.
func (c *courier) edit(ctx context.Context, v view, s step) error {
	page, err := c.draw(ctx, v)
	if err != nil {
		return err
	}
	now, top := c.Now(), page.message(postAlert)
	if s == editAge || layout.Gist(top) != v.Shown.Gist {
		if err := c.Poster.Update(ctx, v.Alert, top); err != nil {
			return err
		}
	}
	told := v.Explanation
	// An explanation of an earlier cause stays as it was, as the thread's history.
	if s != editEnding && told.Ref.TS != "" && told.CauseKey == page.causeKey {
		if reply := page.message(told.Step); layout.Gist(reply) != told.Gist {
			if err = c.Poster.Update(ctx, told.Ref, reply); err == nil {
				told.Gist = layout.Gist(reply)
			} else if failed(err, chat.Gone) {
				told.Ref, err = chat.Ref{}, nil
			}
		}
	}
	return errors.Join(err, c.records.editThread(ctx, v.ID, func(t *thread) {
		if t.Shown.Resolved && !now.Before(t.Snooze.Until) {
			t.Untold = true
		}
		t.Explanation, t.Shown.Gist, t.Shown.Resolved = told, layout.Gist(top), s == editEnding
		if err != nil {
			return
		}
		if t.Shown.Edits++; s != editFacts {
			t.Shown.Edits = 0
		}
		t.Shown.Headline, t.Shown.Detail, t.Shown.At = v.headline(now), v.detail(), now
	}))
}
