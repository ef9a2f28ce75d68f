package wire

import (
	"os"
	"syscall"
	"unsafe"
)

// Slots is the number of slots in each direction: one is filled while the other is read.
const Slots = 2

const activitySize = 4096

// A Mapping is the memory that host and plugin share: a page that begins with the [Activity],
// the input slots, then the output slots.
type Mapping struct {
	memory    []byte
	slotSize  int
	populated bool
}

// MappingSize returns the size of the mapping with slots of slotSize bytes.
func MappingSize(slotSize int) int { return activitySize + 2*Slots*slotSize }

// MapFile maps a file of [MappingSize] bytes.
func MapFile(f *os.File, slotSize int) (*Mapping, error) {
	memory, err := syscall.Mmap(int(f.Fd()), 0, MappingSize(slotSize), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	return &Mapping{memory: memory, slotSize: slotSize}, nil
}

// Close unmaps the memory.
func (m *Mapping) Close() error { return syscall.Munmap(m.memory) }

// Expect is told the length of the first piece of input. A long one means that all input slots will be used, so their pages are
// mapped at once, which is cheaper than a page fault for each.
func (m *Mapping) Expect(length int) {
	if length > m.slotSize/2 && !m.populated {
		m.populated = true
		populate(m.memory[:activitySize+Slots*m.slotSize])
	}
}

// Memory returns the whole mapping.
func (m *Mapping) Memory() []byte { return m.memory }

// Input returns the slot of the nth piece of input, counted from 0.
func (m *Mapping) Input(n int) []byte {
	return m.memory[activitySize+n%Slots*m.slotSize:][:m.slotSize:m.slotSize]
}

// Output returns the slot of the nth piece of output.
func (m *Mapping) Output(n int) []byte {
	return m.memory[activitySize+(Slots+n%Slots)*m.slotSize:][:m.slotSize:m.slotSize]
}

// Activity returns the part of the mapping in which the plugin notes its progress.
func (m *Mapping) Activity() *Activity { return (*Activity)(unsafe.Pointer(&m.memory[0])) }

// An Activity is written by the plugin. The host takes any change as progress, and finds the
// record to blame here when the plugin dies or hangs.
type Activity struct {
	Position Position
	Row      uint64 // the index, in its batch, of the row that a pipeline's step is working on
	Step     uint64 // the number of a pipeline's step, from 1
	Emitted  uint64 // bytes in the current output slot
	Passed   uint64 // rows that a pipeline's steps have emitted
	Decoded  int64  // rows that a step has made of the files in the frames so far
	Reports  uint64 // calls of Task.Progress
	Waiting  uint64 // 1 while a step waits for its calls, which have a time limit of their own
	Blocked  uint64 // 1 while it waits for the host to take its output
	// Oldest, unless it is Idle, is the earliest record whose calls have been sent and whose results have not been passed on.
	Oldest Position
	Calls  int64 // calls of user code that run beside the steps; if there are any, a crash need not be the fault of Position
}

// A Position says what user code is working on: one of the constants, or a record.
type Position uint64

// The positions outside any record.
const (
	Idle Position = iota
	InSetup
	InCleanup
)

// OnValue is added to the position of a reducer's or combiner's record while the code has that
// record's value. Without it, the position names only the key.
const OnValue = 1

// batchNumbers is how many batches positions can tell apart before they wrap around. That is enough, since a position is always in
// one of the last few batches.
const batchNumbers = 1<<16 - 1

// At is the position of the start of a block of the nth batch, both counted from 0. A reducer's batch is one block.
// A record's position is that of its block plus its offset there, or for columns its row.
func At(batch, block int) Position { return Position(batch%batchNumbers+1)<<48 | Position(block)<<32 }

// Batch returns the position of the start of a record's batch.
func (p Position) Batch() Position { return p >> 48 << 48 }

// InBatch returns a record's block, and its offset there.
func (p Position) InBatch() (block, offset int) { return int(uint16(p >> 32)), int(uint32(p)) }
