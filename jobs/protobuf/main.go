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

// An action is what the job needs of an Event. The message could be the row too, but takes longer to copy.
type action struct {
	Name   string
	Millis int64
}

type timing struct {
	Events agg.Count
	Millis agg.Sum[int64]
}

func main() { flow.Serve(actions) }

func actions(p *flow.Pipeline) {
	flow.Write(flow.Aggregate(flow.Decode(p, delimited),
		func(a *action) string { return a.Name },
		func(t *timing, a *action) {
			t.Events.Add(1)
			t.Millis.Add(a.Millis)
		}))
}

// delimited reads messages that each follow their length, as Java's writeDelimitedTo writes them.
func delimited(file *flow.File, emit func(action)) error {
	var event Event
	for {
		if err := protodelim.UnmarshalFrom(file.Reader, &event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		emit(action{event.GetAction(), event.GetMillis()})
	}
}
