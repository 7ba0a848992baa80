package ask_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/ask"
	"github.com/whypending/whypending/internal/config"
)

// restricted lets the on-call's channel see shop, and one admin see everything.
func restricted(c ask.Config) ask.Config {
	c.Settings.Access.Rules = []config.AccessRule{
		{Channels: []string{onCall.Channel}, Namespaces: config.Patterns{"shop*"}},
		{Users: []string{"U0ADMIN"}, Namespaces: config.Patterns{"*"}},
	}
	return c
}

func TestRulesHoldForEveryAction(t *testing.T) {
	c, loop := restricted(prod(t)), &incidents{members: []diagnose.Workload{reportGen, {Kind: "Pod", Namespace: "shop", Name: "cart"}}}
	c.Incidents = loop
	s := ask.New(c)
	requests := []chat.Request{command("/whypending -n batch"), {Action: chat.Snooze, Digest: "d", Asker: onCall}}
	for _, action := range []chat.Action{chat.Explain, chat.Recheck, chat.AllNodes, chat.OpenForm, chat.Snooze, chat.Wake} {
		requests = append(requests, click(action))
	}
	form := click(chat.WhatIf)
	form.Text = "cpu=1 -n shop"
	for _, r := range append(requests, form) {
		if response := expect(t, s, r, "may not ask", "!1500m"); response.Answered || response.Current != nil || loop.told != nil {
			t.Errorf("%s got through: %+v, %q", r.Action, response, loop.told)
		}
	}

	elsewhere := command("/whypending")
	elsewhere.Asker.Channel = "C0RANDOM"
	expect(t, s, elsewhere, "may not ask about cluster prod")
	elsewhere.Asker.User = "U0ADMIN"
	expect(t, s, elsewhere, "report-gen")
}

func TestHiddenNamespacesAreNeverNamed(t *testing.T) {
	c := restricted(prod(t, hugePod("shop", "cart")))
	c.Incidents = &incidents{members: []diagnose.Workload{reportGen, {Kind: "Pod", Namespace: "shop", Name: "cart"}}}
	s := ask.New(c)
	for _, line := range []string{
		"/whypending", "/whypending -A", "/whypending report-ge", "/whypending batch/report-ge",
		"/whatif cpu=4", "/whatif drain=node-a", "/whatif shop/cart cpu=4 priority=1000000",
	} {
		expect(t, s, command(line), "!report-gen")
	}
	expect(t, s, command("/whypending batch/report-gen"), "!1500m", "!5 of 6")
	expect(t, s, chat.Request{Action: chat.Explain, Digest: "d", Asker: onCall}, "shop/cart", "!report-gen")
}

func TestOtherWorkspacesAreRefused(t *testing.T) {
	c := prod(t)
	c.Settings.Access.Teams = []string{"T0SIBLING"}
	s := ask.New(c)
	r := click(chat.Recheck)
	r.Asker.Team, r.Asker.Outsider = "T0GUEST", true
	expect(t, s, r, "Only members of the workspace", "!report-gen")
	r.Asker.Team = "T0SIBLING"
	expect(t, s, r, "5 of 6")
}

func TestEachUserHasARateLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := clusterOf("prod")
		c.Settings.Access.RateLimit = 3
		s, r := ask.New(c), command("/whypending")
		for range 3 {
			expect(t, s, r, "Nothing is Pending")
		}
		for range 5 {
			expect(t, s, r, "rate limit of 3", "in 20s")
		}
		other := r
		other.Asker.User = "U0OTHER"
		expect(t, s, other, "Nothing is Pending")
		time.Sleep(20 * time.Second)
		expect(t, s, r, "Nothing is Pending")
	})
}
