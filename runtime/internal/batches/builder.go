// Package batches builds batches of records, in the layout that package wire defines, and finds the groups in sorted ones.
package batches

import "github.com/mrt/mrt/internal/wire"

const (
	// Size is the most that a Builder gathers, and what a block of a run holds.
	Size = 64 << 10
	// Slack is the capacity past its end that a batch has, so that keys can be loaded a word at a time.
	Slack = 32
)

// A Sink takes a batch of whole records, which is valid only during the call.
type Sink = func(batch []byte) error

// A Builder gathers records into batches that fill a block.
type Builder struct {
	Sink  Sink
	batch []byte
}

// Add adds an encoded record, or a few short ones.
func (b *Builder) Add(record []byte) error {
	if len(b.batch)+len(record) > min(Size, cap(b.batch)) {
		if err := b.makeRoom(); err != nil {
			return err
		}
		if len(record) > Size {
			return b.Sink(record)
		}
	}
	// A short record is copied in one move of a fixed width, which avoids a call and a branch on the length.
	if len(record) <= Slack && cap(record) >= Slack {
		at := len(b.batch)
		to, from := (*[Slack]byte)(b.batch[at:at+Slack]), (*[Slack]byte)(record[:Slack])
		*(*[16]byte)(to[:16]), *(*[16]byte)(to[16:]) = [16]byte(from[:16]), [16]byte(from[16:])
		b.batch = b.batch[:at+len(record)]
		return nil
	}
	b.batch = append(b.batch, record...)
	return nil
}

// Append adds a record by its fields.
func (b *Builder) Append(key, order, value []byte) error {
	if size := wire.MaxHeader + len(key) + len(order) + len(value); len(b.batch)+size > min(Size, cap(b.batch)) {
		if err := b.makeRoom(); err != nil {
			return err
		}
		if size > Size {
			return b.Sink(wire.Append(make([]byte, 0, size), key, order, value))
		}
	}
	b.batch = wire.Append(b.batch, key, order, value)
	return nil
}

// AddWithHeaderRoom is Add, except that it ends batches exactly where Append would, which reserves room for the
// longest header. The argument header is the length of the record's own.
func (b *Builder) AddWithHeaderRoom(record []byte, header int) error {
	if len(b.batch)+wire.MaxHeader+len(record)-header > Size {
		if err := b.Flush(); err != nil {
			return err
		}
	}
	return b.Add(record)
}

func (b *Builder) makeRoom() error {
	if b.batch == nil {
		b.batch = make([]byte, 0, Size+Slack)
	}
	return b.Flush()
}

// Flush passes on what has been gathered.
func (b *Builder) Flush() error {
	batch := b.batch
	if len(batch) == 0 {
		return nil
	}
	b.batch = batch[:0]
	return b.Sink(batch)
}
