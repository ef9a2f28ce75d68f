package compat

import (
	"go/types"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

const module = "github.com/mrt/mrt"

var promisedPackages = []string{module + "/runtime/job", module + "/runtime/spec", module + "/plugin-sdk", module + "/plugin-sdk/sdktest"}

func TestGoAPI(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r release) {
		old, now := loadAPI(t, r.version), loadAPI(t, current)
		for _, path := range promisedPackages {
			for _, change := range apidiff.Changes(old[path], now[path]).Changes {
				if !change.Compatible {
					t.Errorf("%s: %s", path, change.Message)
				}
			}
		}
		// Apidiff ignores tags, and the scripts see only the fields that their jobs fill in.
		for _, document := range []string{"Manifest", "Preview"} {
			fieldsIn := func(api map[string]*types.Package) promises {
				fields := promises{}
				addJSONFields(fields, document, api[module+"/runtime/job"].Scope().Lookup(document).Type())
				return fields
			}
			for _, broken := range fieldsIn(old).brokenBy(fieldsIn(now)) {
				t.Errorf("JSON: %s", broken)
			}
		}
	})
}

func loadAPI(t *testing.T, v version) map[string]*types.Package {
	config := &packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: v.source, Env: environment(), BuildFlags: buildFlags}
	loaded, err := packages.Load(config, promisedPackages...)
	if err != nil {
		t.Fatal(err)
	}
	api := map[string]*types.Package{}
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			t.Fatalf("%s of %s: %v", p.ID, v.name, p.Errors)
		}
		api[p.PkgPath] = p.Types
	}
	return api
}

// addJSONFields notes the type of each field that encoding/json writes, and which it never leaves out.
func addJSONFields(fields promises, path string, of types.Type) {
	if name := types.Unalias(of).String(); name == "time.Time" {
		fields[path] = name
		return
	}
	switch shape := of.Underlying().(type) {
	case *types.Pointer:
		addJSONFields(fields, path, shape.Elem())
	case *types.Slice:
		addJSONFields(fields, path+"[]", shape.Elem())
	case *types.Map:
		addJSONFields(fields, path+".*", shape.Elem())
	case *types.Struct:
		for i := range shape.NumFields() {
			name, options, _ := strings.Cut(reflect.StructTag(shape.Tag(i)).Get("json"), ",")
			switch field := shape.Field(i); {
			case field.Embedded() && name == "":
				addJSONFields(fields, path, field.Type())
			case field.Exported() && name != "-":
				if name == "" {
					name = field.Name()
				}
				if options == "" {
					fields["the promise always to write "+path+"."+name] = ""
				}
				addJSONFields(fields, path+"."+name, field.Type())
			}
		}
	default:
		fields[path] = shape.String()
	}
}
