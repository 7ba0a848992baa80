package explain

import (
	"strings"
	"testing"

	"github.com/whypending/whypending/diagnose/internal/report"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

func FuzzRejection(f *testing.F) {
	f.Add(`pods "a" is forbidden: exceeded quota: compute, requested: cpu=2, used: cpu=3, limited: cpu=4`)
	f.Add(`pods "a" is forbidden: exceeded quota: compute: in other words`)
	f.Add(`pods "a" is forbidden: failed quota: compute: must specify cpu`)
	f.Add("admission webhook \"w\" denied the request:\nno")
	f.Fuzz(func(t *testing.T, message string) {
		finding := Finding{subject: &workload.Subject{Rejection: &workload.Rejection{Message: message}}}
		d := finding.rejected()
		if d.code != report.CreateRejected || strings.Contains(d.cause, "\n") || strings.HasSuffix(d.cause, " used of ") {
			t.Errorf("%s: %q", d.code, d.cause)
		}
	})
}
