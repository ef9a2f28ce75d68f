// Lookup gives each order the title of its product, from a table that fits in memory.
package main

import (
	"bytes"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

var job = sdk.Job{Mapper: &catalog{}}

func main() { sdk.Serve(job) }

type catalog struct{ titles map[string][]byte }

func (c *catalog) Setup(t *sdk.Task) error {
	c.titles = map[string][]byte{}
	for product, err := range t.Rows("products") {
		if err != nil {
			return err
		}
		c.titles[string(product.Field("sku"))] = bytes.Clone(product.Field("title"))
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
