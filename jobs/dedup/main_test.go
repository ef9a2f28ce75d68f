package main

import (
	"hash/crc32"
	"slices"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

func TestKeepsTheFirstOfEachText(t *testing.T) {
	if crc32.ChecksumIEEE([]byte("plumless")) != crc32.ChecksumIEEE([]byte("buckeroo")) {
		t.Fatal("the texts must share a checksum")
	}
	result, err := sdktest.Run(job,
		sdktest.JSONLines("a", `{"id":9,"text":"plumless"}`+"\n"+`{"id":8,"text":"buckeroo"}`),
		sdktest.JSONLines("b", `{"id":7,"text":"buckeroo"}`+"\n"+`{"text":"p\u006cumless"}`))
	if err != nil {
		t.Fatal(err)
	}
	want := []sdktest.Record{{Value: `{"id":9,"text":"plumless"}`}, {Value: `{"id":8,"text":"buckeroo"}`}}
	if got := result.Records(); !slices.Equal(got, want) || result.Counters["duplicates"] != 2 {
		t.Errorf("got %q and %v, want %q and 2 duplicates", got, result.Counters, want)
	}
}

func TestADocumentNeedsAText(t *testing.T) {
	if _, err := sdktest.Run(job, sdktest.JSONLines("a", `{"id":1}`)); err == nil {
		t.Error("got no error")
	}
}

func TestUnpairedSurrogatesStayApart(t *testing.T) {
	var lines string
	texts := []string{``, `\udc80\udc81`, `\udc80\udc82`, `\ufffd`, `\ud800`, `\\ud800`}
	for _, text := range texts {
		lines += `{"text":"` + text + "\"}\n"
	}
	result, err := sdktest.Run(job, sdktest.JSONLines("a", lines), sdktest.JSONLines("b", lines))
	if err != nil {
		t.Fatal(err)
	}
	if got := result.Records(); len(got) != len(texts) {
		t.Errorf("got %q, want one of each of %q", got, texts)
	}
}
