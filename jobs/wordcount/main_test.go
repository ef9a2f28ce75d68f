package main

import (
	"testing"

	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

func TestWordCount(t *testing.T) {
	result, err := sdktest.Run(job, sdktest.Lines("a", "to be or\nnot\tto be\n"), sdktest.Lines("b", "\n be "))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := result.Text(), "be\t3\nnot\t1\nor\t1\nto\t2\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
