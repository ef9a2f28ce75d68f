package main

import (
	"testing"

	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

func TestSales(t *testing.T) {
	got, err := flowtest.Options{Format: "csv"}.Run(sales,
		flowtest.CSV("cents,date,customer,id\n5,mon,a,1\n6,tue,z,2\n7,wed,a,3\n").Tagged("orders"),
		flowtest.CSV("id,name,country\na,\"A, B\",NL\nb,B,NO\n").Tagged("customers"))
	if want := "id,date,cents,name,country\n1,mon,5,\"A, B\",NL\n3,wed,7,\"A, B\",NL\n"; err != nil || got.Text != want {
		t.Errorf("got %v, %v; want %q", got, err, want)
	}
}
