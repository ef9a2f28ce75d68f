// Lookup gives each order the title of its product, from a table that fits in memory.
package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

var job = sdk.Job{Mapper: &catalog{}}

func main() { sdk.Serve(job) }

type catalog struct{ titles map[string][]byte }

func (c *catalog) Setup(t *sdk.Task) error {
	f, err := t.Open("products")
	if err != nil {
		return err
	}
	rows, err := csv.NewReader(f).ReadAll()
	if err := errors.Join(err, f.Close()); err != nil {
		return fmt.Errorf("products: %w", err)
	}
	if len(rows) == 0 || !slices.Equal(rows[0], []string{"sku", "title"}) {
		return errors.New(`products: the first line must be "sku,title"`)
	}
	c.titles = make(map[string][]byte, len(rows))
	for _, row := range rows[1:] {
		c.titles[row[0]] = []byte(row[1])
	}
	return nil
}

func (c *catalog) Map(t *sdk.Task, r *sdk.Record) error {
	if title, known := c.titles[string(r.Field("sku"))]; known {
		t.Emit(r.Field("id"), title)
	} else {
		t.EmitTo("rejects", r.Field("id"), r.Field("sku"))
	}
	return nil
}
