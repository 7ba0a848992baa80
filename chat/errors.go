package chat

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/slack-go/slack"
)

// Failure says what to do about an error.
type Failure string

// The kinds of failure.
const (
	// Retry means that nothing was done: try again after Error.RetryAfter.
	Retry Failure = "retry"
	// Uncertain means that the call may have succeeded: look before posting again.
	Uncertain Failure = "uncertain"
	// Gone means that the message can't be edited or replied to: post anew.
	Gone Failure = "gone"
	// NeedsOperator means that the channel, the token or the app has to be put right.
	NeedsOperator Failure = "operator"
	// NoHistory means that Find can't read the channel, so it can't tell.
	NoHistory Failure = "no-history"
)

// Error is a failed call to Slack. It never holds a token or a URL.
type Error struct {
	Kind Failure
	// Method is the Web API method, such as "chat.postMessage".
	Method string
	// Code is Slack's error code, "http_503" or the like, "network", or "paced" for a call
	// that was held back to stay within Slack's rate.
	Code string
	// RetryAfter is how long to leave the method alone.
	RetryAfter time.Duration

	detail string
}

func (e *Error) Error() string {
	text := "slack " + e.Method + ": " + e.Code
	if e.detail != "" {
		text += " (" + e.detail + ")"
	}
	if remedy := remedies[e.Code]; remedy != "" {
		text += ": " + remedy
	}
	return text
}

const (
	codeNetwork = "network"
	codePaced   = "paced"
	codeLimited = "ratelimited"

	briefPause = time.Second
	longPause  = time.Minute

	newToken = "copy the token again from the app's settings, or reinstall the app"
)

var remedies = map[string]string{
	"channel_not_found":      "check the channel's ID, and invite the bot if the channel is private",
	"not_in_channel":         "invite the bot with /invite @whypending",
	"is_archived":            "unarchive the channel, or route alerts to another",
	"restricted_action":      "let the bot post in the channel, or route alerts to another",
	"missing_scope":          "give the app the scopes in its manifest, and reinstall it",
	"not_allowed_token_type": "slack.bot_token starts with xoxb-, and slack.app_token with xapp-",
	"invalid_auth":           newToken,
	"not_authed":             newToken,
	"token_revoked":          newToken,
	"token_expired":          newToken,
	"account_inactive":       newToken,
	codeNetwork:              "check slack.api_url, the proxy and the network policy",
}

func classify(method string, err error) *Error {
	e := &Error{Kind: Uncertain, Method: method, Code: codeNetwork, RetryAfter: briefPause}
	if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		e.Kind, e.Code, e.RetryAfter = Retry, codeLimited, max(limited.RetryAfter, briefPause)
	} else if refusal, ok := errors.AsType[slack.SlackErrorResponse](err); ok {
		e.Code = refusal.Err
		e.Kind, e.RetryAfter = kindOfCode(refusal.Err)
		e.detail = strings.Join(refusal.ResponseMetadata.Messages, "; ")
	} else if status, ok := errors.AsType[slack.StatusCodeError](err); ok {
		e.Code = "http_" + strings.Fields(status.Status + " error")[0]
		e.Kind, e.RetryAfter = kindOfStatus(status.Code)
	} else {
		if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
			e.Kind = Retry
		}
		// A response_url is a secret.
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err
		}
		e.detail = err.Error()
	}
	return e
}

func kindOfCode(code string) (Failure, time.Duration) {
	switch code {
	case codeLimited, "rate_limited", "service_unavailable", "request_timeout", "team_added_to_org",
		"org_login_required", "external_channel_migrating", "update_failed":
		return Retry, briefPause
	case "message_limit_exceeded":
		return Retry, longPause
	case "internal_error", "fatal_error":
		return Uncertain, briefPause
	case "message_not_found", "thread_not_found", "cant_update_message", "edit_window_closed",
		"cannot_reply_to_message", "restricted_action_thread_locked":
		return Gone, 0
	}
	return NeedsOperator, longPause
}

func kindOfStatus(status int) (Failure, time.Duration) {
	switch {
	case status == http.StatusTooManyRequests:
		return Retry, briefPause
	case status >= http.StatusInternalServerError:
		return Uncertain, briefPause
	}
	return NeedsOperator, longPause
}

// refusedContent reports whether Slack disliked the blocks or metadata, so that plain text may pass.
func refusedContent(err error) bool {
	switch codeOf(err) {
	case "invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long", "no_text",
		"invalid_arguments", "metadata_too_large", "invalid_metadata_format", "invalid_metadata_schema",
		"markdown_text_conflict", "block_mismatch":
		return true
	}
	return false
}

func codeOf(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}
