package sdktest_test

import (
	"iter"
	"slices"
	"strings"
	"testing"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

func TestValuesAreReadOnce(t *testing.T) {
	var kept iter.Seq[[]byte]
	for name, c := range map[string]struct {
		before func(values iter.Seq[[]byte]) // runs before a loop that emits the values
		want   string                        // in the output or the error
	}{
		"second pass": {func(values iter.Seq[[]byte]) { _ = slices.Collect(values) }, "a second time"},
		"break": {func(values iter.Seq[[]byte]) {
			for range values {
				break
			}
		}, "a\t2\nb\t4\n"},
		"kept": {func(values iter.Seq[[]byte]) {
			if kept != nil {
				_ = slices.Collect(kept)
			}
			kept = values
		}, "after that key's call"},
	} {
		result, err := sdktest.Run(sdk.Job{Reducer: sdk.ReduceFunc(func(t *sdk.Task, key []byte, values iter.Seq[[]byte]) error {
			c.before(values)
			for value := range values {
				t.Emit(key, value)
			}
			return nil
		})}, sdktest.KeyValues("in", "a\t1\na\t2\nb\t3\nb\t4\n"))
		if err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got the error %v, want %q", name, err, c.want)
		} else if err == nil && result.Text() != c.want {
			t.Errorf("%s: got %q, want %q", name, result.Text(), c.want)
		}
	}
}

func TestOrderReachesTheNextStage(t *testing.T) {
	first, err := sdktest.Run(sdk.Job{Reducer: sdk.ReduceFunc(func(t *sdk.Task, key []byte, _ iter.Seq[[]byte]) error {
		t.EmitOrdered([]byte("all"), sdk.Order{}.BytesDesc(key), key)
		return nil
	})}, sdktest.Lines("in", "1\n2\n"))
	if err != nil {
		t.Fatal(err)
	}
	dropping := sdk.MapFunc(func(t *sdk.Task, r *sdk.Record) error { t.EmitOrdered(r.Key, nil, r.Value); return nil })
	for want, job := range map[string]sdk.Job{"all\t2\nall\t1\n": {}, "all\t1\nall\t2\n": {Mapper: dropping}} {
		second, err := sdktest.Run(job, first.Input("first"))
		if err != nil {
			t.Fatal(err)
		}
		if second.Text() != want {
			t.Errorf("got %q, want %q", second.Text(), want)
		}
	}
}
