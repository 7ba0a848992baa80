// Package chat posts reports to Slack, and turns commands, clicks and forms into requests.
//
// Every string given to it is treated as text: nothing can ping, link or break the layout.
package chat

import (
	"github.com/whypending/whypending/diagnose"
	"github.com/whypending/whypending/internal/layout"
)

// Message is laid-out content within Slack's limits. Its String method renders it for a terminal,
// WithNotes adds lines of small print, and its JSON form opens in every later release.
type Message = layout.Message

// Notice is a message of plain lines.
func Notice(lines ...string) Message { return layout.Notice(lines...) }

// Report shows a whole report, under its cluster's name if one is given. It has no buttons.
func Report(cluster string, r *diagnose.Report) Message { return layout.Report(cluster, r) }

// Answer shows a report in reply to a request, with buttons that a Listener turns into further
// requests. The request's Workload must be the report's, or empty if the report is about a pod
// that doesn't exist.
func Answer(request Request, r *diagnose.Report) Message { return layout.Answer(request, r) }
