package task

import (
	"encoding/binary"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/collect"
	"github.com/mrt/mrt/runtime/internal/keyfield"
)

// With shuffle.sort_by, a record crosses the shuffle under a sort key made of its key's fields,
// so that sorting and merging stay bytewise. Its own key is stored in front of its value.

// rewrite passes on what change makes of each record.
func rewrite(sink batches.Sink, change func(out *batches.Builder, key, order, value []byte) error) batches.Sink {
	out := &batches.Builder{Sink: sink}
	return func(batch []byte) error {
		if err := wire.Each(batch, func(key, order, value []byte) error { return change(out, key, order, value) }); err != nil {
			return err
		}
		return out.Flush()
	}
}

// sortKeys returns nil without shuffle.sort_by.
func (a *attempt) sortKeys() (*collect.SortKeys, error) {
	if a.Shuffle.SortBy == "" {
		return nil, nil
	}
	fields, err := keyfield.Parse(a.Shuffle.SortBy, a.Shuffle.FieldSeparator)
	return &collect.SortKeys{Append: fields.AppendSortKey, Rewrite: func(sink batches.Sink) batches.Sink { return toSortKeys(fields.AppendSortKey, sink) }}, err
}

func toSortKeys(appendSortKey func(to, key []byte) []byte, sink batches.Sink) batches.Sink {
	var header, record []byte
	return rewrite(sink, func(out *batches.Builder, key, order, value []byte) error {
		// Each copy of a long key counts against the memory, so the record is built in place, and its header last.
		const start = wire.MaxHeader
		record = appendSortKey(slices.Grow(record[:0], 2*start+2*len(key)+len(order)+len(value))[:start], key)
		sortKey := len(record) - start
		record = append(append(binary.AppendUvarint(append(record, order...), uint64(len(key))), key...), value...)
		header = wire.AppendHeader(header[:0], sortKey, len(order), len(record)-start-sortKey-len(order))
		copy(record[start-len(header):], header)
		return out.Add(record[start-len(header):])
	})
}

// ownKey parts the value of a record under a sort key into the key and the value that the mapper emitted.
func ownKey(both []byte) (key, value []byte) {
	length, n := binary.Uvarint(both)
	return both[n:][:length], both[n:][length:]
}

// fromSortKeys wraps a sink of merged records. If grouped is set, records with equal fields all get the first one's key.
func (a *attempt) fromSortKeys(sink batches.Sink, grouped bool) batches.Sink {
	if a.Shuffle.SortBy == "" {
		return sink
	}
	if !grouped {
		return rewrite(sink, func(out *batches.Builder, _, order, both []byte) error {
			key, value := ownKey(both)
			return out.Append(key, order, value)
		})
	}
	groups, out := batches.Groups{HashLongKeys: true}, batches.Builder{Sink: sink}
	var first []byte
	return func(batch []byte) error {
		groups.Begin(batch)
		for groups.Next() {
			_, order, both := groups.Fields()
			key, value := ownKey(both)
			if groups.First {
				first = append(first[:0], key...)
			}
			if err := out.Append(first, order, value); err != nil {
				return err
			}
		}
		if err := groups.Err(); err != nil {
			return err
		}
		return out.Flush()
	}
}

// byOwnKeys shows a partitioner the keys that the mapper emitted.
func (a *attempt) byOwnKeys(partition collect.Partitioner) collect.Partitioner {
	if a.Shuffle.SortBy == "" {
		return partition
	}
	var own []wire.Span
	return func(batch []byte, spans []wire.Span, partitions []int) error {
		own = own[:0]
		for _, s := range spans {
			key, value := ownKey(batch[s.Value:s.End])
			end := s.End - len(value)
			own = append(own, wire.Span{Key: end - len(key), Order: end, Value: end, End: s.End})
		}
		return partition(batch, own, partitions)
	}
}

func (a *attempt) hashPartitioner() (collect.Partitioner, error) {
	if a.Shuffle.PartitionBy == "" {
		return collect.ByHash(a.Partitions), nil
	}
	fields, err := keyfield.Parse(a.Shuffle.PartitionBy, a.Shuffle.FieldSeparator)
	return func(batch []byte, spans []wire.Span, partitions []int) error {
		for i, s := range spans {
			partitions[i] = collect.OfHash(fields.Hash(batch[s.Key:s.Order]), a.Partitions)
		}
		return nil
	}, err
}
