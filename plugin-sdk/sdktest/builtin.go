package sdktest

import (
	"errors"
	"fmt"
	"iter"
	"math/big"
	"slices"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

// A Builtin does what the spec's builtin of that name does. Use it as a job's Combiner or Reducer, in place of the
// spec's setting.
type Builtin string

// The builtins. All but First take 64-bit decimal integers. Sum fails if a key's total overflows 64 bits.
const (
	Sum   Builtin = "sum"
	Min   Builtin = "min"
	Max   Builtin = "max"
	First Builtin = "first"
)

// Reduce implements [sdk.Reducer].
func (b Builtin) Reduce(t *sdk.Task, key []byte, values iter.Seq[[]byte]) error {
	return b.reduce(t, key, values, true)
}

// onMapSide adapts a builtin combiner so that it passes its values on unsummed if their sum overflows, because only the
// key's whole total has to fit.
func onMapSide(combiner sdk.Reducer) sdk.Reducer {
	b, ok := combiner.(Builtin)
	if !ok {
		return combiner
	}
	return sdk.ReduceFunc(func(t *sdk.Task, key []byte, values iter.Seq[[]byte]) error {
		return b.reduce(t, key, values, false)
	})
}

func (b Builtin) reduce(t *sdk.Task, key []byte, values iter.Seq[[]byte], final bool) error {
	var numbers []int64
	total := new(big.Int)
	for value := range values {
		if b == First {
			t.Emit(key, value)
			return nil
		}
		n, err := sdk.Int(value)
		if err != nil {
			return err
		}
		numbers = append(numbers, n)
		total.Add(total, big.NewInt(n))
	}
	switch {
	case len(numbers) == 0:
	case b == Min:
		t.EmitInt(key, slices.Min(numbers))
	case b == Max:
		t.EmitInt(key, slices.Max(numbers))
	case b != Sum:
		return fmt.Errorf("there is no builtin %q: use Sum, Min, Max or First", string(b))
	case total.IsInt64():
		t.EmitInt(key, total.Int64())
	case final:
		return errors.New("the sum overflows 64 bits: emit smaller numbers, or add them in a plugin")
	default:
		for _, n := range numbers {
			t.EmitInt(key, n)
		}
	}
	return nil
}
