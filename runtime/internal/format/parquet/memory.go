package parquet

import "sync"

// A pageMemory is the memory budget that all the columns of a reader share for their pages.
type pageMemory struct {
	limit, used int64
	packed      []byte // holds a stored page just until it is unpacked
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
	// Pages differ a little in size, so some spare capacity saves allocating a new buffer for each.
	capacity := length + length/16 + padding
	pool := poolOfSize(capacity)
	if pool != nil {
		capacity = (capacity + poolUnit - 1) / poolUnit * poolUnit
	}
	m.charge(capacity - cap(buffer))
	if pool != nil {
		if spare, ok := pool.Get().(*[]byte); ok {
			return (*spare)[:length]
		}
	}
	return make([]byte, length, capacity)
}

// bufferPools passes buffers of the usual sizes on from one split to the next, which avoids most garbage collections.
var bufferPools [32]sync.Pool

const poolUnit = 64 << 10

// poolOfSize returns nil for a size that is not pooled.
func poolOfSize(capacity int) *sync.Pool {
	if units := (capacity + poolUnit - 1) / poolUnit; capacity > poolUnit && units < len(bufferPools) {
		return &bufferPools[units]
	}
	return nil
}

// release returns a buffer from resize to its pool. Nothing may refer to the buffer any more.
func release(buffer []byte) {
	if pool := poolOfSize(cap(buffer)); pool != nil {
		pool.Put(&buffer)
	}
}
