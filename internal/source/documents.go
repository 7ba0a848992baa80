package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"sigs.k8s.io/yaml"
)

// batchSize is how many decoded objects are held at once.
const batchSize = 1024

// document is one top-level value of a file.
type document struct {
	text []byte
	line int
}

// split finds the objects in a file's text, as JSON.
func split(text []byte) ([]item, error) {
	documents, err := jsonDocuments(text)
	if err != nil {
		// YAML can begin with a bracket too, so the JSON error stands only if YAML fails as well.
		var yamlErr error
		if documents, yamlErr = inParallel(yamlDocuments(text), document.toJSON); yamlErr != nil {
			if errors.Is(err, errNotJSON) {
				return nil, yamlErr
			}
			return nil, err
		}
	}
	return itemsOf(documents)
}

var errNotJSON = errors.New("not JSON")

func jsonDocuments(text []byte) ([]document, error) {
	if start := bytes.TrimSpace(text); len(start) == 0 || start[0] != '{' && start[0] != '[' {
		return nil, errNotJSON
	}
	if json.Valid(text) {
		return []document{{text: text, line: 1}}, nil
	}
	var documents []document
	for decoder, line, done := json.NewDecoder(bytes.NewReader(text)), 1, 0; ; {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("line %d: %w", 1+countLines(text[:min(int(syntax.Offset), len(text))]), err)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: the JSON stops short; was the file cut off?", 1+countLines(text))
		}
		start := int(decoder.InputOffset()) - len(value)
		line, done = line+countLines(text[done:start]), start
		documents = append(documents, document{text: value, line: line})
	}
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

// yamlDocuments cuts text at each "---", "..." or Markdown fence. It also cuts before a second top-level
// apiVersion, which is what `kubectl get -o yaml >> file` leaves.
func yamlDocuments(text []byte) []document {
	var documents []document
	start, startLine, offset, number, versioned := 0, 1, 0, 0, false
	for line := range bytes.Lines(text) {
		number++
		isVersion := bytes.HasPrefix(line, []byte("apiVersion:"))
		// The parser stops silently at the end of a first document, so no marker may stay inside one.
		ends := startsWord(line, "...") || bytes.HasPrefix(line, []byte("%YAML")) || bytes.HasPrefix(line, []byte("```"))
		if ends || startsWord(line, "---") || isVersion && versioned {
			documents = append(documents, document{text: text[start:offset], line: startLine})
			start, startLine, versioned = offset, number, false
		}
		if ends {
			start, startLine = offset+len(line), number+1
		}
		versioned = versioned || isVersion
		offset += len(line)
	}
	return append(documents, document{text: text[start:], line: startLine})
}

func startsWord(line []byte, word string) bool {
	rest, ok := bytes.CutPrefix(line, []byte(word))
	return ok && (len(rest) == 0 || bytes.ContainsAny(rest[:1], " \t\r\n"))
}

func (d document) toJSON() (document, error) {
	if converted, ok := convertList(d.text); ok {
		return document{text: converted, line: d.line}, nil
	}
	converted, err := yaml.YAMLToJSONStrict(d.text)
	if err != nil {
		// Again with the lines above left blank, so that the error counts from the top of the file.
		_, err = yaml.YAMLToJSONStrict(append(bytes.Repeat([]byte("\n"), d.line-1), d.text...))
	}
	return document{text: converted, line: d.line}, err
}

// convertList converts a List as kubectl lays it out, an item at a time and on every core: the
// YAML parser needs dozens of times its input in memory. It reports false for any other text.
func convertList(text []byte) ([]byte, bool) {
	var rest []byte
	var items [][]byte
	inItems, start, offset := false, 0, 0
	for line := range bytes.Lines(text) {
		switch {
		case inItems && startsWord(line, "-"):
			items, start = append(items, line), offset
		case inItems && len(items) > 0 && bytes.ContainsAny(line[:1], " #\r\n"):
			items[len(items)-1] = text[start : offset+len(line)]
		case inItems && len(items) == 0:
			return nil, false
		default:
			inItems = len(items) == 0 && string(bytes.TrimRight(line, " \r\n")) == "items:"
			rest = append(rest, line...)
		}
		offset += len(line)
	}
	if len(items) == 0 {
		return nil, false
	}
	list, err := yaml.YAMLToJSONStrict(rest)
	before, after, found := bytes.Cut(list, []byte(`"items":null`))
	if err != nil || !found || bytes.Count(before, []byte("{")) != 1 {
		return nil, false
	}
	converted, err := inParallel(items, func(item []byte) ([]byte, error) {
		sequence, err := yaml.YAMLToJSONStrict(item)
		return bytes.TrimSuffix(bytes.TrimPrefix(sequence, []byte("[")), []byte("]")), err
	})
	return bytes.Join([][]byte{before, []byte(`"items":[`), bytes.Join(converted, []byte(",")), []byte("]"), after}, nil), err == nil
}

// inParallel maps inputs on every core. Its error is that of the first input that fails.
func inParallel[In, Out any](inputs []In, convert func(In) (Out, error)) ([]Out, error) {
	outputs, errs := make([]Out, len(inputs)), make([]error, len(inputs))
	var next atomic.Int64
	var failed atomic.Bool
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(inputs)) {
		workers.Go(func() {
			for !failed.Load() {
				i := int(next.Add(1)) - 1
				if i >= len(inputs) {
					return
				}
				if outputs[i], errs[i] = convert(inputs[i]); errs[i] != nil {
					failed.Store(true)
				}
			}
		})
	}
	workers.Wait()
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return outputs, nil
}
