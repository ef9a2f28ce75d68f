package main

import (
	"testing"

	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

func TestSessions(t *testing.T) {
	result, err := sdktest.Run(job, sdktest.JSONLines("clicks", `{"user":"a","ts":3601}
{"user":"a","ts":0}
{"page":{"user":"other"}, "ts": 1800, "user": "\u0061"}

{"user":"b","ts":-5}
{"user":"c","ts":9000000000000000000}
{"user":"c","ts":-9000000000000000000}
`))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := result.Text(), "a\t2\nb\t1\nc\t2\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadClick(t *testing.T) {
	for _, line := range []string{`{"user":"a"`, `{"user":"a","ts":1`, `{"user":"a"}`, `{"user":1,"ts":1}`, `{"user":"a","ts":"noon"}`} {
		if _, err := sdktest.Run(job, sdktest.JSONLines("clicks", line)); err == nil {
			t.Errorf("%s was accepted", line)
		}
	}
}
