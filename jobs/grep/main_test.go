package main

import (
	"strings"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

var fruit = sdktest.Lines("fruit", "plum\napple\npear\n")

func TestGrep(t *testing.T) {
	result, err := sdktest.Options{Params: "pattern = '^p'", MapOnly: true}.Run(job, fruit)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := result.Text(), "plum\t\npear\t\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadPattern(t *testing.T) {
	for params, want := range map[string]string{"": "set params.pattern", "pattern = '('": "missing closing )", "pattern = true": "[params] does not fit"} {
		if _, err := (sdktest.Options{Params: params}).Run(job, fruit); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", params, err, want)
		}
	}
}
