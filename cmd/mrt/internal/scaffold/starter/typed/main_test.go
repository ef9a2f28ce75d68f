package main

import (
	"testing"

	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

const accessLog = `192.0.2.1 - - [03/Mar/2026:09:00:01 +0000] "GET /docs?page=2 HTTP/1.1" 200 500
192.0.2.2 - - [03/Mar/2026:09:00:02 +0000] "GET / HTTP/1.1" 304 -
this is no request
192.0.2.3 - - [03/Mar/2026:09:00:03 +0000] "GET /docs HTTP/1.1" 200 250 "-" "curl/8.5.0"
`

func TestTrafficByPath(t *testing.T) {
	result, err := flowtest.Run(trafficByPath, flowtest.Lines(accessLog))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := result.Text, "/\t1\t0\n/docs\t2\t750\n"; got != want {
		t.Errorf("the output is %q, want %q", got, want)
	}
	if got := result.Counters["malformed lines"]; got != 1 {
		t.Errorf("%d malformed lines, want 1", got)
	}
}
