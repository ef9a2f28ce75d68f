// Dedup keeps the first of the JSON Lines documents that have the same "text".
package main

import (
	"crypto/sha256"
	"strings"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

type document struct {
	Text string
	Line string `mrt:",raw"`
}

// A digested line has its text's digest in place of the text, which would cross the shuffle twice.
type digested struct {
	Digest [sha256.Size]byte `mrt:"-"`
	Line   string
}

func main() { flow.Serve(dedup) }

func dedup(p *flow.Pipeline) {
	lines := flow.Map(flow.Read[document](p), func(d *document) (digested, error) {
		text, err := []byte(d.Text), error(nil)
		if strings.Contains(d.Text, "\uFFFD") { // what cannot be decoded becomes this, so different texts could seem equal
			text, err = sdk.JSON(d.Line).Raw("text")
		}
		return digested{sha256.Sum256(text), d.Line}, err
	})
	flow.Write(flow.DistinctBy(lines, func(d *digested) [sha256.Size]byte { return d.Digest }))
}
