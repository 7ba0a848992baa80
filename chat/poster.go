package chat

import (
	"context"
	"time"
)

// Ref locates a posted message.
type Ref struct {
	// Channel is the channel's ID, even if the message was posted to a name.
	Channel string `json:"channel"`
	TS      string `json:"ts"`
	Mark    string `json:"mark,omitempty"`
}

// Poster is where alerts go. It is safe for concurrent use, and its errors are *Error.
//
// Slack has no idempotent post, so each message carries a mark, a unique string of at most 200
// bytes. After a crash or an Uncertain error, look for the mark before posting again.
type Poster interface {
	// Post sends a top-level message to a channel, given by ID or name.
	Post(ctx context.Context, channel, mark string, m Message) (Ref, error)
	// Reply sends a message to parent's thread. It fails with Gone if parent was deleted.
	Reply(ctx context.Context, parent Ref, mark string, m Message) (Ref, error)
	// Update replaces a message's content. It is safe to repeat.
	Update(ctx context.Context, ref Ref, m Message) error
	// Find looks for a top-level message of ours that was posted after since.
	Find(ctx context.Context, channel, mark string, since time.Time) (Ref, bool, error)
	// FindReply looks for a message of ours in parent's thread.
	FindReply(ctx context.Context, parent Ref, mark string) (Ref, bool, error)
}
