package codec

import (
	"fmt"
	"reflect"
	"testing"
)

type byValue struct{ N int }

func (byValue) Merge(*byValue) {}

type takesValue struct{ N int }

func (*takesValue) Merge(takesValue) {}

func TestAMergeThatDoesNotCountIsExplained(t *testing.T) {
	for typ, want := range map[reflect.Type]string{
		reflect.TypeFor[byValue](): "codec.byValue cannot be merged: its Merge has a value receiver, and so would change a copy; " +
			"declare it as func (*byValue) Merge(other *byValue)",
		reflect.TypeFor[takesValue](): "codec.takesValue cannot be merged: its Merge has another signature; " +
			"declare it as func (*takesValue) Merge(other *takesValue)",
	} {
		if _, err := Merger(typ); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
