package spill

import "github.com/mrt/mrt/plugin-sdk/wire"

// A Sink takes a batch of whole records, which is valid only during the call.
type Sink = func(batch []byte) error

// A Batcher gathers records into batches that fill a block.
type Batcher struct {
	Sink  Sink
	batch []byte
}

// Add adds an encoded record.
func (b *Batcher) Add(record []byte) error {
	if len(b.batch)+len(record) > min(BlockSize, cap(b.batch)) {
		if err := b.makeRoom(); err != nil {
			return err
		}
		if len(record) > BlockSize {
			return b.Sink(record)
		}
	}
	b.batch = append(b.batch, record...)
	return nil
}

// Append adds a record by its fields.
func (b *Batcher) Append(key, order, value []byte) error {
	if size := wire.MaxHeader + len(key) + len(order) + len(value); len(b.batch)+size > min(BlockSize, cap(b.batch)) {
		if err := b.makeRoom(); err != nil {
			return err
		}
		if size > BlockSize {
			return b.Sink(wire.Append(make([]byte, 0, size), key, order, value))
		}
	}
	b.batch = wire.Append(b.batch, key, order, value)
	return nil
}

func (b *Batcher) makeRoom() error {
	if b.batch == nil {
		b.batch = make([]byte, 0, BlockSize+Slack)
	}
	return b.Flush()
}

// Flush passes on what has been gathered.
func (b *Batcher) Flush() error {
	batch := b.batch
	if len(batch) == 0 {
		return nil
	}
	b.batch = batch[:0]
	return b.Sink(batch)
}
