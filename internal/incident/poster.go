package incident

import (
	"context"
	"time"

	"github.com/whypending/whypending/chat"
)

// Poster is where alerts go: a chat.Client, whose contract it follows, or a printer.Printer.
type Poster interface {
	Post(ctx context.Context, channel, mark string, m chat.Message) (chat.Ref, error)
	Reply(ctx context.Context, parent chat.Ref, mark string, m chat.Message) (chat.Ref, error)
	Update(ctx context.Context, ref chat.Ref, m chat.Message) error
	Find(ctx context.Context, channel, mark string, since time.Time) (chat.Ref, bool, error)
	FindReply(ctx context.Context, parent chat.Ref, mark string) (chat.Ref, bool, error)
}

// printing is a printer.Printer, or a poster that wraps one.
type printing interface{ Print(chat.Message) error }
