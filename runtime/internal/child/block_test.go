package child

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
)

func TestLinesOfBlocksAreMappedAndBlamedOneByOne(t *testing.T) {
	c := pluginConfig(t)
	var skipped, wantSkipped []int64
	c.Skip = func(f *desc.Failure) error { skipped = append(skipped, f.Record.Offset); return nil }
	r := start(t.Context(), t, c, nil)
	feeder := NewMapFeeder(r)
	feeder.SetSource(wire.Source{File: []byte("in")})
	var want []string
	var offset int64
	addText := func(text string) error {
		return feeder.AddBlock(wire.Block{Form: wire.Text, Offset: offset}, []byte(text), offset+int64(len(text)))
	}
	for round, lines := range [][]string{
		{"a", "", "refuse"}, slices.Repeat([]string{"bc", "d"}, slotSize), {"refuse", strings.Repeat("x", 3*slotSize), "refuse", "e"},
	} {
		err := addText(strings.Join(lines, "\n") + "\n")
		for _, line := range append(lines, fmt.Sprint("alone\n", round)) {
			switch {
			case line == "refuse":
				wantSkipped = append(wantSkipped, offset)
			case err == nil && strings.HasPrefix(line, "alone"):
				err = feeder.Add(nil, []byte(line), offset)
				fallthrough
			default:
				want = append(want, line)
			}
			offset += int64(len(line)) + 1
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(feeder.Flush(), r.Sync()); err != nil || !slices.Equal(r.output(), want) || !slices.Equal(skipped, wantSkipped) {
		t.Fatalf("mapped %d of %d lines, and skipped %v, want %v; %v", len(r.output()), len(want), skipped, wantSkipped, err)
	}
	if err := errors.Join(addText("f\nexit\r\ng\n"), feeder.Flush()); err != nil {
		t.Fatal(err)
	}
	_, err := r.Finish()
	if got := failureOf(t, err).Record; got == nil || string(got.Value) != "exit" || got.Offset != offset+2 {
		t.Errorf("blamed %+v", got)
	}
}
