package desc

import (
	"bytes"
	"encoding/gob"
	"errors"
	"reflect"
	"testing"

	"github.com/mrt/mrt/runtime/spec"
)

func TestDescriptionSurvivesGob(t *testing.T) {
	const path = "/in/caf\xe9\xff\n"
	sent := Description{
		Phase: &Phase{
			Kind: Map, Inputs: []Input{{Options: ReadOptions{Delimiter: "\x00\xfe"}}}, Runs: []string{path},
			Code:       Code{Maps: []Role{{Binary: Binary{Path: path}}, {}}, Combine: Role{Builtin: spec.Sum}},
			Partitions: 2, Shuffle: spec.Shuffle{SortBuffer: spec.Auto, SpillPercent: 0.8}, Boundaries: [][]byte{{0x80, 0}},
			Env: []string{"A=" + path}, WorkingDir: path, Limits: Limits{Workspace: 1 << 20, Timeout: 5},
		},
		ID: "m-00000", Dir: path, Log: path, Keys: Keys{Data: NewHasher().Add(path).Key()},
		Reads:      []Read{{Splits: []Split{{File: &InputFile{Path: path, Size: 1 << 40}, Start: 1 << 33, Length: 9}}}},
		Provenance: Provenance{Subject: path, Binaries: map[string]string{"map": "ab"}},
		Excluded:   []Skip{{RecordPosition: RecordPosition{path, 7}, Reason: "panic"}},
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
