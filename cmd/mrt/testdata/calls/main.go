// Calls is a pipeline for the scripts in testdata/services. A line says by its start where it fails.
package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

type settings struct {
	Job       string
	URL       string
	Rows      int
	InFlight  int     `toml:"in_flight"`
	PerSecond float64 `toml:"per_second"`
	Retries   int
}

func main() { flow.Serve(build) }

func build(p *flow.Pipeline) {
	var s settings
	p.Params(&s)
	options := flow.CallOptions{Rows: s.Rows, InFlight: s.InFlight, PerSecond: s.PerSecond, Retries: s.Retries, Backoff: time.Millisecond}
	counted, rowsCalled := p.Counter("counted"), p.Counter("rows called")
	lines := flow.Map(flow.Lines(p), func(line *string) (string, error) {
		if strings.HasSuffix(*line, "counted") {
			counted.Add(1)
		}
		return *line, failAt("before", *line)
	}).Named("before")
	if s.Job == "group" {
		lines = flow.Group(lines, func(line *string) string { return *line }, func(key string, _ iter.Seq[*string], emit func(string)) error {
			emit(key)
			return nil
		})
	}
	called := flow.Call(lines, options, func(ctx context.Context, lines []string) ([]string, error) {
		rowsCalled.Add(int64(len(lines)))
		for i, line := range lines {
			if err := errors.Join(failAt("call", line), get(ctx, s.URL, line)); err != nil {
				return nil, err
			}
			if s.Job == "batches" {
				lines[i] = fmt.Sprint(line, " ", i, " of ", len(lines))
			}
		}
		return lines, nil
	})
	called = flow.Map(called, func(line *string) (string, error) { return *line, failAt("after", *line) }).Named("after")
	switch s.Job {
	case "rejoin":
		called = flow.Union(called, lines)
	case "sort":
		lengths := flow.Aggregate(called, func(line *string) int { return len(*line) }, func(n *agg.Count, _ *string) { n.Add(1) })
		flow.WriteTo(lengths, "lengths")
		called = flow.Sort(called, func(line *string) string { return *line })
	}
	flow.Write(called)
}

func failAt(step, line string) error {
	switch {
	case strings.HasPrefix(line, step+"-error"):
		return errors.New("no good")
	case strings.HasPrefix(line, step+"-panic"):
		panic("no good")
	case strings.HasPrefix(line, step+"-exit"):
		os.Exit(7)
	}
	return nil
}

// get passes over the long lines that only fill a file.
func get(ctx context.Context, url, line string) error {
	if url == "" || len(line) > 100 {
		return nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+line, nil)
	if err == nil {
		_, err = flow.Fetch(request)
	}
	return err
}
