package slacktest_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/slack-go/slack"

	"github.com/whypending/whypending/internal/slacktest"
)

func section(size int) slack.Block {
	return slack.NewSectionBlock(&slack.TextBlockObject{Type: slack.MarkdownType, Text: strings.Repeat("é", size)}, nil, nil)
}

func buttons(n int, value string) slack.Block {
	button := slack.NewButtonBlockElement("same", value, &slack.TextBlockObject{Type: slack.PlainTextType, Text: "x"})
	return slack.NewActionBlock("", slices.Repeat([]slack.BlockElement{button}, n)...)
}

func TestLimitsAreEnforced(t *testing.T) {
	s := slacktest.New(t)
	s.LiftRates()
	api := slack.New(slacktest.BotToken, slack.OptionAPIURL(s.URL()))
	for name, test := range map[string]struct {
		blocks []slack.Block
		want   string
	}{
		"at the limits":      {append(slices.Repeat([]slack.Block{section(1)}, 48), section(3000), buttons(1, strings.Repeat("v", 2000))), ""},
		"long section":       {[]slack.Block{section(3001)}, "invalid_blocks"},
		"empty section":      {[]slack.Block{section(0)}, "invalid_blocks"},
		"51 blocks":          {slices.Repeat([]slack.Block{section(1)}, 51), "invalid_blocks"},
		"long value":         {[]slack.Block{buttons(1, strings.Repeat("v", 2001))}, "invalid_blocks"},
		"repeated action ID": {[]slack.Block{buttons(2, "v")}, "invalid_blocks"},
		"too much in all":    {slices.Repeat([]slack.Block{section(3000)}, 5), "msg_blocks_too_long"},
	} {
		_, _, err := api.PostMessage(slacktest.Channel, slack.MsgOptionBlocks(test.blocks...))
		refusal, _ := errors.AsType[slack.SlackErrorResponse](err)
		if violations := s.TakeViolations(); refusal.Err != test.want || (len(violations) == 0) != (test.want == "") {
			t.Errorf("%s: got %v and violations %q, want %q", name, err, violations, test.want)
		}
	}
	if _, _, _, err := api.UpdateMessage(slacktest.Channel, s.All()[0].TS, slack.MsgOptionText(strings.Repeat("é", 2001), false)); err == nil || len(s.TakeViolations()) != 1 {
		t.Error("an edit of over 4,000 bytes was accepted")
	}
}

func TestAFloodIsThrottled(t *testing.T) {
	api := slack.New(slacktest.BotToken, slack.OptionAPIURL(slacktest.New(t).URL()))
	for range 100 {
		_, _, err := api.PostMessage(slacktest.Channel, slack.MsgOptionText("x", false))
		if _, limited := errors.AsType[*slack.RateLimitedError](err); limited {
			return
		}
	}
	t.Error("100 posts in a row were accepted")
}
