package main

import (
	"errors"
	"os"

	"github.com/mrt/mrt/plugin-sdk/flow"
)

type placedItem struct {
	Offset int64 `mrt:",offset"`
	Item   string
}

// A numberedItem has its number in its mapper's run, which shows where the input was cut.
type numberedItem struct {
	Offset, Number int64
	Item           string
}

// numbered numbers the items, and does what some of them say. An item "wait" waits for one that says "proceed".
func numbered(p *flow.Pipeline) *flow.Rows[numberedItem] {
	var number int64
	runs := p.Counter("runs")
	return flow.FlatMap(flow.Read[placedItem](p), func(r *placedItem, emit func(numberedItem)) error {
		if r.Item == "proceed" || r.Item == "proceed and fail" {
			if err := os.WriteFile("proceed", nil, 0o666); err != nil {
				return err
			}
		}
		if r.Item == "fail" || r.Item == "proceed and fail" {
			return errors.New("it was told to")
		}
		number++
		if number == 1 {
			runs.Add(1)
		}
		emit(numberedItem{r.Offset, number, r.Item})
		switch {
		case r.Item == "wait":
			return wait()
		case r.Item == "fail late":
			return errors.New("it was told to, after it had emitted")
		case r.Item == "exit if first" && number == 1:
			os.Exit(3)
		case r.Item == "create":
			_, err := p.Create("own/{task}")
			return err
		}
		return nil
	}).Named("number")
}
