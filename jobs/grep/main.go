// Grep keeps the lines that match the regular expression params.pattern.
package main

import (
	"errors"
	"regexp"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

var job = sdk.Job{Mapper: &grep{}}

func main() { sdk.Serve(job) }

type grep struct{ pattern *regexp.Regexp }

func (g *grep) Setup(t *sdk.Task) (err error) {
	var params struct {
		Pattern string `toml:"pattern"`
	}
	if err := t.Params(&params); err != nil {
		return err
	}
	if params.Pattern == "" {
		return errors.New("set params.pattern to a regular expression")
	}
	g.pattern, err = regexp.Compile(params.Pattern)
	return err
}

func (g *grep) Map(t *sdk.Task, r *sdk.Record) error {
	if g.pattern.Match(r.Value) {
		t.Emit(r.Value, nil)
	}
	return nil
}
