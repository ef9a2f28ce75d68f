package wire

import (
	"os"
	"syscall"
	"unsafe"
)

// Slots is the number of slots in each direction: one is filled while the other is read.
const Slots = 2

const pulseSize = 4096

// A Mapping is the memory that host and plugin share: a page that begins with the [Pulse],
// the input slots, then the output slots, which are twice as large.
type Mapping struct {
	memory   []byte
	slotSize int
}

// MappingSize returns the size of the mapping with input slots of slotSize bytes.
func MappingSize(slotSize int) int { return pulseSize + 3*Slots*slotSize }

// MapFile maps a file of [MappingSize] bytes.
func MapFile(f *os.File, slotSize int) (*Mapping, error) {
	memory, err := syscall.Mmap(int(f.Fd()), 0, MappingSize(slotSize), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	return &Mapping{memory, slotSize}, nil
}

// Close unmaps the memory.
func (m *Mapping) Close() error { return syscall.Munmap(m.memory) }

// Expect is told the length of the first piece of input. A long one means that all slots will be
// used, and mapping their pages at once is cheaper than a fault for each.
func (m *Mapping) Expect(length int) {
	if length > m.slotSize/2 {
		populate(m.memory)
	}
}

// Memory returns the whole mapping.
func (m *Mapping) Memory() []byte { return m.memory }

// Input returns the slot of the nth piece of input, counted from 0.
func (m *Mapping) Input(n int) []byte {
	return m.memory[pulseSize+n%Slots*m.slotSize:][:m.slotSize:m.slotSize]
}

// Output returns the slot of the nth piece of output.
func (m *Mapping) Output(n int) []byte {
	size := 2 * m.slotSize
	return m.memory[pulseSize+Slots*m.slotSize+n%Slots*size:][:size:size]
}

// Pulse returns the plugin's signs of life.
func (m *Mapping) Pulse() *Pulse { return (*Pulse)(unsafe.Pointer(&m.memory[0])) }

// A Pulse is written by the plugin. The host takes any change as progress, and finds the
// record to blame here when the plugin dies or hangs.
type Pulse struct {
	Position uint64 // a [Position]
	Emitted  uint64 // bytes in the current output slot
	Reports  uint64 // calls of Task.Progress
	Step     uint64 // of a pipeline, from 1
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

// At is the position of the record at an offset of the nth batch, counted from 0.
func At(batch, offset int) Position { return Position(batch+1)<<32 | Position(offset) }

// Record undoes [At]. The batch is -1 outside any record.
func (p Position) Record() (batch, offset int) { return int(p>>32) - 1, int(uint32(p)) }
