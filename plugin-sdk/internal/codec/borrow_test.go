package codec

import (
	"reflect"
	"testing"
	"time"
	"unsafe"
)

type keeper string

func (k keeper) MarshalText() ([]byte, error) { return []byte(k), nil }

type keeperOfFields struct{ Text string }

func (*keeperOfFields) IsZero() bool { return false }

// expectBorrowing reads a value back, and then overwrites its bytes.
func expectBorrowing[T any](t *testing.T, value T, borrows bool) {
	t.Helper()
	plain, err := Value(reflect.TypeFor[T]())
	if err != nil {
		t.Fatal(err)
	}
	c, err := Borrowing(reflect.TypeFor[T]())
	if err != nil {
		t.Fatal(err)
	}
	var got T
	encoded := plain.Append(nil, unsafe.Pointer(&value))
	if rest := c.Read(encoded, unsafe.Pointer(&got)); len(rest) > 0 || !reflect.DeepEqual(got, value) {
		t.Fatalf("%+v came back as %+v", value, got)
	}
	clear(encoded)
	if reflect.DeepEqual(got, value) == borrows {
		t.Errorf("a %T became %+v", value, got)
	}
}

func TestOnlyTextThatNoMethodGetsIsBorrowed(t *testing.T) {
	type dated struct {
		At    time.Time
		Empty string
		Texts [2]string
	}
	expectBorrowing(t, "text", true)
	expectBorrowing(t, dated{time.Unix(5, 0).UTC(), "", [2]string{"text", ""}}, true)
	expectBorrowing(t, []keeperOfFields{{"text"}}, false)
	expectBorrowing(t, struct{ To *keeperOfFields }{&keeperOfFields{"text"}}, false)
	expectBorrowing(t, [1]keeper{"text"}, false)
	expectBorrowing(t, struct{ In keeperOfFields }{keeperOfFields{"text"}}, false)
	for _, o := range randomOrders(50) {
		expectBorrowing(t, o, o.Comment != "")
	}
}
