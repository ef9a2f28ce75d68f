package task

import (
	"bytes"
	"encoding/gob"
	"errors"
	"reflect"
	"testing"

	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/spec"
)

func TestDescriptionSurvivesGob(t *testing.T) {
	const path = "/in/caf\xe9\xff\n"
	sent := Description{
		Phase: &Phase{
			Kind: Map, Inputs: []Input{{Options: input.Options{Delimiter: "\x00\xfe"}}}, Runs: []string{path},
			Code:       Code{Maps: []Role{{Binary: store.Binary{Path: path}}, {}}, Combine: Role{Builtin: spec.Sum}},
			Partitions: 2, Shuffle: spec.Shuffle{SortBuffer: spec.Auto, SpillPercent: 0.8}, Boundaries: [][]byte{{0x80, 0}},
			Env: []string{"A=" + path}, WorkingDir: path, Limits: Limits{Workspace: 1 << 20, Timeout: 5},
		},
		ID: "m-00000", Dir: path, Log: path, Keys: store.Keys{Data: store.NewHasher().Add(path).Key()},
		Reads:    []Read{{Splits: []input.Split{{File: &input.File{Path: path, Size: 1 << 40}, Start: 1 << 33, Length: 9}}}},
		Origin:   store.Origin{Subject: path, Binaries: map[string]string{"map": "ab"}},
		Excluded: []Skip{{Place{path, 7}, "panic"}},
	}
	var pipe bytes.Buffer
	var got Description
	if err := errors.Join(gob.NewEncoder(&pipe).Encode(sent), gob.NewDecoder(&pipe).Decode(&got)); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v with %+v", got, got.Phase)
	}
}
