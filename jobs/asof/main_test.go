package main

import (
	"testing"

	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

func TestPricedSales(t *testing.T) {
	got, err := flowtest.Run(pricedSales,
		flowtest.CSV("id,item,at\n1,a,-6\n2,a,-5\n3,a,9\n4,ab,9\n5,a,\n").Tagged("sales"),
		flowtest.CSV("item,at,cents\na,7,30\na,-5,10\na,7,20\na,,99\n").Tagged("prices"))
	if want := "1\t\n2\t10\n3\t20\n4\t\n5\t\n"; err != nil || got.Text != want {
		t.Errorf("got %v, %v; want %q", got, err, want)
	}
}
