package main

import (
	"iter"

	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

type event struct{ Day, User, Page string }

type session struct {
	Day, User string
	Events    int
}

type pageKey struct{ Day, Page string }

type views struct{ Views agg.Count }

// tables makes two tables of each day's events: sessions in the main output, and a named one.
func tables(p *flow.Pipeline) {
	events := flow.Read[event](p)
	flow.Write(flow.Group(events,
		func(e *event) session { return session{Day: e.Day, User: e.User} },
		func(s session, events iter.Seq[*event], emit func(session)) error {
			for range events {
				s.Events++
			}
			emit(s)
			return nil
		}))
	flow.WriteTo(flow.Aggregate(events,
		func(e *event) pageKey { return pageKey{e.Day, e.Page} },
		func(v *views, _ *event) { v.Views.Add(1) }), "funnel")
}
