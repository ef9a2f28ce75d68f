package codec

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
	"unsafe"
)

type order struct {
	ID       int64
	Line     int32
	Serial   uint64
	Price    float64
	Paid     bool
	Comment  string
	Placed   time.Time
	Discount *float64
}

func randomOrders(count int) []order {
	random, orders := rand.New(rand.NewPCG(1, 0)), make([]order, count)
	for i := range orders {
		bits := random.Uint64()
		orders[i] = order{
			int64(bits) >> random.IntN(64), int32(bits) >> random.IntN(32), bits >> random.IntN(64), random.NormFloat64(), bits&1 == 0,
			strings.Repeat("x", random.IntN(1<<random.IntN(9))), time.Unix(int64(bits)>>28, random.Int64N(1e9)).UTC(), nil,
		}
		if i%8 == 0 {
			orders[i].Discount = &orders[i].Price
		}
	}
	return orders
}

// fieldByField returns a codec of orders that calls the codec of each field.
func fieldByField(t testing.TB) *Codec {
	var members []memberCodec
	for i := range reflect.TypeFor[order]().NumField() {
		field := reflect.TypeFor[order]().Field(i)
		c, err := Value(field.Type)
		if err != nil {
			t.Fatal(err)
		}
		members = append(members, memberCodec{field.Offset, otherForm, c})
	}
	return &Codec{
		Append: func(b []byte, p unsafe.Pointer) []byte { return appendMembers(b, p, members) },
		Read:   func(b []byte, p unsafe.Pointer) []byte { return readMembers(b, p, members, nil) },
	}
}

func TestAStructHasTheBytesOfItsFields(t *testing.T) {
	c, err := Value(reflect.TypeFor[order]())
	if err != nil {
		t.Fatal(err)
	}
	plain := fieldByField(t)
	for i, want := range randomOrders(5000) {
		encoded := c.Append(make([]byte, 0, i%100), unsafe.Pointer(&want))
		if !bytes.Equal(encoded, plain.Append(nil, unsafe.Pointer(&want))) {
			t.Fatalf("%+v has the bytes %x", want, encoded)
		}
		var got order
		if rest := c.Read(encoded, unsafe.Pointer(&got)); len(rest) > 0 || !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v came back as %+v", want, got)
		}
	}
}

func BenchmarkRows(b *testing.B) {
	c, err := Value(reflect.TypeFor[order]())
	if err != nil {
		b.Fatal(err)
	}
	orders, room := randomOrders(256), make([]byte, 0, 1024)
	for name, c := range map[string]*Codec{"one loop": c, "a call for each field": fieldByField(b)} {
		b.Run(name, func(b *testing.B) {
			var back order
			for i := 0; b.Loop(); i++ {
				c.Read(c.Append(room, unsafe.Pointer(&orders[i%len(orders)])), unsafe.Pointer(&back))
			}
		})
	}
}
