package compat

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const apiFile = "testdata/api.txt"

var (
	update = flag.Bool("update", false, "add new names to "+apiFile+"; none is ever removed")

	public = []string{module + "bus", module + "chat", module + "diagnose"}
	// ownType matches a type of this module, as go/types spells it.
	ownType = regexp.MustCompile(regexp.QuoteMeta(module) + `[\w/]+\.\w+`)
)

func TestExportedAPIIsKept(t *testing.T) {
	data, err := os.ReadFile(apiFile)
	if err != nil {
		t.Fatal(err)
	}
	promised, exported := strings.Split(strings.TrimSpace(string(data)), "\n"), describeAPI(t)
	if *update {
		promised = slices.Compact(slices.Sorted(slices.Values(slices.Concat(promised, exported))))
		if err := os.WriteFile(apiFile, []byte(strings.Join(promised, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, line := range promised {
		if !slices.Contains(exported, line) {
			t.Errorf("gone or changed, which breaks programs that use it: %s", line)
		}
	}
	for _, line := range exported {
		if !slices.Contains(promised, line) {
			t.Errorf("new; unexport it, or promise it for good with -update: %s", line)
		}
	}
}

// describeAPI gives a line for each exported name, field and method. Types go by their public names,
// so moving one between internal packages changes nothing, and a reachable type must have one.
func describeAPI(t *testing.T) []string {
	t.Helper()
	var lines []string
	publicNames := map[string]string{}
	for _, object := range exportedObjects(t) {
		name := object.Pkg().Name() + "." + object.Name()
		switch object := object.(type) {
		case *types.Const:
			lines = append(lines, fmt.Sprintf("%s const %s = %s", name, object.Type(), object.Val().ExactString()))
		case *types.Var:
			lines = append(lines, name+" var "+spell(object.Type()))
		case *types.Func:
			lines = append(lines, name+" "+spell(object.Type()))
		case *types.TypeName:
			actual := types.Unalias(object.Type())
			publicNames[module+name], publicNames[actual.String()] = name, name
			lines = append(lines, describeType(name, actual)...)
		}
	}
	for i, line := range lines {
		lines[i] = ownType.ReplaceAllStringFunc(line, func(name string) string {
			if publicNames[name] == "" {
				t.Errorf("a caller can't name %s, in: %s", name, line)
			}
			return publicNames[name]
		})
	}
	return lines
}

func describeType(name string, typ types.Type) []string {
	var lines []string
	switch shape := typ.Underlying().(type) {
	case *types.Struct:
		for i := range shape.NumFields() {
			if field := shape.Field(i); field.Exported() || field.Embedded() {
				lines = append(lines, strings.TrimSpace(name+"."+field.Name()+" field "+spell(field.Type())+" "+shape.Tag(i)))
			}
		}
		// Nobody compares a handle, which has no exported fields, by value.
		if len(lines) > 0 && types.Comparable(typ) {
			lines = append(lines, name+" is comparable")
		}
		lines = append(lines, name+" struct")
	case *types.Interface:
		// One line, since a new method breaks every outside implementation.
		parts := []string{name + " interface"}
		for method := range shape.Methods() {
			parts = append(parts, method.Name()+" "+spell(method.Type()))
		}
		lines = append(lines, strings.Join(parts, "; "))
	default:
		lines = append(lines, name+" type "+spell(shape))
	}
	onValue := types.NewMethodSet(typ)
	for selection := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		method, receiver := selection.Obj(), " method "
		if onValue.Lookup(method.Pkg(), method.Name()) == nil {
			receiver = " pointer method "
		}
		if method.Exported() {
			lines = append(lines, name+"."+method.Name()+receiver+spell(method.Type()))
		}
	}
	return lines
}

// spell leaves out the names of parameters, which are no promise.
func spell(typ types.Type) string {
	signature, ok := typ.(*types.Signature)
	if !ok {
		return typ.String()
	}
	list := func(tuple *types.Tuple, variadic bool) string {
		var parts []string
		for v := range tuple.Variables() {
			parts = append(parts, spell(v.Type()))
		}
		if last := len(parts) - 1; variadic {
			parts[last] = "..." + strings.TrimPrefix(parts[last], "[]")
		}
		return "(" + strings.Join(parts, ", ") + ")"
	}
	return strings.TrimSuffix("func"+list(signature.Params(), signature.Variadic())+" "+list(signature.Results(), false), " ()")
}

// exportedObjects reads the compiler's export data, which is far quicker than checking the source.
func exportedObjects(t *testing.T) []types.Object {
	t.Helper()
	args := append([]string{"list", "-deps", "-export", "-f", "{{.ImportPath}}\t{{.Export}}\t{{.Dir}}"}, public...)
	list := exec.CommandContext(t.Context(), "go", args...)
	list.Stderr = t.Output()
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	exportFiles := map[string]string{}
	for line := range strings.Lines(string(out)) {
		if fields := strings.Split(strings.TrimSpace(line), "\t"); strings.HasPrefix(line, module) {
			exportFiles[fields[0]] = fields[1]
			// Reading the folder keeps go test from reusing this result after a file in it changes.
			if _, err := os.ReadDir(fields[2]); err != nil {
				t.Fatal(err)
			}
		}
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exportFiles[path]) })
	var objects []types.Object
	for _, path := range public {
		pkg, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				objects = append(objects, pkg.Scope().Lookup(name))
			}
		}
	}
	return objects
}
