package main

import (
	"bufio"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

// words decodes files of words. A word such as "map-exit" says which step is to fail on it, and how.
func words(p *flow.Pipeline) *flow.Rows[string] {
	isMended, decoded := edition() == 'm', p.Counter("decoded")
	obey := func(step, word string) error {
		switch how, found := strings.CutPrefix(word, step+"-"); {
		case !found || isMended:
		case how == "panic":
			panic("told to")
		case how == "exit":
			os.Exit(3)
		case how == "hang":
			time.Sleep(time.Hour)
		default:
			return errors.New("told to")
		}
		return nil
	}
	rows := flow.Decode(p, func(file *flow.File, emit func(string)) error {
		scanner := bufio.NewScanner(file)
		for scanner.Split(bufio.ScanWords); scanner.Scan(); emit(scanner.Text()) {
			if err := obey("decode", scanner.Text()); err != nil {
				return err
			}
			decoded.Add(1)
		}
		return scanner.Err()
	})
	rows = flow.FlatMap(rows, func(word *string, emit func(string)) error {
		emit(*word) // before it fails, so that skipping has something to take back
		return obey("map", *word)
	})
	rows = flow.Map(rows, func(word *string) (string, error) { return *word, obey("last", *word) }).Named("last")
	var params params
	p.Params(&params)
	if params.Job != "called words" {
		return rows
	}
	return flow.Call(rows, flow.CallOptions{Rows: 50, InFlight: 2}, func(_ context.Context, batch []string) (_ []string, err error) {
		for _, word := range batch {
			err = errors.Join(err, obey("call", word))
		}
		return batch, err
	})
}

func writeWords(p *flow.Pipeline) { flow.Write(words(p)) }

func sortWords(p *flow.Pipeline) {
	flow.Write(flow.Sort(words(p), func(word *string) string { return *word }))
}

func countWords(p *flow.Pipeline) {
	flow.Write(flow.Aggregate(words(p), func(word *string) string { return *word }, func(n *agg.Count, _ *string) { n.Add(1) }))
}
