package sdk_test

import (
	"bytes"
	"cmp"
	"math"
	"testing"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

// FuzzReadOrder reads any bytes as any row of fields. What reads without an error must encode to the
// same bytes again, and two rows that are written must compare as their fields do.
func FuzzReadOrder(f *testing.F) {
	f.Add([]byte{0, 1, 5}, []byte(sdk.Order{}.Text("a\x00").TextDesc("").IntDesc(-3)), 1.5, math.Inf(-1))
	f.Add([]byte{6, 7, 2}, make([]byte, 32), math.NaN(), 0.0)
	fields := []func(sdk.Order, *sdk.OrderReader) sdk.Order{
		func(o sdk.Order, r *sdk.OrderReader) sdk.Order { return o.Text(r.Text()) },
		func(o sdk.Order, r *sdk.OrderReader) sdk.Order { return o.BytesDesc(r.BytesDesc()) },
		func(o sdk.Order, r *sdk.OrderReader) sdk.Order { return o.Uint(r.Uint()) },
		func(o sdk.Order, r *sdk.OrderReader) sdk.Order { return o.UintDesc(r.UintDesc()) },
		func(o sdk.Order, r *sdk.OrderReader) sdk.Order { return o.Int(r.Int()) },
		func(o sdk.Order, r *sdk.OrderReader) sdk.Order { return o.IntDesc(r.IntDesc()) },
		func(o sdk.Order, r *sdk.OrderReader) sdk.Order { return o.Time(r.Time()) },
		func(o sdk.Order, r *sdk.OrderReader) sdk.Order { return o.TimeDesc(r.TimeDesc()) },
	}
	f.Fuzz(func(t *testing.T, kinds, encoded []byte, x, y float64) {
		var again sdk.Order
		r := sdk.ReadOrder(encoded)
		for _, kind := range kinds {
			again = fields[int(kind)%len(fields)](again, r)
		}
		if r.Err() == nil && !bytes.HasPrefix(encoded, again) {
			t.Errorf("%x encodes again as %x", encoded, again)
		}

		a, b := sdk.Order{}.FloatDesc(x).BytesDesc(kinds).Float(y), sdk.Order{}.FloatDesc(y).BytesDesc(encoded).Float(x)
		if got, want := bytes.Compare(a, b), cmp.Or(cmp.Compare(y, x), bytes.Compare(encoded, kinds)); got != want {
			t.Errorf("compared as %d, want %d", got, want)
		}
		r = sdk.ReadOrder(a)
		if cmp.Compare(r.FloatDesc(), x) != 0 || !bytes.Equal(r.BytesDesc(), kinds) || cmp.Compare(r.Float(), y) != 0 || r.Err() != nil {
			t.Errorf("%x does not read back: %v", a, r.Err())
		}
	})
}
