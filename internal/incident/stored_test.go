package incident

import (
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/whypending/whypending/bus"
	"github.com/whypending/whypending/internal/compat"
	"github.com/whypending/whypending/internal/config"
	"github.com/whypending/whypending/internal/layout"
)

func TestVersion1RecordsOpenWhole(t *testing.T) {
	compat.SamplesOpenWhole(t, "testdata/*-v1*.json", decodeDocument)
	if _, err := decodeDocument([]byte(`{"version":2,"lease":{"holder":"NEW"}}`)); err == nil {
		t.Error("a later version was read as this one")
	}
}

func TestStoredNamesKeepTheirSpelling(t *testing.T) {
	for stored, today := range map[string]string{
		"incident.285aaa8c40138c30de1f": workloadKey(deployment("web")),
		"thread.t1":                     threadKey("t1"),
		"memory":                        memoryKey,
		"lease":                         leaseKey,

		"Alert":    string(postAlert),
		"Details":  string(postDetails),
		"Relapse":  string(postRelapse),
		"Cause":    string(postCause),
		"Reminder": string(postNudge),

		"scheduled":   string(layout.Scheduled),
		"scaled away": string(layout.ScaledAway),
		"deleted":     string(layout.Deleted),
		"failed":      string(layout.JobFailed),
		"alerts were turned off by annotation (the pods may still be Pending)": string(layout.Muted),
	} {
		if today != stored {
			t.Errorf("records hold %q, which is now spelt %q", stored, today)
		}
	}
}

// No record, however damaged, may stop a leader from planning its next steps.
func FuzzRecords(f *testing.F) {
	sample := func(name string) []byte {
		data, err := os.ReadFile("testdata/" + name + "-v1.json")
		if err != nil {
			f.Fatal(err)
		}
		return data
	}
	f.Add(sample("thread"), sample("incident"), sample("memory"))
	f.Add([]byte(`{"version":1,"thread":{"replies":-9,"shown":{"edits":99}}}`), []byte(`{"version":1,"incident":{}}`), []byte(`{"version":1,"memory":{"shapes":[{}]}}`))
	f.Fuzz(func(t *testing.T, a, b, c []byte) {
		records, settings, now := newLedger(nil), config.Default(), time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
		records.load([]bus.Record{{Value: a}, {Value: b}, {Value: c}}, slog.New(slog.DiscardHandler))
		views := records.views()
		for _, v := range views {
			if s := nextStep(settings, v, now); s == postAlert && v.finished(settings, now) {
				t.Errorf("%+v is both due and finished", v)
			}
		}
		assign("prod", records.allIncidents(), views, now)
		records.memory.see(*records.memory.shapes(), now)
	})
}
