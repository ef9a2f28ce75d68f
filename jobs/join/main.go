// Join adds its customer's name and country to each order. A secondary sort brings a customer
// to the reducer before the orders, so any number of them stream by.
package main

import (
	"bytes"
	"fmt"
	"iter"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

// The two sides, as orders of the secondary sort.
var customerSide, orderSide = []byte{0}, []byte{1}

var job = sdk.Job{Mapper: &sides{}, Reducer: &joiner{}}

func main() { sdk.Serve(job) }

type sides struct{ row []byte }

func (s *sides) Map(t *sdk.Task, r *sdk.Record) error {
	if r.Tag() == "customers" {
		s.row = sdk.AppendCSV(s.row[:0], r.Field("name"), r.Field("country"))
		t.EmitOrdered(r.Field("id"), customerSide, s.row)
	} else {
		s.row = sdk.AppendCSV(s.row[:0], r.Field("id"), r.Field("date"), r.Field("cents"))
		t.EmitOrdered(r.Field("customer"), orderSide, s.row)
	}
	return nil
}

type joiner struct{ customer []byte }

func (j *joiner) Reduce(t *sdk.Task, id []byte, rows iter.Seq[[]byte]) error {
	known := false
	for row := range rows {
		switch isCustomer := bytes.Equal(t.Order(), customerSide); {
		case isCustomer && known:
			return fmt.Errorf("two customers have the id %q: remove one", id)
		case isCustomer:
			j.customer, known = append(j.customer[:0], row...), true
		case known:
			t.Emit(row, j.customer) // output.separator puts a comma between them
		default:
			t.Counter("orders without a customer").Add(1)
		}
	}
	return nil
}
