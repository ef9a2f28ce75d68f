package task

import (
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/collect"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/keyfield"
	"github.com/mrt/mrt/runtime/spec"
)

// startPartitioner returns the partitioner of the task's shuffle, and a function that ends its process, if it has one.
func startPartitioner(u *userCode) (_ collect.Partitioner, finish func() error, _ error) {
	nothing := func() error { return nil }
	switch {
	case u.Shuffle.Partitioner == spec.ByRange:
		return collect.ByRange(u.Boundaries), nothing, nil
	case u.Shuffle.Partitioner == desc.ByXXHash:
		return withHotKeys(u.Phase, collect.ByXXHash(u.Partitions)), nothing, nil
	case u.Shuffle.Partitioner == spec.ByHash || u.Partitions == 1:
		byHash, err := hashPartitioner(u.Phase)
		return byOwnKeys(&u.Shuffle, byHash), nothing, err
	}
	var unanswered []int
	p, err := u.start(wire.Partition, u.Code.Partition, func(batch []byte) error {
		return wire.Each(batch, func(_, _, value []byte) error {
			n, ok := wire.ParseInt(value)
			if !ok || n < 0 || n >= int64(u.Partitions) || len(unanswered) == 0 {
				return wire.ErrMalformed
			}
			unanswered[0], unanswered = int(n), unanswered[1:]
			return nil
		})
	})
	if err != nil {
		return nil, nil, err
	}
	var keys []byte
	return byOwnKeys(&u.Shuffle, func(batch []byte, spans []wire.RecordOffsets, partitions []int) error {
		keys, unanswered = keys[:0], partitions
		for _, s := range spans {
			keys = wire.Append(keys, batch[s.Key:s.Order], nil, nil)
		}
		if err := p.Feed(child.Batch{Records: keys}); err != nil {
			return err
		}
		if err := p.Sync(); err != nil || len(unanswered) == 0 {
			return err
		}
		return wire.ErrMalformed
	}), func() error { return u.finish(p) }, nil
}

// hashPartitioner returns Hadoop's partitioner, over the whole key or over the fields that shuffle.partition_by names.
func hashPartitioner(phase *desc.Phase) (collect.Partitioner, error) {
	if phase.Shuffle.PartitionBy == "" {
		return collect.ByHash(phase.Partitions), nil
	}
	fields, err := keyfield.Parse(phase.Shuffle.PartitionBy, phase.Shuffle.FieldSeparator)
	return func(batch []byte, spans []wire.RecordOffsets, partitions []int) error {
		for i, s := range spans {
			partitions[i] = collect.OfHash(fields.Hash(batch[s.Key:s.Order]), phase.Partitions)
		}
		return nil
	}, err
}
