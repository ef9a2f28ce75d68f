package child

import (
	"bytes"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// recordAt finds the call that an offset of a batch belongs to. The plugin gave the offset, so it is not trusted.
func recordAt(role wire.Role, b Batch, offset int) *desc.Record {
	if offset >= len(b.Records) {
		return nil
	}
	if role == wire.Map {
		s := wire.Cut(b.Records, offset)
		if !s.Valid() || s.Value-s.Order < wire.OffsetSize {
			return nil
		}
		key, order, value := s.Fields(b.Records)
		r := &desc.Record{Offset: wire.Offset(order), Key: bytes.Clone(key), Value: bytes.Clone(value), Order: bytes.Clone(order[wire.OffsetSize:])}
		for _, source := range b.Sources {
			if source.At <= offset {
				r.Source, r.Source.At = source, 0
			}
		}
		return r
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
