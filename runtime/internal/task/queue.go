package task

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/meter"
)

// A fileQueue keeps entries in a temporary file, which it creates at the first put. One goroutine may put while another takes. An
// entry is the lengths of its head and its body, then the head as a gob, then the body.
type fileQueue[Head any] struct {
	files disk.FS
	meter *meter.Meter
	path  string

	file    *disk.File
	size    atomic.Int64 // the bytes of the entries that have been written completely
	encoder *gob.Encoder
	encoded bytes.Buffer

	taken    int64
	decoder  *gob.Decoder
	toDecode bytes.Buffer
}

const entryLengths = 16

func newFileQueue[Head any](a *attempt, name string) *fileQueue[Head] {
	return &fileQueue[Head]{files: a.files, meter: a.meter, path: filepath.Join(a.temp.Dir, name)}
}

func (q *fileQueue[Head]) create() (err error) {
	if err := q.files.MkdirAll(filepath.Dir(q.path)); err != nil {
		return err
	}
	q.encoder, q.decoder = gob.NewEncoder(&q.encoded), gob.NewDecoder(&q.toDecode)
	q.file, err = q.files.OpenFile(q.path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	return err
}

func (q *fileQueue[Head]) put(head Head, body []byte) error {
	if q.file == nil {
		if err := q.create(); err != nil {
			return err
		}
	}
	q.encoded.Reset()
	q.encoded.Write(make([]byte, entryLengths))
	if err := q.encoder.Encode(head); err != nil {
		return err
	}
	start := q.encoded.Bytes()
	binary.LittleEndian.PutUint64(start, uint64(len(start)-entryLengths))
	binary.LittleEndian.PutUint64(start[8:], uint64(len(body)))
	for _, part := range [][]byte{start, body} {
		if _, err := q.file.Write(part); err != nil {
			return err
		}
	}
	length := int64(len(start) + len(body))
	q.meter.AddTempBytes(length)
	q.size.Add(length)
	return nil
}

// empty reports whether all entries have been taken. Only the goroutine that takes may call it.
func (q *fileQueue[Head]) empty() bool { return q.taken == q.size.Load() }

// take returns the oldest entry. Its body lies at the start of room, if it fits there.
func (q *fileQueue[Head]) take(room []byte) (head Head, body []byte, err error) {
	var lengths [entryLengths]byte
	if err := q.read(lengths[:]); err != nil {
		return head, nil, err
	}
	encoded, length := make([]byte, binary.LittleEndian.Uint64(lengths[:])), int(binary.LittleEndian.Uint64(lengths[8:]))
	if err := q.read(encoded); err != nil {
		return head, nil, err
	}
	q.toDecode.Write(encoded)
	if err := q.decoder.Decode(&head); err != nil {
		return head, nil, err
	}
	if length > len(room) {
		room = make([]byte, length+batches.Slack)
	}
	return head, room[:length], q.read(room[:length])
}

func (q *fileQueue[Head]) read(into []byte) error {
	n, err := q.file.ReadAt(into, q.taken)
	q.taken += int64(n)
	return err
}

// remove deletes the queue's file. Nothing may put or take any more.
func (q *fileQueue[Head]) remove() {
	if q.file == nil {
		return
	}
	q.file.Release()
	_ = q.files.RemoveAll(q.path) // if this fails, the file goes with the attempt's temporary directory
	q.meter.AddTempBytes(-q.size.Load())
	q.file = nil
}
