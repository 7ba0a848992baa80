package chat

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"
)

// Finding is the result of one of Check's trials.
type Finding struct {
	// Subject reads like "bot token" or "channel C0123".
	Subject string
	// Detail says what was found and, for a problem, its remedy.
	Detail string
	// Failed is set when the bot can't work, and Warning when it works with a loss.
	Failed, Warning bool
}

// Check tries the tokens, the scopes and each channel. It posts nothing.
func (c *Client) Check(ctx context.Context, channels []string) []Finding {
	self, err := c.identity(ctx)
	if err != nil {
		return []Finding{{Subject: "bot token", Detail: err.Error(), Failed: true}}
	}
	findings := []Finding{
		{Subject: "bot token", Detail: fmt.Sprintf("@%s in workspace %s (%s)", self.User, self.Team, self.TeamID)},
		checkScopes(self.Header.Get("X-Oauth-Scopes")),
	}
	for _, channel := range channels {
		findings = append(findings, c.checkChannel(ctx, channel))
	}
	if c.config.AppToken != "" {
		findings = append(findings, c.checkAppToken(ctx))
	}
	return findings
}

func checkScopes(header string) Finding {
	finding := Finding{Subject: "scopes", Detail: header}
	granted := strings.Split(strings.ReplaceAll(header, " ", ""), ",")
	missing := slices.DeleteFunc([]string{"chat:write", "commands"}, func(scope string) bool { return slices.Contains(granted, scope) })
	switch {
	case header == "":
		finding.Warning, finding.Detail = true, "Slack didn't list them: make sure that the app has chat:write and commands"
	case len(missing) > 0:
		finding.Failed, finding.Detail = true, "missing "+strings.Join(missing, " and ")+": "+remedies["missing_scope"]
	}
	return finding
}

func (c *Client) checkChannel(ctx context.Context, channel string) Finding {
	const loss = "so an alert may be posted twice after a crash or a Slack error: "
	finding := Finding{Subject: "channel " + channel, Detail: "the bot is a member, and can find its own messages"}
	id, err := c.resolve(ctx, channel)
	if codeOf(err) == "missing_scope" {
		finding.Warning, finding.Detail = true, "a name can't be looked up, "+loss+"give the channel's ID (C…) instead"
		return finding
	}
	if err == nil {
		err = c.call(ctx, lane{method: methodHistory}, func(ctx context.Context) error {
			_, err := c.api.GetConversationHistoryContext(ctx, &slack.GetConversationHistoryParameters{ChannelID: id, Limit: 1})
			return err
		})
	}
	switch {
	case codeOf(err) == "missing_scope":
		finding.Warning = true
		finding.Detail = "unchecked: its history can't be read, " + loss + "add channels:history, or groups:history if it is private"
	case err != nil:
		finding.Failed, finding.Detail = true, err.Error()
	default:
		if archived, err := c.archived(ctx, id); err != nil {
			finding.Detail += "; whether it is archived can't be told without channels:read"
		} else if archived {
			finding.Failed, finding.Detail = true, "it is archived: "+remedies["is_archived"]
		}
	}
	return finding
}

// archived can tell only with a read scope, which the app need not have.
func (c *Client) archived(ctx context.Context, id string) (bool, error) {
	var info *slack.Channel
	err := c.call(ctx, lane{method: methodInfo}, func(ctx context.Context) (err error) {
		info, err = c.api.GetConversationInfoContext(ctx, &slack.GetConversationInfoInput{ChannelID: id})
		return err
	})
	return err == nil && info.IsArchived, err
}

func (c *Client) checkAppToken(ctx context.Context) Finding {
	err := c.call(ctx, lane{method: methodConnect}, func(ctx context.Context) error {
		_, _, err := c.api.StartSocketModeContext(ctx)
		return err
	})
	if err != nil {
		return Finding{Subject: "app token", Detail: err.Error() + "; it needs the scope connections:write", Failed: true}
	}
	return Finding{Subject: "app token", Detail: "Socket Mode can connect"}
}
