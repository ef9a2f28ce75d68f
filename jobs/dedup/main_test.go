package main

import (
	"testing"

	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

func TestKeepsTheFirstOfEachText(t *testing.T) {
	got, err := flowtest.Run(dedup, flowtest.JSONLines(`{"id": 9, "text": "plum"}`), flowtest.JSONLines(`{"text":"p\u006cum"}`+"\n"+`{"text":"plum"}`))
	if want := `{"id": 9, "text": "plum"}` + "\n"; err != nil || got.Text != want {
		t.Errorf("got %v, %v; want %q", got, err, want)
	}
}

func TestADocumentNeedsAText(t *testing.T) {
	if got, err := flowtest.Run(dedup, flowtest.JSONLines(`{"id":1}`)); err == nil {
		t.Errorf("got %v, and no error", got)
	}
}

func TestUnpairedSurrogatesStayApart(t *testing.T) {
	var lines string
	for _, text := range []string{``, `\udc80\udc81`, `\udc80\udc82`, `\ufffd`, `\ud800`, `\\ud800`} {
		lines += `{"text":"` + text + "\"}\n"
	}
	if got, err := flowtest.Run(dedup, flowtest.JSONLines(lines), flowtest.JSONLines(lines)); err != nil || len(got.Text) != len(lines) {
		t.Errorf("got %v, %v; want one of each of %q", got, err, lines)
	}
}
