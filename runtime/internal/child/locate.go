package child

import (
	"bytes"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// recordAt finds the call that an offset of a batch belongs to. The plugin gave the offset, so it is not trusted.
func recordAt(role wire.Role, b Batch, offset int) *desc.Record {
	if offset >= len(b.Records) {
		return nil
	}
	if role == wire.Map {
		return mapRecordAt(b, offset)
	}
	var key []byte
	for at := 0; at <= offset; {
		s := wire.Cut(b.Records, at)
		if role == wire.Partition {
			key = b.Records[s.Key:s.Order]
		} else if s.Order > s.Key {
			key = b.Records[s.Key+1 : s.Order]
		}
		if role != wire.Partition && offset == at+wire.OnValue {
			return &desc.Record{Key: bytes.Clone(key), Value: bytes.Clone(b.Records[s.Value:s.End]), OnValue: true}
		}
		at = s.End
	}
	return &desc.Record{Key: bytes.Clone(key)}
}

func mapRecordAt(b Batch, offset int) *desc.Record {
	var source wire.Source
	for _, s := range b.Sources {
		if s.At <= offset {
			source = s
		}
	}
	s := wire.Cut(b.Records, source.At)
	for s.Valid() && s.End <= offset {
		s = wire.Cut(b.Records, s.End)
	}
	if !s.Valid() || s.Value-s.Order < wire.OffsetSize {
		return nil
	}
	key, order, value := s.Fields(b.Records)
	r := &desc.Record{Source: source, Offset: wire.Offset(order), Key: bytes.Clone(key), Order: bytes.Clone(order[wire.OffsetSize:])}
	if source.Block {
		start := bytes.LastIndexByte(value[:max(offset-s.Value, 0)], '\n') + 1
		value, _, _ = bytes.Cut(value[start:], []byte("\n"))
		r.Offset += int64(start)
	}
	// The record goes alone from here on, as in a replay.
	r.Value, r.Source.At, r.Source.Block, r.Source.JSON = bytes.Clone(value), 0, false, false
	return r
}
