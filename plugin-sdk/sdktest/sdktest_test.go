package sdktest_test

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

// A tally emits in all three of its methods.
type tally struct{ records int64 }

func (*tally) Setup(t *sdk.Task) error {
	t.Emit([]byte("setup"), nil)
	return nil
}

func (c *tally) Map(t *sdk.Task, r *sdk.Record) error {
	c.records++
	t.Emit(fmt.Appendf(nil, "%s/%s@%d", r.Tag(), r.File(), r.Offset), r.Value)
	return nil
}

func (c *tally) Cleanup(t *sdk.Task) error {
	t.EmitInt([]byte("cleanup"), c.records)
	return nil
}

func TestEachInputHasItsOwnTask(t *testing.T) {
	result, err := sdktest.Options{MapOnly: true}.Run(sdk.Job{Mapper: &tally{}},
		sdktest.Lines("a", "\ufeffw\r\n\rx").Tagged("left"),
		sdktest.Records("b", sdktest.Record{Key: "k", Value: "y"}, sdktest.Record{Value: "z"}),
		sdktest.Lines("empty", ""))
	if err != nil {
		t.Fatal(err)
	}
	const want = "[[{setup } {left/a@0 w} {left/a@6 } {left/a@7 x} {cleanup 3}] [{setup } {/b@0 y} {/b@4 z} {cleanup 2}] [{setup } {cleanup 0}]]"
	if got := fmt.Sprint(result.Parts); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAKeptSliceIsSpoiled(t *testing.T) {
	keeper := sdk.ReduceFunc(func(t *sdk.Task, key []byte, values iter.Seq[[]byte]) error {
		var previous []byte
		for value := range values {
			t.Emit(key, previous)
			previous = value
		}
		return nil
	})
	result, err := sdktest.Run(sdk.Job{Reducer: keeper}, sdktest.KeyValues("a", "k\tone\nk\ttwo"))
	if err != nil || result.Text() != "k\t\nk\t???\n" {
		t.Errorf("got %v, %v", result, err)
	}
}

func TestOnlyTheWholeSumMustFit(t *testing.T) {
	result, err := sdktest.Run(sdk.Job{Combiner: sdktest.Sum},
		sdktest.KeyValues("a", "k\t9223372036854775807\nk\t1"), sdktest.KeyValues("b", "k\t-2"))
	if err != nil || result.Text() != "k\t9223372036854775806\n" {
		t.Errorf("got %v, %v", result, err)
	}
}

func TestFailuresNameTheirPlace(t *testing.T) {
	renames := sdk.ReduceFunc(func(t *sdk.Task, _ []byte, _ iter.Seq[[]byte]) error {
		t.Emit([]byte("other"), nil)
		return nil
	})
	for want, job := range map[string]sdk.Job{
		"Mapper failed on a at offset 0: panic: boom":              {Mapper: sdk.MapFunc(func(*sdk.Task, *sdk.Record) error { panic("boom") })},
		`Combiner failed on key "k": the combiner changed its key`: {Combiner: renames},
		`Reducer failed on key "k": the sum overflows`:             {Reducer: sdktest.Sum},
		`no builtin "mean"`: {Reducer: sdktest.Builtin("mean")},
		`Partitioner failed on key "k": it returned partition 2, which is out`: {Partitioner: sdk.PartitionFunc(func(_ []byte, n int) int { return n })},
	} {
		_, err := sdktest.Options{ReduceTasks: 2}.Run(job, sdktest.KeyValues("a", "k\t9223372036854775807\nk\t1"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTheJobsErrorIsWrapped(t *testing.T) {
	own := errors.New("own")
	_, err := sdktest.Run(sdk.Job{Mapper: sdk.MapFunc(func(*sdk.Task, *sdk.Record) error { return own })}, sdktest.Lines("a", "x"))
	if !errors.Is(err, own) {
		t.Errorf("got %v", err)
	}
}
