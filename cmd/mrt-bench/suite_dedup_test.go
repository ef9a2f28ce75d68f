package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestTallyOfPlantedPairs(t *testing.T) {
	const (
		originals = `{"id":1,"text":"a"}` + "\n" + `{"id":2,"text":"b"}` + "\n"
		above     = `{"id":3,"copy_of":1,"similarity":0.950,"text":"c"}` + "\n"
		below     = `{"id":4,"copy_of":2,"similarity":0.500,"text":"d"}` + "\n"
	)
	data, inputs := t.TempDir(), []dataset{{}}
	writeParts(t, filepath.Join(data, inputs[0].dir()), originals+above+below)
	for _, c := range []struct{ kept, rejects, want string }{
		{originals + below, `{"id":3,"duplicate_of":1}`, "{{1 1} {1 0}} <nil>"},
		{originals + above, `{"id":4,"duplicate_of":2}`, "{{1 0} {1 1}} <nil>"},
		{originals + below, `{"id":3,"duplicate_of":2}`, "no copy"},
		{originals, `{"id":3,"duplicate_of":1}`, "kept lines are not"},
	} {
		output := writeParts(t, t.TempDir(), c.kept)
		writeParts(t, filepath.Join(output, "rejects"), c.rejects)
		tally, err := tallyPairs(inputLines(data, inputs), output)
		if got := fmt.Sprint(tally, err); !strings.Contains(got, c.want) {
			t.Errorf("with the rejects %s: got %s, want %s", c.rejects, got, c.want)
		}
	}
}
