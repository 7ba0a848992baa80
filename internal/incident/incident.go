// Package incident decides what Slack should show for each stuck workload, and makes it so.
//
// Three pure functions hold the policy: decide follows a workload, assign gives it a top-level
// message, and nextStep picks a thread's next call to Slack. A Loop applies them on whichever
// replica holds the cluster's lease, and keeps their results in the key-value store.
package incident

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/whypending/whypending/chat"
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/layout"
)

// incident is a workload that has been stuck for longer than the grace time. It is stored.
type incident struct {
	Workload diagnose.Workload `json:"workload"`
	// Thread is empty until the incident has been given a top-level message.
	Thread  string `json:"thread,omitempty"`
	Channel string `json:"channel"`
	Owner   string `json:"owner,omitempty"`
	// Since is when its pods began to wait, and Opened when that became worth an alert.
	Since  time.Time `json:"since"`
	Opened time.Time `json:"opened"`
	// Backlog says that it got stuck while no bot was looking.
	Backlog bool `json:"backlog,omitempty"`

	Finding    finding   `json:"finding"`
	CauseSince time.Time `json:"causeSince"`
	// Was is what blocked the pods, kept while they are being placed and started.
	Was finding `json:"was,omitzero"`
	// Placed is how many pods had a node when it was last stuck, and Wanted the most that it has
	// asked for. They tell how it ended.
	Placed int `json:"placed"`
	Wanted int `json:"wanted"`

	HealthySince time.Time `json:"healthySince,omitzero"`
	// Outcome is an ending seen since then, whose evidence may be gone by the time that it is told.
	Outcome layout.Ending `json:"outcome,omitempty"`
	Ending  layout.Ending `json:"ending,omitempty"`
	// Trace is the W3C traceparent of the analysis that last changed it.
	Trace string `json:"trace,omitempty"`
}

func (in incident) open() bool  { return !in.Opened.IsZero() && in.Ending == "" }
func (in incident) stuck() bool { return in.open() && in.HealthySince.IsZero() }

// blocker is the finding for which the incident is remembered.
func (in incident) blocker() finding { return cmp.Or(in.Was, in.Finding) }

// finding is what is kept of a report.
type finding struct {
	Cause    diagnose.Code    `json:"cause"`
	CauseKey string           `json:"causeKey"`
	Summary  diagnose.Summary `json:"summary"`
	Outlook  diagnose.Outlook `json:"outlook"`
	Pod      string           `json:"pod,omitempty"`
	NodeDue  time.Time        `json:"nodeDue,omitzero"`
	// Headline and Detail change when the alert or its explanation would, ages aside.
	Headline string `json:"headline"`
	Detail   string `json:"detail,omitempty"`
}

// thread is one top-level message and its replies: an alert, or a digest of several incidents.
// It is stored.
type thread struct {
	ID      string `json:"id"`
	Channel string `json:"channel"`
	// Group is what a digest's members share: a cause key or backlogGroup. An alert has none.
	Group      string    `json:"group,omitempty"`
	Opened     time.Time `json:"opened"`
	LastJoined time.Time `json:"lastJoined"`
	// Inherited says that a bot whose records were lost may have posted this already.
	Inherited bool `json:"inherited,omitempty"`
	// Diverted is the channel that refused it.
	Diverted string `json:"diverted,omitempty"`

	// Intent is a post that may or may not have reached Slack.
	Intent intent   `json:"intent,omitzero"`
	Alert  chat.Ref `json:"alert,omitzero"`
	// Reposts counts the times that the alert was lost and posted anew.
	Reposts int `json:"reposts,omitempty"`
	// Explanation is the newest reply that explains the cause, which is kept up to date.
	Explanation explanation `json:"explanation,omitzero"`
	Replies     int         `json:"replies,omitempty"`
	// Relapses counts the replies that said "Stuck again". Untold says that one is being held back.
	Relapses int  `json:"relapses,omitempty"`
	Untold   bool `json:"untold,omitempty"`
	// Spoke is when it last notified anyone.
	Spoke time.Time `json:"spoke,omitzero"`
	Shown shown     `json:"shown,omitzero"`

	Snooze snooze `json:"snooze,omitzero"`
}

func (t thread) digest() bool { return t.Group != "" }
func (t thread) posted() bool { return t.Alert.TS != "" }

// mark names the message that a step would post. Trying again gives the same mark.
func (t thread) mark(s step) string {
	if s == postAlert {
		return fmt.Sprintf("%s-%d", t.ID, t.Reposts)
	}
	return fmt.Sprintf("%s-%d-%d", t.ID, t.Reposts, t.Replies)
}

type intent struct {
	Step     step   `json:"step"`
	CauseKey string `json:"causeKey,omitempty"`
	// Since bounds the search of the channel, and LookAt is when the post will have shown up.
	Since  time.Time `json:"since"`
	LookAt time.Time `json:"lookAt"`
}

type explanation struct {
	Step     step     `json:"step"`
	Ref      chat.Ref `json:"ref,omitzero"`
	CauseKey string   `json:"causeKey"`
	Gist     string   `json:"gist,omitempty"`
}

// shown describes what Slack displays.
type shown struct {
	// Headline and Detail are those of the view that was last drawn.
	Headline string `json:"headline,omitempty"`
	Detail   string `json:"detail,omitempty"`
	// Gist is that of the top-level message.
	Gist     string    `json:"gist,omitempty"`
	Resolved bool      `json:"resolved,omitempty"`
	At       time.Time `json:"at"`
	// Edits counts recent edits, each of which makes the next wait longer.
	Edits int `json:"edits,omitempty"`
}

type snooze struct {
	By    string    `json:"by,omitempty"`
	At    time.Time `json:"at"`
	Until time.Time `json:"until,omitzero"`
}

func (s snooze) active(now time.Time) layout.Snoozed {
	if now.Before(s.Until) {
		return layout.Snoozed{By: s.By, Until: s.Until}
	}
	return layout.Snoozed{}
}

func hash(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:10])
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
