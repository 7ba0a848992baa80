package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/whypending/whypending/diagnose/internal/cluster"
	"github.com/whypending/whypending/diagnose/internal/words"
	"github.com/whypending/whypending/diagnose/internal/workload"
)

// mostNearMisses is as many suggestions as a tired reader will look at.
const mostNearMisses = 5

// TargetError says that a question's target matched no workload, or several.
type TargetError struct {
	Message string
	// Ambiguous is true when Choices all match, and false when they are near misses.
	Ambiguous bool
	Choices   []Workload
}

func (e *TargetError) Error() string { return e.Message }

// TargetOf spells a workload as a Question's Target that matches it alone.
func TargetOf(w Workload) string { return w.Namespace + "/" + w.Kind + "/" + w.Name }

// resolve finds the one workload that a question is about.
func (s *Snapshot) resolve(q Question, opts Options) (*workload.Subject, error) {
	if q.Target == "" {
		return s.onlyStuck(q.Namespace, opts)
	}
	readings, err := workload.ReadTarget(q.Target, q.Namespace)
	if err != nil {
		return nil, &TargetError{Message: err.Error()}
	}
	for _, reading := range readings {
		matches := slices.DeleteFunc(reading.Matches(s.state), func(m workload.Match) bool { return !opts.sees(m.Namespace) })
		if len(matches) == 1 {
			return matches[0].Subject(s.state), nil
		}
		if len(matches) > 1 {
			var choices []Workload
			for _, m := range matches {
				choices = append(choices, m.Workload)
			}
			return nil, ambiguous(fmt.Sprintf("%q matches %d workloads", q.Target, len(choices)), choices)
		}
	}
	return nil, s.unknown(q.Target, readings[0], opts)
}

func (s *Snapshot) onlyStuck(namespace string, opts Options) (*workload.Subject, error) {
	switch stuck := s.stuckIn(namespace, opts); len(stuck) {
	case 0:
		return nil, &TargetError{Message: "nothing is Pending" + within(namespace) + ", so name the workload to change, such as deploy/NAME"}
	case 1:
		return workload.Find(s.state, stuck[0]), nil
	default:
		return nil, ambiguous(fmt.Sprintf("%d workloads are stuck%s", len(stuck), within(namespace)), stuck)
	}
}

func ambiguous(why string, choices []Workload) *TargetError {
	return &TargetError{Message: why + "; say which one you mean", Ambiguous: true, Choices: choices}
}

// unknown offers the workloads with a name like the one asked for, in any namespace and of any kind.
func (s *Snapshot) unknown(target string, reading workload.Target, opts Options) *TargetError {
	near := slices.DeleteFunc(workload.Listed(s.state, ""), func(w Workload) bool {
		alike := strings.HasPrefix(w.Name, reading.Name) || strings.HasPrefix(reading.Name, w.Name+"-") ||
			words.Nearest(reading.Name, []string{w.Name}) != ""
		return !alike || !opts.sees(w.Namespace)
	})
	remoteness := func(w Workload) int {
		return words.Distance(reading.Name, w.Name)*2 + min(words.Distance(reading.Namespace, w.Namespace), 1)
	}
	slices.SortStableFunc(near, func(a, b Workload) int { return cmp.Compare(remoteness(a), remoteness(b)) })
	message := fmt.Sprintf("no workload matches %q%s", target, within(reading.Namespace))
	if cluster.Namespaces.Get(s.state, "", target) != nil && opts.sees(target) {
		message += "; for the namespace of that name, write -n " + target
	} else if len(near) == 0 {
		message += "; check the name and namespace, or ask with no name to see what is stuck"
	}
	return &TargetError{Message: message, Choices: near[:min(len(near), mostNearMisses)]}
}

// doubtNamespace keeps a mistyped namespace from reading as an all-clear.
func (s *Snapshot) doubtNamespace(namespace string, opts Options) string {
	var known []string
	for n := range cluster.Namespaces.All(s.state) {
		known = append(known, n.Name)
	}
	if namespace == "" || len(known) == 0 || slices.Contains(known, namespace) || slices.Contains(s.state.Inhabited(), namespace) {
		return ""
	}
	if near := words.Nearest(namespace, slices.DeleteFunc(known, func(n string) bool { return !opts.sees(n) })); near != "" {
		return "There is no namespace " + namespace + ". Did you mean " + near + "?"
	}
	return "There is no namespace " + namespace + "."
}
