package preflight

import (
	"context"
	"slices"
	"time"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/internal/config"
)

const slackPatience = 2 * time.Minute

func checkSlack(ctx context.Context, c *config.Config) []finding {
	s := c.Slack
	if s.BotToken == "" {
		return []finding{{warned, "bot token", "none is set, so messages are printed to the terminal", "Set slack.bot_token and slack.channel to post to Slack."}}
	}
	ctx, cancel := context.WithTimeout(ctx, slackPatience)
	defer cancel()
	client := chat.NewClient(chat.Config{BotToken: s.BotToken.Reveal(), AppToken: s.AppToken.Reveal(), APIURL: s.APIURL})
	var findings []finding
	for _, f := range client.Check(ctx, channels(c)) {
		outcome := passed
		if f.Failed {
			outcome = failed
		} else if f.Warning {
			outcome = warned
		}
		findings = append(findings, finding{result: outcome, subject: f.Subject, detail: f.Detail})
	}
	switch {
	case s.SigningSecret != "":
		findings = append(findings, finding{result: passed, subject: "signing secret", detail: "set; only a request from Slack can show that it is the right one"})
	case s.AppToken == "":
		findings = append(findings, finding{warned, "commands", "this bot takes no commands or clicks from Slack",
			"Set slack.app_token or slack.signing_secret, unless another cluster's bot takes them."})
	}
	return findings
}

// channels lists every channel that this cluster's alerts can go to.
func channels(c *config.Config) []string {
	all := append([]string{c.Slack.Channel}, c.Slack.AllowedChannels...)
	for _, route := range c.Routes {
		if route.Cluster == "" || route.Cluster == c.Cluster.Name {
			all = append(all, route.Channel)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
