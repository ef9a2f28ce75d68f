package main

import (
	"testing"

	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

func TestStations(t *testing.T) {
	got, err := flowtest.Run(stations, flowtest.Rows(reading{"Oslo", -0.3}, reading{"Lima", 19.1}), flowtest.Rows(reading{"Oslo", 8.2}))
	if want := "Lima\t191\t191\t191\t1\nOslo\t-3\t82\t79\t2\n"; err != nil || got.Text != want {
		t.Errorf("got %+v, %v; want %q", got, err, want)
	}
}
