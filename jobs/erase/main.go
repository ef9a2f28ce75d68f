// Erase drops the rows whose user is among params.users, and passes the others on with all their columns as they were.
package main

import (
	"errors"

	"github.com/mrt/mrt/plugin-sdk/flow"
)

type record struct {
	User *string   // a number gives its digits
	Row  flow.Rest `mrt:",raw"` // with the user's own column, so that it keeps its type too
}

func main() { flow.Serve(erase) }

func erase(p *flow.Pipeline) {
	var params struct {
		Users []string `toml:"users"`
	}
	p.Params(&params)
	if params.Users == nil {
		flow.Fail(errors.New(`params.users is not set: list the users to erase, as in users = ["ann", "bob"]`))
	}
	unwanted := map[string]bool{}
	for _, user := range params.Users {
		unwanted[user] = true
	}

	erased := p.Counter("erased")
	flow.Write(flow.FlatMap(flow.Read[record](p), func(r *record, emit func(flow.Rest)) error {
		if r.User != nil && unwanted[*r.User] {
			erased.Add(1)
		} else {
			emit(r.Row)
		}
		return nil
	}))
}
