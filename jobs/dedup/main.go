// Dedup keeps the first of the JSON Lines documents that have the same "text".
package main

import (
	"crypto/sha256"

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
		return digested{sha256.Sum256([]byte(d.Text)), d.Line}, nil
	})
	flow.Write(flow.DistinctBy(lines, func(d *digested) [sha256.Size]byte { return d.Digest }))
}
