package main

import (
	"testing"

	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

func TestRoutes(t *testing.T) {
	got, err := flowtest.Run(routes, flowtest.JSONLines(`
{"time":"2026-03-01T10:00:00Z","request":{"route":"/a"},"response":{"status":200,"bytes":10,"ms":7}}
{"response":{"ms":90,"bytes":5,"status":503},"time":"2026-03-01T11:00:00Z","request":{"route":"/a"}}
{"time":"2026-03-02T10:00:00Z","request":{"route":"/a"},"response":{"status":404,"bytes":1,"ms":2}}`))
	if want := "2026-03-01\t/a\t2\t1\t15\t90\n2026-03-02\t/a\t1\t0\t1\t2\n"; err != nil || got.Text != want {
		t.Errorf("got %+v, %v; want %q", got, err, want)
	}
}
