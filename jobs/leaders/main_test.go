package main

import (
	"testing"

	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

func TestLeaders(t *testing.T) {
	totals := []sdktest.Input{sdktest.KeyValues("a", "d\t9\nb\t10\n"), sdktest.KeyValues("b", "a\t1\nc\t9\n")}
	for params, want := range map[string]string{"k = 2": "b\t10\nc\t9\n", "k = 5": "b\t10\nc\t9\nd\t9\na\t1\n"} {
		result, err := sdktest.Options{Params: params}.Run(job, totals...)
		if err != nil {
			t.Fatal(err)
		}
		if got := result.Text(); got != want {
			t.Errorf("%s: got %q, want %q", params, got, want)
		}
	}
	if _, err := sdktest.Run(job, totals...); err == nil {
		t.Error("got no error without k")
	}
}
