// Package query is the grammar of a question, shared by Slack and the kubectl plugin:
//
//	[whatif] [TARGET] [CHANGE...] [-n NS | -A] [--cluster NAME] [--avoid KIND,...]
package query

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/whypending/whypending/diagnose"
)

// MaxLength is the most bytes that a question can have.
const MaxLength = 2000

// ErrTooLong refuses a question of more than MaxLength bytes.
var ErrTooLong = fmt.Errorf("the command is longer than the limit of %d characters", MaxLength)

// Query is a question as it was asked. Its JSON form can travel between bots.
type Query struct {
	// Help asks for usage, and leaves the other fields empty.
	Help   bool   `json:"help,omitempty"`
	Target string `json:"target,omitempty"`
	// Changes are a what-if's words, such as "cpu=1200m".
	Changes       []string `json:"changes,omitempty"`
	Namespace     string   `json:"namespace,omitempty"`
	AllNamespaces bool     `json:"allNamespaces,omitempty"`
	Cluster       string   `json:"cluster,omitempty"`
	Avoid         []string `json:"avoid,omitempty"`
}

// Parse reads the text of a slash command or a form field, undoing what Slack, keyboards and
// people do to it. Its errors are for the person who asked.
func Parse(text string) (Query, error) {
	if len(text) > MaxLength {
		return Query{}, ErrTooLong
	}
	return ParseWords([]string{unformat(text)})
}

// ParseWords reads words that a shell has split.
func ParseWords(args []string) (Query, error) {
	text := strings.Join(args, " ")
	if len(text) > MaxLength {
		return Query{}, ErrTooLong
	}
	words := withoutCommand(split(text))
	if asksForHelp(words) {
		return Query{Help: true}, nil
	}
	var q Query
	rest, err := q.takeFlags(words)
	if err != nil {
		return Query{}, err
	}
	if err := q.takeSubject(rest); err != nil {
		return Query{}, err
	}
	return q, q.Check()
}

// Check refuses a query whose flags make no sense.
func (q Query) Check() error {
	if q.Namespace != "" && len(validation.IsDNS1123Label(q.Namespace)) > 0 {
		return fmt.Errorf("%q is not a namespace's name", q.Namespace)
	}
	return diagnose.CheckAvoid(q.Avoid)
}

// Question parses the changes and gives the engine's form of the query. As with kubectl, -A wins
// over -n.
func (q Query) Question() (diagnose.Question, error) {
	question := diagnose.Question{Target: q.Target}
	if !q.AllNamespaces {
		question.Namespace = q.Namespace
	}
	if len(q.Changes) == 0 {
		return question, nil
	}
	var err error
	question.Changes, err = diagnose.ParseChanges(q.Changes)
	return question, err
}

// String spells the query so that Parse reads it back.
func (q Query) String() string {
	if q.Help {
		return "help"
	}
	words := append([]string{q.Target}, q.Changes...)
	for _, flag := range [][2]string{{"-n", q.Namespace}, {"--cluster", q.Cluster}, {"--avoid", strings.Join(q.Avoid, ",")}} {
		if flag[1] != "" {
			words = append(words, flag[:]...)
		}
	}
	if q.AllNamespaces {
		words = append(words, "-A")
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

// withoutCommand drops the command's own name, which people paste along with its arguments.
func withoutCommand(words []string) []string {
	for _, command := range [][]string{{"kubectl", "whypending"}, {"/whypending"}, {"/whatif"}, {"whatif"}} {
		if len(words) >= len(command) && slices.EqualFunc(words[:len(command)], command, strings.EqualFold) {
			words = words[len(command):]
		}
	}
	return words
}

func asksForHelp(words []string) bool {
	return slices.Contains(words, "-h") || slices.Contains(words, "--help") ||
		len(words) > 0 && (strings.EqualFold(words[0], "help") || words[0] == "?")
}

// kinds can stand before a name, as in "deploy report-gen".
var kinds = []string{
	"po", "pod", "pods", "deploy", "deployment", "deployments", "sts", "statefulset", "statefulsets",
	"ds", "daemonset", "daemonsets", "job", "jobs", "cj", "cronjob", "cronjobs",
	"rs", "replicaset", "replicasets", "rc", "replicationcontroller", "replicationcontrollers",
}

var (
	endsInNumber = regexp.MustCompile(`=[\d.]+$`)
	nextChange   = regexp.MustCompile(`[,;]([^,;=]+=)`)
	unit         = regexp.MustCompile(`(?i)^([kmgt]i?b?|%)$`)
)

// takeSubject sorts the words that are not flags into the target and the changes.
func (q *Query) takeSubject(words []string) error {
	var names []string
	for i, word := range words {
		if i > 0 && unit.MatchString(word) && endsInNumber.MatchString(words[i-1]) {
			return fmt.Errorf("a quantity has no space before its unit: write %s%s", words[i-1], word)
		}
		if strings.Contains(word, "=") {
			q.Changes = append(q.Changes, strings.Fields(nextChange.ReplaceAllString(strings.TrimRight(word, ",;"), " $1"))...)
		} else if name := strings.TrimRight(word, ",;:?!."); name != "" {
			names = append(names, name)
		}
	}
	switch {
	case len(names) == 2 && slices.Contains(kinds, strings.ToLower(names[0])):
		q.Target = strings.ToLower(names[0] + "/" + names[1])
	case len(names) > 1 && slices.Contains([]string{"uncordon", "drain", "move", "tolerate", "drop"}, strings.ToLower(names[len(names)-2])):
		return fmt.Errorf("a change is one word: write %s=%s", strings.ToLower(names[len(names)-2]), names[len(names)-1])
	case len(names) > 1:
		return fmt.Errorf("can't tell what %q means after %q: name one workload, as in deploy/NAME or NAMESPACE/NAME, and write a change as KEY=VALUE, as in cpu=500m", names[1], names[0])
	case len(names) == 1:
		// Kubernetes names are lower case, and phones capitalise the first word.
		q.Target = strings.ToLower(names[0])
	}
	return nil
}

// ErrNoChange is for a what-if that names no change.
var ErrNoChange = errors.New("a what-if needs a change, such as cpu=500m, replicas=4 or tolerate=KEY")
