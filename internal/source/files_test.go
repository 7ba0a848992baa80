package source

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

const (
	nodeYAML = "apiVersion: v1\nkind: Node\nmetadata:\n  name: n1\n"
	podYAML  = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\n  namespace: a\n"
	nodeJSON = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"n1"}}`
	podJSON  = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p","namespace":"a"}}`
	both     = "Node /n1, Pod a/p"
)

func listYAML(indent string, items ...string) string {
	var list strings.Builder
	for _, item := range items {
		list.WriteString(indent + "- " + strings.ReplaceAll(strings.TrimSpace(item), "\n", "\n  "+indent) + "\n")
	}
	return "apiVersion: v1\nitems:\n" + list.String() + "kind: List\nmetadata:\n  resourceVersion: \"\"\n"
}

func readText(files Files, text string) (*memory, error) {
	store := newMemory()
	files.Stdin = strings.NewReader(text)
	return store, files.Read([]string{"-"}, store)
}

func mustRead(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestFormsOfAFile(t *testing.T) {
	list := listYAML("", nodeYAML, podYAML)
	utf16 := func(order unicode.Endianness, text string) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		return encoded
	}
	for name, text := range map[string]string{
		"list":                list,
		"indented list":       listYAML("  ", nodeYAML, podYAML),
		"CRLF":                strings.ReplaceAll(list, "\n", "\r\n"),
		"byte-order mark":     "\ufeff" + list,
		"PowerShell":          utf16(unicode.LittleEndian, list),
		"big-endian JSON":     utf16(unicode.BigEndian, nodeJSON+"\n"+podJSON),
		"documents":           "# top\n---\n" + nodeYAML + "--- # next\n---\n" + podYAML + "...\n",
		"directive":           "%YAML 1.1\n---\n" + nodeYAML + "---\n" + podYAML,
		"Markdown fence":      "```yaml\n" + list + "```\n",
		"end marker":          nodeYAML + "...\n" + podJSON,
		"appended lists":      listYAML("", nodeYAML) + listYAML("", podYAML),
		"appended objects":    nodeYAML + podYAML,
		"an empty list too":   "apiVersion: v1\nitems: []\nkind: List\n---\n" + list,
		"anchor across items": listYAML("", strings.Replace(nodeYAML, "v1", "&v v1", 1), strings.Replace(podYAML, "v1", "*v", 1)),
		"JSON list":           `{"apiVersion":"v1","kind":"List","items":[` + nodeJSON + "," + podJSON + "]}",
		"JSON lines":          nodeJSON + "\n" + podJSON + "\n",
		"JSON array":          "[" + nodeJSON + "," + podJSON + "]",
		"JSON documents":      nodeJSON + "\n---\n" + podJSON,
		"flow YAML":           "{apiVersion: v1, kind: Node, metadata: {name: n1}}\n---\n" + podYAML,
		"typed lists": `{"kind":"NodeList","apiVersion":"v1","items":[{"metadata":{"name":"n1"}}]}` +
			`{"kind":"PodList","apiVersion":"v1","items":[{"metadata":{"name":"p","namespace":"a"}}]}`,
		"unknown kinds": list + "---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\n" +
			"---\napiVersion: example.com/v1\nkind: Pod\nmetadata: {name: other}\nspec: 5\n",
		"unknown fields": nodeYAML + "---\n" + podYAML + "spec: {fromTheFuture: true}\n",
	} {
		if store, err := readText(Files{}, text); err != nil || store.String() != both {
			t.Errorf("%s: read %q, error %v", name, store, err)
		}
	}
}

func TestErrorsNameThePlace(t *testing.T) {
	list := listYAML("", nodeYAML, podYAML)
	for text, want := range map[string]string{
		"":                                                                     "standard input: holds no Kubernetes object",
		"NAME READY STATUS\np 0/1 Pending\n":                                   "not tables or `kubectl describe`",
		"Name: p\nNamespace: a\n":                                              "not tables or `kubectl describe`",
		nodeYAML + "---\na: b\n\tc: d\n":                                       "line 7",
		nodeYAML + "---\nreplicas: 3\n":                                        "the document at line 5: not a Kubernetes object",
		podYAML + "  name: q\n":                                                `line 6: key "name" already set`,
		"kind: Pod\nmetadata: {name: p}\n":                                     "(Pod p): not a Kubernetes object: it needs both apiVersion and kind",
		"apiVersion: v1\nkind: pod\n":                                          "write apiVersion: v1 and kind: Pod",
		"apiVersion: v1\nkind: Deployment\n":                                   "write apiVersion: apps/v1 and kind: Deployment",
		strings.Replace(podJSON, `"a"`, `"Shop "`, 1):                          `"Shop " is not a namespace's name`,
		"apiVersion: v1\nkind: Pod\n":                                          "it has no metadata.name",
		strings.Split(list, "kind: Li")[0]:                                     "was the file cut off?",
		nodeJSON + "\n" + podJSON[:30]:                                         "line 2: the JSON stops short",
		"{\n\"a\": 1\n\"b\": 2}":                                               "line 3: invalid character",
		strings.Repeat("[", 20) + strings.Repeat("]", 20):                      "nested deeper than the limit",
		listYAML("", nodeYAML, podYAML+"spec: {overhead: {cpu: lots}}"):        "item 2 of the list at line 1 (Pod p): quantities must match",
		`{"kind":"List","apiVersion":"v1","items":[` + nodeJSON + `,{"a":1}]}`: "item 2 of the list at line 1: not a Kubernetes object",
		"apiVersion: whypending/v2\nkind: Snapshot\n":                          "upgrade kubectl-whypending",
	} {
		if _, err := readText(Files{}, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want %q", text, err, want)
		}
	}
}

func TestManifests(t *testing.T) {
	const job = "apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: migrate-}\n"
	if store, err := readText(Files{Namespace: "shop", Strict: true}, job+"---\n"+podYAML); err != nil || store.String() != "Job shop/migrate, Pod a/p" {
		t.Errorf("read %q, error %v", store, err)
	}
	custom := Files{Stdin: strings.NewReader("{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: r}, spec: {template: {spec: {containers: []}}}}")}
	if err := custom.Read([]string{"-"}, newMemory()); err != nil || len(custom.Skipped) != 1 || custom.Skipped[0] != "Rollout r" {
		t.Errorf("skipped %q, error %v", custom.Skipped, err)
	}
	_, err := readText(Files{Strict: true}, podYAML+"spec: {containers: [{name: a, resouces: {}}]}")
	if err == nil || !strings.Contains(err.Error(), `unknown field "spec.containers[0].resouces"`) {
		t.Errorf("error = %v", err)
	}
}

func TestOtherVersions(t *testing.T) {
	store, err := readText(Files{}, `
{"apiVersion":"events.k8s.io/v1","kind":"Event","metadata":{"name":"e"},"note":"0/3","regarding":{"name":"p"},"series":{"count":4}}
{"apiVersion":"autoscaling/v1","kind":"HorizontalPodAutoscaler","metadata":{"name":"h"},"spec":{"maxReplicas":9}}
{"apiVersion":"resource.k8s.io/v1beta1","kind":"ResourceSlice","metadata":{"name":"s"}}`)
	want := "Event default/e, HorizontalPodAutoscaler default/h, ResourceSlice: the file holds resource.k8s.io/v1beta1, and only resource.k8s.io/v1 is read"
	if err != nil || store.String() != want {
		t.Fatalf("read %q, error %v", store, err)
	}
	if e := store.objects["Event default/e"].(*corev1.Event); e.Message != "0/3" || e.InvolvedObject.Name != "p" || e.Series.Count != 4 {
		t.Errorf("event = %+v", e)
	}
	if h := store.objects["HorizontalPodAutoscaler default/h"].(*autoscalingv2.HorizontalPodAutoscaler); h.Spec.MaxReplicas != 9 {
		t.Errorf("autoscaler = %+v", h)
	}
}

func TestFolder(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"nodes.YML": nodeYAML, "a/pods.json": podJSON, "a/logs.txt": "{", "values.yaml": "replicas: 3", "empty.yaml": "",
		".git/x.yaml": "{", "._nodes.yaml": "\x00",
	} {
		path := filepath.Join(folder, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal("can't write", path)
		}
	}
	store := newMemory()
	if err := new(Files).Read([]string{folder}, store); err != nil || store.String() != both {
		t.Errorf("read %q, error %v", store, err)
	}
	if err := new(Files).Read([]string{t.TempDir()}, store); err == nil {
		t.Error("an empty folder was accepted")
	}
}

func TestSizeLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge.yaml")
	if os.WriteFile(path, nil, 0o600) != nil || os.Truncate(path, MaxFileSize+1) != nil {
		t.Fatal("can't make a sparse file")
	}
	if err := new(Files).Read([]string{path}, newMemory()); err == nil || !strings.Contains(err.Error(), "huge.yaml: larger than the limit") {
		t.Errorf("error = %v", err)
	}
}

// sameAsWhole fails if converting a list by items differs from converting it whole.
func sameAsWhole(t *testing.T, text []byte) (converted bool) {
	t.Helper()
	fast, converted := convertList(text)
	whole, err := yaml.YAMLToJSONStrict(text)
	if !converted || err != nil {
		return false
	}
	var got, want any
	if json.Unmarshal(fast, &got) != nil || json.Unmarshal(whole, &want) != nil || !cmp.Equal(got, want) {
		t.Errorf("by items: %s\nwhole: %s", fast, whole)
	}
	return true
}

func TestRecordingsConvertByItems(t *testing.T) {
	paths, _ := filepath.Glob("../../testdata/scenarios/*/cluster.yaml")
	if len(paths) == 0 {
		t.Fatal("no recordings")
	}
	for _, path := range paths {
		if !sameAsWhole(t, []byte(mustRead(t, path))) {
			t.Errorf("%s took the slow path", path)
		}
	}
}

func FuzzFiles(f *testing.F) {
	f.Add([]byte(listYAML("", nodeYAML, podYAML+"  annotations:\n    a: |\n      - b\n\n")))
	f.Add([]byte(nodeYAML + "---\n" + podJSON))
	f.Add([]byte(`{"kind":"NodePoolList","apiVersion":"karpenter.sh/v1","items":[{"metadata":{"name":"a"}},null]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		sameAsWhole(t, text)
		store, _ := readText(Files{}, string(text))
		for key, obj := range store.objects {
			if obj.GetName() == "" {
				t.Errorf("%q has no name", key)
			}
		}
	})
}

func BenchmarkFiles(b *testing.B) {
	recording := mustRead(b, "../../testdata/scenarios/one-replica-short/cluster.yaml")
	items := recording[strings.Index(recording, "\n- "):strings.LastIndex(recording, "\nkind: List")]
	asYAML := "apiVersion: v1\nitems:" + strings.Repeat(items, 200) + "\nkind: List\n"
	asJSON, _ := convertList([]byte(asYAML))
	for format, text := range map[string]string{"yaml": asYAML, "json": string(asJSON)} {
		b.Run(format, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := readText(Files{}, text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
