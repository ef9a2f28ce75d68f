package rowin

import (
	"reflect"
	"slices"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/tags"
	"github.com/mrt/mrt/internal/wire"
)

// parsers are the packages whose unmarshalers depend on nothing but their input, so that another attempt would meet the same error.
var parsers = []string{"encoding/json", "log/slog", "math/big", "net", "net/netip", "regexp", "time", "github.com/google/uuid", "github.com/shopspring/decimal"}

// unmarshal calls a type's method with a copy of some input, and returns a panic in it as an error.
func (b *Binder) unmarshal(t reflect.Type, input []byte, method func([]byte) error) (err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = call.Recovered(reason)
		}
		if err != nil && !slices.Contains(parsers, tags.Target(t).PkgPath()) {
			err = wire.MayPass(err)
		}
	}()
	b.unmarshalInput = append(b.unmarshalInput[:0], input...)
	return method(slices.Clip(b.unmarshalInput))
}
