// This job counts the hits and the bytes sent for each path in a web server's access logs.
package main

import (
	"strconv"
	"strings"

	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

type request struct {
	Path string
	Sent int64
}

// Each field is an aggregate, and a column of the output.
type traffic struct {
	Hits agg.Count
	Sent agg.Sum[int64]
}

func main() { flow.Serve(trafficByPath) }

func trafficByPath(p *flow.Pipeline) {
	malformed := p.Counter("malformed lines")
	// JSON Lines and CSV need no parser: flow.Read[request](p) fills the struct.
	requests := flow.FlatMap(flow.Lines(p), func(line *string, emit func(request)) error {
		if r, ok := parse(*line); ok {
			emit(r)
		} else {
			malformed.Add(1)
		}
		return nil // an error would fail the job, and show the line
	}).Named("parse")

	flow.Write(flow.Aggregate(requests,
		func(r *request) string { return r.Path },
		func(t *traffic, r *request) {
			t.Hits.Add(1)
			t.Sent.Add(r.Sent)
		}))
}

// parse takes the path, without its query, and the size from a line such as
//
//	192.0.2.1 - - [03/Mar/2026:09:00:01 +0000] "GET /docs?page=2 HTTP/1.1" 200 5120
func parse(line string) (r request, ok bool) {
	_, rest, _ := strings.Cut(line, `"`)
	quoted, rest, _ := strings.Cut(rest, `" `)
	asked, answer := strings.Fields(quoted), strings.Fields(rest)
	if len(asked) < 2 || len(answer) < 2 {
		return r, false
	}
	r.Path, _, _ = strings.Cut(asked[1], "?")
	if answer[1] == "-" { // no body
		return r, true
	}
	sent, err := strconv.ParseInt(answer[1], 10, 64)
	r.Sent = sent
	return r, err == nil
}
