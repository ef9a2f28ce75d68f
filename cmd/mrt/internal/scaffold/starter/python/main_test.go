package main

import (
	"os/exec"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

const documents = `{"id":1,"text":"a rose is a flower"}
{"id":2,"text":"buy buy buy buy"}
`

func TestScoreDocuments(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	options := flowtest.Options{Format: "jsonl", Commands: map[string][]string{"score": {"python3", "score.py"}}}
	result, err := options.Run(scoreDocuments, flowtest.JSONLines(documents))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := result.Text, `{"id":1,"text":"a rose is a flower","score":0.8}`+"\n"; got != want {
		t.Errorf("the output is %q, want %q", got, want)
	}
}
