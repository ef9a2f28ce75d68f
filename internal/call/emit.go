package call

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
)

const (
	// shortKey is the longest key that the fast path copies in one fixed-width move.
	shortKey = 32
	// fastRoom is the most that the fast path may write: a header, a key of shortKey bytes and a digit.
	fastRoom = 64
)

// An emitter encodes records straight into the buffer that the host will read.
type emitter struct {
	out       []byte
	used      int
	fastLimit int // the fast path is open while used is below this
	activity  *wire.Activity

	mappedFrom, mappedSpan uintptr

	port      Port
	maxRecord int
	sent      int    // the bytes that were sent in earlier buffers
	named     []byte // a batch for the named outputs
	misuse    error
	misusedAt wire.Activity
	broken    error // the error with which the port has failed

	order     []byte
	inherited []byte // the order of a mapper's record, which Emit keeps
	groups    uint64 // counts the calls of Reduce
	drained   bool   // a loop has come to the end of this call's values
	combining bool
	inGroup   bool
	group     []byte // the key and order that a combiner must keep
	groupKey  int
}

func (e *emitter) init(c Config) {
	*e = emitter{
		out: c.Buffer, activity: c.Activity, port: c.Port,
		maxRecord: c.Start.MaxRecord, combining: c.Start.Role == wire.Combine,
	}
	e.SetInput(c.Mapped)
	e.setFastLimit()
}

// SetInput names the memory that holds the input, within which it is safe to read past the end of a slice. The memory must stay
// valid while the task emits.
func (e *emitter) SetInput(memory []byte) {
	e.mappedFrom, e.mappedSpan = uintptr(unsafe.Pointer(unsafe.SliceData(memory))), uintptr(max(len(memory)-shortKey, 0))
}

func (e *emitter) setFastLimit() {
	e.fastLimit = len(e.out) - fastRoom
	if e.combining || len(e.inherited) > 0 || e.Err() != nil || e.maxRecord < fastRoom {
		e.fastLimit = 0
	}
}

// Err returns why emitting has stopped.
func (e *emitter) Err() error {
	if e.broken != nil {
		return e.broken
	}
	return e.misuse
}

// fail notes a misuse of the API.
func (e *emitter) fail(err error) { e.stop(wire.Lasting(err)) }

func (e *emitter) stop(err error) {
	if e.misuse == nil {
		e.misuse, e.fastLimit = err, 0
		e.misusedAt = wire.Activity{Position: e.activity.Position, Step: e.activity.Step}
	}
}

// A settingError is the fault of the code or the spec, and not of the record that showed it.
type settingError struct{ error }

func (e *emitter) failSetting(err error) { e.fail(settingError{err}) }

// Blameless reports whether the code or the spec made the call fail, so that skipping its record would only hide the fault.
func (e *emitter) Blameless() bool {
	return IsBlameless(e.misuse)
}

// Order implements sdk.Task.
func (e *emitter) Order() []byte { return e.order }

// SetOrder notes the order of the value that a reducer is about to get.
func (e *emitter) SetOrder(order []byte) { e.order = order }

// Inherit notes the order that an earlier stage gave the record that a mapper is about to get.
func (e *emitter) Inherit(order []byte) {
	if len(order)|len(e.inherited) != 0 {
		e.order, e.inherited = order, order
		e.setFastLimit()
	}
}

// EnterGroup notes the key and first order of the call to come.
func (e *emitter) EnterGroup(key, order []byte) {
	e.order, e.groups, e.drained = order, e.groups+1, false
	if e.combining {
		e.group, e.groupKey, e.inGroup = append(append(e.group[:0], key...), order...), len(key), true
	}
}

// LeaveGroups notes that the last call of Reduce is over.
func (e *emitter) LeaveGroups() { e.order, e.inGroup, e.groups = nil, false, e.groups+1 }

// Emit implements sdk.Task.
func (e *emitter) Emit(key, value []byte) { e.EmitOrdered(key, e.inherited, value) }

// EmitInt implements sdk.Task. If the count has one digit and the key is short and lies in the input, a fixed 32 bytes are copied,
// whatever follows the key. That avoids a branch on the key's length, which the processor cannot predict. BenchmarkEmitInt measures
// it.
func (e *emitter) EmitInt(key []byte, n int64) {
	from := unsafe.Pointer(unsafe.SliceData(key))
	if e.used >= e.fastLimit || len(key) > shortKey || uint64(n) > 9 || uintptr(from)-e.mappedFrom >= e.mappedSpan {
		e.emitIntPlainly(key, n)
		return
	}
	record := (*[fastRoom]byte)(e.out[e.used:])
	head, tail := *(*[16]byte)(from), *(*[16]byte)(unsafe.Add(from, 16))
	*(*[16]byte)(record[3:]), *(*[16]byte)(record[19:]) = head, tail
	record[0], record[1], record[2], record[3+len(key)] = byte(len(key)), 0, 1, '0'+byte(n)
	e.used += 4 + len(key)
	e.activity.Emitted = uint64(e.used)
}

func (e *emitter) emitIntPlainly(key []byte, n int64) {
	var digits [20]byte
	e.Emit(key, strconv.AppendInt(digits[:0], n, 10))
}

// EmitOrdered implements sdk.Task.
func (e *emitter) EmitOrdered(key, order, value []byte) {
	if e.used >= e.fastLimit || len(order) > 0 || !wire.IsMovable(len(key)) || !wire.IsMovable(len(value)) {
		e.emitShort(key, order, value)
		return
	}
	record := (*[fastRoom]byte)(e.out[e.used:])
	binary.LittleEndian.PutUint32(record[:], uint32(len(key)|len(value)<<16))
	wire.Move(unsafe.Pointer(&record[3]), unsafe.Pointer(&key[0]), len(key))
	wire.Move(unsafe.Pointer(&record[3+len(key)]), unsafe.Pointer(&value[0]), len(value))
	e.used += 3 + len(key) + len(value)
	e.activity.Emitted = uint64(e.used)
}

// emitShort copies the key and the value in one move of a fixed width each, with the bytes that follow them, if their capacity allows.
func (e *emitter) emitShort(key, order, value []byte) {
	const width, orderWidth = 64, 16
	if e.used >= e.fastLimit-2*width-orderWidth || len(key) > width || len(value) > width || len(order) > orderWidth ||
		len(key)+len(order)+len(value) > e.maxRecord {
		e.emitAny(key, order, value)
		return
	}
	record := (*[fastRoom + 2*width + orderWidth]byte)(e.out[e.used:])
	record[0], record[1], record[2] = byte(len(key)), byte(len(order)), byte(len(value))
	if cap(key) >= width {
		moveWide(record[3:], key)
	} else {
		copy(record[3:], key)
	}
	at := 3 + len(key)
	if len(order) == 1 {
		record[at] = order[0]
	} else if len(order) > 0 {
		copy(record[at:], order)
	}
	at += len(order)
	if cap(value) >= width {
		moveWide(record[at:], value)
	} else {
		copy(record[at:], value)
	}
	e.used += at + len(value)
	e.activity.Emitted = uint64(e.used)
}

// moveWide copies 64 bytes in four moves. For one array of that size Go would call memmove, in case the two overlap.
func moveWide(to, from []byte) {
	t, f := (*[4][16]byte)(unsafe.Pointer((*[64]byte)(to))), (*[4][16]byte)(unsafe.Pointer((*[64]byte)(from[:64])))
	t[0], t[1] = f[0], f[1]
	t[2], t[3] = f[2], f[3]
}

func (e *emitter) emitAny(key, order, value []byte) {
	if e.combining {
		order = e.keepGroup(key, order)
	}
	size := len(key) + len(order) + len(value)
	e.checkSize(size)
	if e.used+size+wire.MaxHeader > len(e.out) {
		e.flushMain()
	}
	switch {
	case e.Err() != nil:
	case size+wire.MaxHeader > len(e.out):
		var header [wire.MaxHeader]byte
		e.sendInPieces(wire.Output{}, wire.AppendHeader(header[:0], len(key), len(order), len(value)), key, order, value)
	default:
		e.used = len(wire.Append(e.out[:e.used], key, order, value))
		e.activity.Emitted = uint64(e.used)
	}
}

func (e *emitter) checkSize(size int) {
	if size > e.maxRecord {
		e.failSize(size)
	}
}

func (e *emitter) failSize(size int) {
	e.failSetting(fmt.Errorf("it emitted a record of %d bytes, and runtime.max_record is %d: raise that, or emit smaller records", size, e.maxRecord))
}

// keepGroup checks a combiner's record, and returns the order that it must carry.
func (e *emitter) keepGroup(key, order []byte) []byte {
	wantKey, wantOrder := e.group[:e.groupKey], e.group[e.groupKey:]
	switch {
	case !e.inGroup:
		e.fail(errors.New("the combiner emitted outside Reduce, where it has no key to keep: emit in Reduce only"))
	case !bytes.Equal(key, wantKey):
		e.fail(fmt.Errorf("the combiner changed its key from %.80q to %.80q: a combiner must emit the key that it was given", wantKey, string(key)))
	case len(order) > 0 && !bytes.Equal(order, wantOrder):
		e.fail(errors.New("the combiner changed its values' order: call Emit, which keeps it"))
	}
	return wantOrder
}

// sendInPieces sends one batch, given in parts, through as many empty buffers as it takes.
func (e *emitter) sendInPieces(out wire.Output, parts ...[]byte) {
	for _, part := range parts {
		out.Total += len(part)
	}
	for _, part := range parts {
		for len(part) > 0 && e.broken == nil {
			if e.used == len(e.out) {
				out.More = true
				e.send(out)
			}
			n := copy(e.out[e.used:], part)
			e.used, part = e.used+n, part[n:]
		}
	}
	out.More = false
	e.send(out)
}

// Flush sends what has been emitted.
func (e *emitter) Flush() {
	e.flushMain()
	e.flushNamed()
}

func (e *emitter) flushMain() {
	if e.used > 0 {
		e.send(wire.Output{})
	}
}

func (e *emitter) send(out wire.Output) {
	if e.broken != nil {
		return
	}
	out.Length = e.used
	e.out, e.broken = e.port.Send(out)
	e.sent, e.used = e.sent+e.used, 0
	e.setFastLimit()
}
