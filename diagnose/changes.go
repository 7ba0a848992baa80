package diagnose

import "github.com/whypending/whypending/diagnose/internal/change"

// Changes is a parsed what-if. The zero value changes nothing.
type Changes struct{ set change.Set }

// ParseChanges reads words such as "cpu=1200m". Keys are matched whatever their case.
// Its errors are for the person who typed the words.
func ParseChanges(words []string) (Changes, error) {
	set, err := change.Parse(words)
	return Changes{set}, err
}

// CheckAvoid names the first entry that is no valid value for Options.Avoid.
func CheckAvoid(avoid []string) error {
	_, err := change.ParseVetoes(avoid...)
	return err
}
