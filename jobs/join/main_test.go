package main

import (
	"strings"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

var orders = sdktest.CSV("o", "cents,date,customer,id\n5,mon,a,1\n6,tue,z,2\n7,wed,a,3\n").Tagged("orders")

func TestJoin(t *testing.T) {
	result, err := sdktest.Run(job, orders, sdktest.CSV("c", "id,name,country\na,\"A, \"\"B\"\"\",NL\nb,B,NO\n").Tagged("customers"))
	if err != nil {
		t.Fatal(err)
	}
	want := "1,mon,5\t\"A, \"\"B\"\"\",NL\n3,wed,7\t\"A, \"\"B\"\"\",NL\n"
	if got := result.Text(); got != want || result.Counters["orders without a customer"] != 1 {
		t.Errorf("got %q and %v, want %q and one order without a customer", got, result.Counters, want)
	}
}

func TestACustomerOccursOnce(t *testing.T) {
	_, err := sdktest.Run(job, orders, sdktest.CSV("c", "id,name,country\na,A,NL\na,B,NO\n").Tagged("customers"))
	if err == nil || !strings.Contains(err.Error(), "two customers") {
		t.Errorf("got %v", err)
	}
}
