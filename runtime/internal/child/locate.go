package child

import (
	"bytes"
	"cmp"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// recordAt returns the record or the key that lies at an offset in a block of a batch. The numbers come
// from the plugin, so the result is nil if they are out of range.
func recordAt(role wire.Role, b Batch, number, offset int) *desc.Record {
	switch {
	case role == wire.Map:
		return mapRecordAt(b, number, offset)
	case offset >= len(b.Records):
		return nil
	case role == wire.Partition:
		key, _, _ := wire.Cut(b.Records, offset).Fields(b.Records)
		return &desc.Record{Key: bytes.Clone(key)}
	}
	key, value, onValue := wire.GroupAt(b.Records, offset)
	return &desc.Record{Key: bytes.Clone(key), Value: bytes.Clone(value), OnValue: onValue}
}

func mapRecordAt(b Batch, number, offset int) *desc.Record {
	if number >= len(b.Blocks) {
		return nil
	}
	var source *wire.Source
	var content []byte
	for _, earlier := range b.Blocks[:number+1] {
		source, content, b.Records = cmp.Or(earlier.Source, source), b.Records[:earlier.Length], b.Records[earlier.Length:]
	}
	if source.Decoded {
		return &desc.Record{Source: *source, Offset: int64(offset)}
	}
	var c block.Cutter
	c.Reset(source, b.Blocks[number], content, 0)
	r := c.Seek(wire.Position(offset))
	if r == nil {
		return nil
	}
	key, order, value := c.Fields(r)
	alone := *source
	alone.KeySeparator = nil // the key has been cut off
	return &desc.Record{Source: alone, Offset: c.Offset(r), Key: append([]byte(nil), key...), Order: append([]byte(nil), order...), Value: bytes.Clone(value)}
}

// commandRecordAt is mapRecordAt for an offset in the whole batch, and not in one block.
func commandRecordAt(b Batch, offset int) *desc.Record {
	number := 0
	for ; offset >= b.Blocks[number].Length; number++ {
		offset -= b.Blocks[number].Length
	}
	return mapRecordAt(b, number, offset)
}
