// Dedup keeps the first of the JSON Lines documents that have the same "text".
// A checksum brings candidates together, and the reducer compares the texts themselves.
package main

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"iter"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

var job = sdk.Job{Mapper: &checksums{}, Reducer: &firsts{}}

func main() { sdk.Serve(job) }

type checksums struct {
	texts textReader
	key   []byte
}

// Map does not make the text the key, which would send it through the shuffle twice.
func (c *checksums) Map(t *sdk.Task, r *sdk.Record) error {
	text, err := c.texts.read(r.Value)
	if err != nil {
		return err
	}
	c.key = binary.BigEndian.AppendUint32(c.key[:0], crc32.ChecksumIEEE(text))
	t.Emit(c.key, r.Value)
	return nil
}

type firsts struct {
	first             []byte
	firstTexts, texts textReader
}

// Reduce gets the documents in input order. Most are alone, and need no second look.
func (f *firsts) Reduce(t *sdk.Task, _ []byte, documents iter.Seq[[]byte]) error {
	f.first = f.first[:0]
	collisions := map[string]bool{} // the texts that share only their checksum with the first
	for document := range documents {
		if len(f.first) == 0 {
			f.first = append(f.first, document...)
			t.Emit(nil, document)
			continue
		}
		firstText, err := f.firstTexts.read(f.first)
		if err != nil {
			return err
		}
		text, err := f.texts.read(document)
		if err != nil {
			return err
		}
		if bytes.Equal(text, firstText) || collisions[string(text)] {
			t.Counter("duplicates").Add(1)
			continue
		}
		collisions[string(text)] = true
		t.Emit(nil, document)
	}
	return nil
}
