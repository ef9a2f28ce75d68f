package parquet

import "sync"

// A pageMemory is what all the columns of a reader have for their pages.
type pageMemory struct {
	limit, used int64
	packed      []byte // a page as it is stored, which is unpacked at once
}

func (m *pageMemory) charge(bytes int) {
	m.used += int64(bytes)
	if m.used > m.limit {
		panic(tooLarge("one page of each column that is read", m.used, m.limit))
	}
}

// resize returns a padded buffer of a length, in place of one that is no longer needed.
func (m *pageMemory) resize(buffer []byte, length int) []byte {
	if length+padding <= cap(buffer) {
		return buffer[:length]
	}
	// Pages differ a little in size, and each should not need a new buffer.
	capacity := length + length/16 + padding
	pool := spareOfSize(capacity)
	if pool != nil {
		capacity = (capacity + spareStep - 1) / spareStep * spareStep
	}
	m.charge(capacity - cap(buffer))
	if pool != nil {
		if spare, ok := pool.Get().(*[]byte); ok {
			return (*spare)[:length]
		}
	}
	return make([]byte, length, capacity)
}

// spareBuffers passes buffers of the usual sizes on from one split to the next, which spares most collections.
var spareBuffers [32]sync.Pool

const spareStep = 64 << 10

// spareOfSize returns nil for a size that is not kept.
func spareOfSize(capacity int) *sync.Pool {
	if steps := (capacity + spareStep - 1) / spareStep; capacity > spareStep && steps < len(spareBuffers) {
		return &spareBuffers[steps]
	}
	return nil
}

// release takes a buffer of resize's, to which nothing refers any more.
func release(buffer []byte) {
	if pool := spareOfSize(cap(buffer)); pool != nil {
		pool.Put(&buffer)
	}
}
