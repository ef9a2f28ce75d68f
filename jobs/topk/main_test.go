package main

import (
	"testing"

	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

func TestTopK(t *testing.T) {
	texts := []flowtest.Input{flowtest.Lines("d b\td\nb\n"), flowtest.Lines("cc a c  b\nc cc\n")}
	for params, want := range map[string]string{"k = 2": "b\t3\nc\t2\n", "k = 9": "b\t3\nc\t2\ncc\t2\nd\t2\na\t1\n"} {
		got, err := flowtest.Options{Params: params}.Run(topK, texts...)
		if err != nil || got.Text != want {
			t.Errorf("%s: got %v, %v; want %q", params, got, err, want)
		}
	}
	if _, err := flowtest.Run(topK, texts...); err == nil {
		t.Error("got no error without k")
	}
}
