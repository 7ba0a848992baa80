package source

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"
)

const maxListDepth = 8

var errNotKubernetes = errors.New("holds no Kubernetes object; -f reads what `kubectl get -o yaml` or `-o json` prints, not tables or `kubectl describe`")

// item is one object of a file, not yet decoded.
type item struct {
	metav1.TypeMeta
	name string
	text []byte
	// line is where its document starts; index counts from 1 in its list, if it is in one.
	line, index int
	// listed items are in a Kubernetes list, and not merely in an array.
	listed bool
}

func (i item) fault(err error) error {
	place := fmt.Sprintf("the document at line %d", i.line)
	if i.index > 0 {
		place = fmt.Sprintf("item %d of the list at line %d", i.index, i.line)
	}
	if i.Kind != "" {
		place += fmt.Sprintf(" (%s)", strings.TrimSpace(i.Kind+" "+i.name))
	}
	return fmt.Errorf("%s: %w", place, err)
}

// itemsOf opens the lists among documents.
func itemsOf(documents []document) ([]item, error) {
	var items []item
	var stray error
	recognised := false
	for _, d := range documents {
		top := item{text: bytes.TrimSpace(d.text), line: d.line}
		if string(top.text) == "null" {
			continue
		}
		found, err := top.flatten(0)
		if errors.Is(err, errNoKind) {
			stray = cmp.Or(stray, err)
			continue
		}
		if err != nil {
			return nil, err
		}
		items, recognised = append(items, found...), true
	}
	if !recognised && !errors.Is(stray, errHalfKind) {
		return nil, errNotKubernetes
	}
	return items, stray
}

var (
	errNoKind   = errors.New("not a Kubernetes object")
	errHalfKind = fmt.Errorf("%w: it needs both apiVersion and kind", errNoKind)
)

// flatten gives the item itself or, if it is a list, what it holds. An item inherits the kind of
// a typed list, as in the API's own replies.
func (i item) flatten(depth int) ([]item, error) {
	var envelope struct {
		metav1.TypeMeta
		Metadata struct{ Name json.RawMessage }
		Items    json.RawMessage
	}
	switch {
	case bytes.HasPrefix(i.text, []byte("[")):
		return i.flattenList(i.text, metav1.TypeMeta{}, depth)
	case json.Unmarshal(i.text, &envelope) != nil:
		return nil, i.fault(errNoKind)
	}
	i.Kind, i.APIVersion = cmp.Or(envelope.Kind, i.Kind), cmp.Or(envelope.APIVersion, i.APIVersion)
	i.name = strings.Trim(string(envelope.Metadata.Name), `"`)
	switch kind, isList := strings.CutSuffix(i.Kind, "List"); {
	case envelope.Items != nil && i.Kind == "" && i.APIVersion != "":
		// kubectl prints the kind after the items.
		return nil, i.fault(errors.New(`the list lacks its "kind: List" line; was the file cut off?`))
	case envelope.Items != nil && kind == "":
		return i.flattenList(envelope.Items, metav1.TypeMeta{}, depth)
	case envelope.Items != nil && isList:
		return i.flattenList(envelope.Items, metav1.TypeMeta{Kind: kind, APIVersion: i.APIVersion}, depth)
	case i.Kind != "" && i.APIVersion != "":
		return []item{i}, nil
	case i.name != "" || i.listed:
		return nil, i.fault(errHalfKind)
	default:
		return nil, i.fault(errNoKind)
	}
}

func (i item) flattenList(list []byte, inherited metav1.TypeMeta, depth int) ([]item, error) {
	if depth == maxListDepth {
		return nil, i.fault(fmt.Errorf("lists are nested deeper than the limit of %d", maxListDepth))
	}
	var texts []json.RawMessage
	if err := json.Unmarshal(list, &texts); err != nil {
		return nil, i.fault(errors.New("items is not a list"))
	}
	members := make([]item, len(texts))
	for n, text := range texts {
		members[n] = item{TypeMeta: inherited, text: text, line: i.line, index: n + 1, listed: i.Kind != ""}
	}
	found, err := inParallel(members, func(member item) ([]item, error) { return member.flatten(depth + 1) })
	return slices.Concat(found...), err
}

// decode gives nil for a kind that the engine doesn't read.
func (i item) decode(strict bool) (runtime.Object, error) {
	unmarshal := kjson.Unmarshal
	if strict {
		unmarshal = unmarshalStrict
	}
	obj, err := i.decodeAs(schema.FromAPIVersionAndKind(i.APIVersion, i.Kind), unmarshal)
	if err != nil {
		return nil, i.fault(err)
	}
	named, ok := obj.(object)
	if ok && named.GetNamespace() != "" && len(validation.IsDNS1123Label(named.GetNamespace())) > 0 {
		return nil, i.fault(fmt.Errorf("%q is not a namespace's name, which has only a-z, 0-9 and -", named.GetNamespace()))
	}
	if ok && named.GetName() == "" {
		if named.GetGenerateName() == "" {
			return nil, i.fault(errors.New("it has no metadata.name"))
		}
		named.SetName(strings.TrimRight(named.GetGenerateName(), "-."))
	}
	return obj, nil
}

func (i item) decodeAs(kind schema.GroupVersionKind, unmarshal func([]byte, any) error) (runtime.Object, error) {
	r, known := byKind[kind.GroupKind()]
	switch {
	case kind.GroupKind() == headerKind.GroupKind():
		return decodeHeader(i.text, kind)
	case kind.Group == eventsv1.GroupName && kind.Kind == "Event":
		var event eventsv1.Event
		err := unmarshal(i.text, &event)
		return coreEvent(&event), err
	case !known:
		return nil, misspelt(kind)
	case r.empty == nil || kind.Version == r.Versions[0]:
		return r.decode(i.text, kind.Version, unmarshal)
	case kind.Group == resourcev1.GroupName && kind.Version != "v1beta2":
		reason := fmt.Sprintf("the file holds %s, and only %s/v1 is read", i.APIVersion, kind.Group)
		return &header{Unreadable: map[string]string{kind.Kind: reason}}, nil
	default:
		// The other versions of these kinds agree with ours on every field that the engine reads.
		return r.decode(i.text, r.Versions[0], kjson.Unmarshal)
	}
}

// misspelt refuses a slip for a kind that the engine reads, which would else be skipped unseen.
// Custom resources may reuse such a name, and their groups always have a dot.
func misspelt(kind schema.GroupVersionKind) error {
	name := strings.TrimFunc(kind.Kind, func(r rune) bool { return !unicode.IsLetter(r) })
	for known, r := range byKind {
		builtIn := !strings.Contains(kind.Group, ".") && !strings.Contains(known.Group, ".")
		if strings.EqualFold(name, known.Kind) && (kind.Group == known.Group || builtIn) {
			return fmt.Errorf("no cluster serves that; write apiVersion: %s and kind: %s", known.WithVersion(r.Versions[0]).GroupVersion(), known.Kind)
		}
	}
	return nil
}

func unmarshalStrict(data []byte, into any) error {
	unknown, err := strictjson.UnmarshalStrict(data, into)
	return cmp.Or(err, errors.Join(unknown...))
}

// coreEvent gives the core API's view of the same stored event.
func coreEvent(e *eventsv1.Event) *corev1.Event {
	event := &corev1.Event{
		TypeMeta:            metav1.TypeMeta{APIVersion: "v1", Kind: "Event"},
		ObjectMeta:          e.ObjectMeta,
		InvolvedObject:      e.Regarding,
		Related:             e.Related,
		Type:                e.Type,
		Reason:              e.Reason,
		Action:              e.Action,
		Message:             e.Note,
		EventTime:           e.EventTime,
		ReportingController: e.ReportingController,
		ReportingInstance:   e.ReportingInstance,
		Source:              e.DeprecatedSource,
		FirstTimestamp:      e.DeprecatedFirstTimestamp,
		LastTimestamp:       e.DeprecatedLastTimestamp,
		Count:               e.DeprecatedCount,
	}
	if e.Series != nil {
		event.Series = &corev1.EventSeries{Count: e.Series.Count, LastObservedTime: e.Series.LastObservedTime}
	}
	return event
}
