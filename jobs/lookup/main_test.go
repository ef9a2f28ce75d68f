package main

import (
	"slices"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

func lookUp(products string) (*sdktest.Result, error) {
	options := sdktest.Options{MapOnly: true, Named: []string{"rejects"}, Files: map[string]string{"products": products}}
	return options.Run(job, sdktest.CSV("orders", "id,sku\n1,rope\n2,lamp\n3,sku\n"))
}

func TestLookup(t *testing.T) {
	result, err := lookUp("sku,title\nrope,\"Rope, hemp\"\n")
	if err != nil {
		t.Fatal(err)
	}
	if got, want := result.Text(), "1\tRope, hemp\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := result.Named["rejects"], []sdktest.Record{{Key: "2", Value: "lamp"}, {Key: "3", Value: "sku"}}; !slices.Equal(got, want) {
		t.Errorf("got the rejects %q, want %q", got, want)
	}
}

func TestRefusesAnotherTable(t *testing.T) {
	for _, products := range []string{"", "code,name\nrope,Rope\n", "sku,title\nrope\n"} {
		if _, err := lookUp(products); err == nil {
			t.Errorf("%q gave no error", products)
		}
	}
}
