package main

import (
	"bytes"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

func TestActions(t *testing.T) {
	var file bytes.Buffer
	for _, e := range []*Event{{Action: "view", Millis: 7}, {Action: "buy", Millis: 90}, {}, {Action: "view", Millis: 3}} {
		if _, err := protodelim.MarshalTo(&file, e); err != nil {
			t.Fatal(err)
		}
	}
	got, err := flowtest.Run(actions, flowtest.Bytes(file.Bytes()))
	if want := "\t1\t0\nbuy\t1\t90\nview\t2\t10\n"; err != nil || got.Text != want {
		t.Errorf("got %+v, %v; want %q", got, err, want)
	}
	_, err = flowtest.Run(actions, flowtest.Bytes(file.Bytes()[:file.Len()-1]).At("short.pb"))
	if want := "on short.pb at row 4: unexpected EOF"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}
