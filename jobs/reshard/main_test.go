package main

import (
	"testing"

	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

func TestDaysEndAtMidnightUTC(t *testing.T) {
	result, err := sdktest.Run(job, sdktest.JSONLines("log", "{\"ts\":86400}\n{\"ts\":86399}\n{\"ts\":9}\n"))
	if err != nil {
		t.Fatal(err)
	}
	want := "1970-01-01\t{\"ts\":9}\n1970-01-01\t{\"ts\":86399}\n1970-01-02\t{\"ts\":86400}\n"
	if got := result.Text(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
