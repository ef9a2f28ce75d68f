// This job counts the hits and the bytes sent for each path in a web server's access logs.
package main

import (
	"bytes"
	"fmt"
	"iter"
	"strconv"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

// Sums of sums are the same sums, so the reducer can be the combiner too.
var job = sdk.Job{
	Mapper:   sdk.MapFunc(mapRequest),
	Combiner: sdk.ReduceFunc(sumTraffic),
	Reducer:  sdk.ReduceFunc(sumTraffic),
}

func main() { sdk.Serve(job) }

// mapRequest is called for each line. An error from it would fail the job, and show the line.
func mapRequest(t *sdk.Task, r *sdk.Record) error {
	path, sent, ok := parseLine(r.Value)
	if !ok {
		t.Counter("malformed lines").Add(1)
		return nil
	}
	t.Emit(path, traffic(1, sent))
	return nil
}

// sumTraffic is called for each path, with all the values that were emitted for it.
func sumTraffic(t *sdk.Task, path []byte, values iter.Seq[[]byte]) error {
	var totalHits, totalSent int64
	for value := range values {
		hits, sent, err := parseTraffic(value)
		if err != nil {
			return err
		}
		totalHits += hits
		totalSent += sent
	}
	t.Emit(path, traffic(totalHits, totalSent))
	return nil
}

// parseLine takes the path, without its query, and the size from a line such as
//
//	192.0.2.1 - - [03/Mar/2026:09:00:01 +0000] "GET /docs?page=2 HTTP/1.1" 200 5120
func parseLine(line []byte) (path []byte, sent int64, ok bool) {
	_, rest, _ := bytes.Cut(line, []byte(`"`))
	quoted, rest, _ := bytes.Cut(rest, []byte(`" `))
	request, response := bytes.Fields(quoted), bytes.Fields(rest)
	if len(request) < 2 || len(response) < 2 {
		return nil, 0, false
	}
	path, _, _ = bytes.Cut(request[1], []byte("?"))
	if string(response[1]) == "-" { // no body
		return path, 0, true
	}
	sent, err := sdk.Int(response[1])
	return path, sent, err == nil
}

// traffic makes a value: the hits, a tab, and the bytes sent.
func traffic(hits, sent int64) []byte {
	value := strconv.AppendInt(nil, hits, 10)
	return strconv.AppendInt(append(value, '\t'), sent, 10)
}

func parseTraffic(value []byte) (hits, sent int64, err error) {
	left, right, _ := bytes.Cut(value, []byte("\t"))
	if hits, err = sdk.Int(left); err != nil {
		return 0, 0, fmt.Errorf("hits: %w", err)
	}
	if sent, err = sdk.Int(right); err != nil {
		return 0, 0, fmt.Errorf("bytes sent: %w", err)
	}
	return hits, sent, nil
}
