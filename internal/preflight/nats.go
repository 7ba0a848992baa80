package preflight

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/service"
)

const (
	natsPatience = 8 * time.Second
	natsRemedy   = "Check nats.url, the credentials and nats.tls, that the server runs with JetStream (-js), " +
		"and that it has at least nats.replicas members."
)

func checkNATS(ctx context.Context, c *config.Config) []finding {
	if c.NATS.URL == "" {
		return []finding{checkStore(c.NATS.StoreDir)}
	}
	b, err := service.Connect(c, "whypending-check", slog.New(slog.DiscardHandler))
	if err != nil {
		return []finding{{failed, "server", err.Error(), natsRemedy}}
	}
	defer b.Close()
	// The first fault is kept over a later one that only says that time ran out.
	var fault error
	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, natsPatience, true, func(ctx context.Context) (bool, error) {
		err := b.Ready(ctx)
		if fault == nil || ctx.Err() == nil {
			fault = err
		}
		return err == nil, nil
	})
	if err != nil {
		return []finding{{failed, "server", fmt.Sprint(fault), natsRemedy}}
	}
	findings := []finding{{result: passed, subject: "server", detail: "connected; the stream and the key-value store exist"}}
	if clusters, err := b.Clusters(ctx); err == nil && len(clusters) > 0 {
		findings = append(findings, finding{result: passed, subject: "clusters seen in the last day", detail: strings.Join(clusters, ", ")})
	}
	return findings
}

// checkStore starts no server, because a running bot may be using the folder.
func checkStore(folder string) finding {
	const subject = "embedded server"
	if folder == "" {
		return finding{warned, subject, "it keeps nothing across a restart, so open alerts would be posted again", "Set nats.store_dir to a folder that lasts."}
	}
	if err := cmp.Or(tryWriting(folder), tryWriting(filepath.Join(folder, "records"))); err != nil {
		return finding{failed, subject, err.Error(), "Set nats.store_dir to a folder that this user may write."}
	}
	return finding{result: passed, subject: subject, detail: "it can write to " + folder}
}

func tryWriting(folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	trial, err := os.MkdirTemp(folder, "check")
	if err != nil {
		return err
	}
	return os.Remove(trial)
}
