// Protobuf counts and times the events of each action, from files of length-delimited protobuf messages.
package main

import (
	"errors"
	"io"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

//go:generate protoc --go_out=. event.proto

type timing struct {
	Events agg.Count
	Millis agg.Sum[int64]
}

func main() { flow.Serve(actions) }

func actions(p *flow.Pipeline) {
	flow.Write(flow.Aggregate(flow.Decode(p, delimited),
		func(e **Event) string { return (*e).GetAction() },
		func(t *timing, e **Event) {
			t.Events.Add(1)
			t.Millis.Add((*e).GetMillis())
		}))
}

// delimited reads messages that each follow their length, as Java's writeDelimitedTo writes them.
func delimited(file *flow.File, emit func(*Event)) error {
	for {
		event := new(Event)
		if err := protodelim.UnmarshalFrom(file, event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		emit(event)
	}
}
