package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

func TestIndex(t *testing.T) {
	result, err := sdktest.Run(job, sdktest.JSONLines("a", `{"id":10,"text":"to be\nto"}`), sdktest.JSONLines("b", `{"id":0,"text":"be"}`+"\n"+`{"id":9,"text":"be"}`))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := result.Text(), "be\t0,9,10\nto\t10\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestACommonWordTakesSeveralLines(t *testing.T) {
	var documents strings.Builder
	for id := range idsPerLine + 1 {
		fmt.Fprintf(&documents, `{"id":%d,"text":"a a"}`+"\n", id)
	}
	result, err := sdktest.Run(job, sdktest.JSONLines("a", documents.String()))
	if err != nil {
		t.Fatal(err)
	}
	if got := result.Records(); len(got) != 2 || strings.Count(got[0].Value, ",") != idsPerLine-1 || got[1].Value != fmt.Sprint(idsPerLine) {
		t.Errorf("got %q", got)
	}
}
