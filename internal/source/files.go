package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// MaxFileSize is the most that one file, or standard input, can hold.
const MaxFileSize = 2 << 30

var errTooLarge = errors.New("larger than the limit of 2 GiB; `kubectl whypending snapshot` writes a much smaller file")

// Files reads what `kubectl get -o yaml|json` prints, manifests and snapshots.
// The Sink gets objects in the order of the files, so a later one replaces an earlier one.
type Files struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Namespace is given to namespaced objects that name none; "default" when empty.
	Namespace string
	// Strict refuses unknown fields, as kubectl apply does.
	Strict bool

	// Kinds counts the objects read, by kind.
	Kinds map[string]int
	// Skipped names the objects that describe containers, and are of a kind that the engine doesn't read.
	Skipped []string
	// TakenAt is when the newest snapshot among the files was taken, if there was one.
	TakenAt time.Time
}

// Read reads files, the YAML and JSON files in and below folders, and "-" for standard input.
func (f *Files) Read(paths []string, sink Sink) error {
	for _, path := range paths {
		if err := f.readPath(path, sink); err != nil {
			return err
		}
	}
	return nil
}

// Decode gives the objects of one file that the engine reads. Its errors begin with name.
func Decode(name string, r io.Reader) ([]runtime.Object, error) {
	var objects Objects
	err := new(Files).readStream(name, r, &objects)
	return objects, err
}

// Objects is a Sink, for one goroutine, that keeps everything.
type Objects []runtime.Object

// Upsert appends the object.
func (o *Objects) Upsert(obj runtime.Object) { *o = append(*o, obj) }

// SetUnreadable does nothing.
func (o *Objects) SetUnreadable(_, _ string) {}

func (f *Files) readPath(path string, sink Sink) error {
	if path == "-" {
		return f.readStream("standard input", f.Stdin, sink)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", path, cmp.Or(errors.Unwrap(err), err))
	case info.IsDir():
		return f.readFolder(path, sink)
	case info.Size() > MaxFileSize:
		return fmt.Errorf("%s: %w", path, errTooLarge)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return f.readStream(path, file, sink)
}

func (f *Files) readFolder(folder string, sink Sink) error {
	found := false
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", folder, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			return nil
		}
		err = f.readPath(filepath.Join(folder, name), sink)
		if errors.Is(err, errNotKubernetes) {
			return nil // Folders also hold such files as Chart.yaml and values.yaml.
		}
		found = true
		return err
	})
	if err == nil && !found {
		return fmt.Errorf("%s: no .yaml, .yml or .json file in this folder holds a Kubernetes object", folder)
	}
	return err
}

func (f *Files) readStream(name string, r io.Reader, sink Sink) error {
	if err := f.decodeStream(r, sink); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (f *Files) decodeStream(r io.Reader, sink Sink) error {
	var text bytes.Buffer
	size, err := text.ReadFrom(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxFileSize+1))
	if err != nil {
		return err
	}
	if size > MaxFileSize {
		return errTooLarge
	}
	items, err := split(text.Bytes())
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(items, batchSize) {
		objects, err := inParallel(batch, func(i item) (runtime.Object, error) { return i.decode(f.Strict) })
		if err != nil {
			return err
		}
		for i, obj := range objects {
			if obj == nil && bytes.Contains(batch[i].text, []byte(`"containers":`)) {
				f.Skipped = append(f.Skipped, batch[i].Kind+" "+batch[i].name)
			}
			f.deliver(obj, sink)
		}
	}
	return nil
}

func (f *Files) deliver(obj runtime.Object, sink Sink) {
	switch obj := obj.(type) {
	case *header:
		if obj.TakenAt.After(f.TakenAt) {
			f.TakenAt = obj.TakenAt
		}
		for kind, reason := range obj.Unreadable {
			sink.SetUnreadable(kind, reason)
		}
	case object:
		kind := obj.GetObjectKind().GroupVersionKind().GroupKind()
		if !byKind[kind].Namespaced {
			obj.SetNamespace("")
		} else if obj.GetNamespace() == "" {
			obj.SetNamespace(cmp.Or(f.Namespace, metav1.NamespaceDefault))
		}
		if f.Kinds == nil {
			f.Kinds = map[string]int{}
		}
		f.Kinds[kind.Kind]++
		sink.Upsert(obj)
	}
}

// object is a Kubernetes object with metadata.
type object interface {
	runtime.Object
	metav1.Object
}
