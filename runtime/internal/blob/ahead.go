package blob

import (
	"context"
	"io"
	"math/bits"
	"os"
	"slices"
	"sync"
)

const (
	// LeastAhead is the least memory that reading objects takes.
	LeastAhead = 2 << 20
	// A stream starts with a small chunk, so that its reader soon has something to do.
	firstChunk, largestChunk = 512 << 10, 8 << 20
	firstWindow              = 4 << 10
	// MostFetching is how many requests a reader may have in flight.
	MostFetching = 128
)

// A chunk is a span of an object that one request fetches.
type chunk struct {
	Span
	data   []byte
	err    error
	done   chan struct{} // nil until it is started
	cancel context.CancelFunc
}

// A chunkGroup is chunks that are read together. It is dropped once a read falls into a later group.
type chunkGroup []*chunk

// An objectFile is a File that fetches the spans announced to it before they are read. Any other read gets a window, which is a
// chunk that grows as long as reads continue where it ends.
type objectFile struct {
	Ref
	ahead   *readAhead
	fetch   fetcher
	groups  []chunkGroup
	windows []*chunk // ordered from least to most recently used
}

// A fetcher fills p from an offset of one object. Several goroutines call it at once.
type fetcher func(ctx context.Context, p []byte, offset int64) error

// A readAhead shares out the memory for chunks among the objects of all stores, in the order in which they were opened.
type readAhead struct {
	ctx context.Context

	mu          sync.Mutex // guards the fields below, and the chunks of the open objects
	open        []*objectFile
	limit, held int64
	fetching    int // how many chunks are started and not yet dropped
	spare       [][]byte
}

func (s *readAhead) openObject(ref Ref, fetch fetcher) File {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := &objectFile{Ref: ref, ahead: s, fetch: fetch}
	s.open = append(s.open, o)
	return o
}

func (o *objectFile) Size() int64 { return o.Ref.Size }

func (s *readAhead) chunkSize() int64 {
	return min(int64(1)<<(bits.Len64(uint64(s.limit/4))-1), largestChunk)
}

// Expect ignores spans that do not fit in memory together.
func (o *objectFile) Expect(spans ...Span) {
	s := o.ahead
	s.mu.Lock()
	defer s.mu.Unlock()
	var next chunkGroup
	var size int64
	for _, span := range spans {
		end := min(span.End, o.Ref.Size)
		for start := max(span.Start, 0); start < end && size <= s.limit; start += s.chunkSize() {
			c := &chunk{Span: Span{start, min(start+s.chunkSize(), end)}}
			next, size = append(next, c), size+c.End-c.Start
		}
	}
	if size > 0 && size <= s.limit/2 {
		o.groups = append(o.groups, next)
		s.fetchAhead()
	}
}

func (o *objectFile) ExpectStream(span Span) {
	s := o.ahead
	s.mu.Lock()
	defer s.mu.Unlock()
	end := min(span.End, o.Ref.Size)
	for start, size := max(span.Start, 0), min(firstChunk, s.chunkSize()); start < end; size = s.chunkSize() {
		// A store is fastest for ranges that lie within one part of the upload, and parts' sizes are mostly powers of two.
		stop := min(start+size, (start/s.chunkSize()+1)*s.chunkSize(), end)
		o.groups, start = append(o.groups, chunkGroup{{Span: Span{start, stop}}}), stop
	}
	s.fetchAhead()
}

// fetchAhead starts the next chunks, as far as there is room. A quarter of the memory is left for windows.
func (s *readAhead) fetchAhead() {
	for _, o := range s.open {
		for _, next := range o.groups {
			for _, c := range next {
				if c.done == nil && (s.fetching >= MostFetching || s.held+c.End-c.Start > s.limit-s.limit/4) {
					return
				}
				o.start(c)
			}
		}
	}
}

func (o *objectFile) start(c *chunk) {
	if c.done != nil {
		return
	}
	s, size := o.ahead, c.End-c.Start
	if last := len(s.spare) - 1; last >= 0 && size == s.chunkSize() {
		c.data, s.spare = s.spare[last], s.spare[:last]
	} else {
		c.data = make([]byte, size)
	}
	ctx, cancel := context.WithCancel(s.ctx)
	c.done, c.cancel, s.held, s.fetching = make(chan struct{}), cancel, s.held+size, s.fetching+1
	go func() {
		defer close(c.done)
		c.err = o.fetch(ctx, c.data, c.Start)
	}()
}

func (s *readAhead) drop(chunks ...*chunk) {
	const mostSpare = 2
	for _, c := range chunks {
		if c.done == nil {
			continue
		}
		c.cancel()
		s.held, s.fetching = s.held-int64(len(c.data)), s.fetching-1
		select {
		case <-c.done:
			if int64(len(c.data)) == s.chunkSize() && len(s.spare) < mostSpare {
				s.spare = append(s.spare, c.data)
			}
		default: // its request may still write to the buffer, so that is not reused
		}
	}
}

func (o *objectFile) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		if offset < 0 || offset >= o.Ref.Size {
			return n, io.EOF
		}
		wanted := min(int64(len(p)-n), o.Ref.Size-offset)
		c := o.chunkAt(offset, wanted)
		if c == nil {
			if err := o.fetch(o.ahead.ctx, p[n:][:wanted], offset); err != nil {
				return n, err
			}
			n, offset = n+int(wanted), offset+wanted
			continue
		}
		<-c.done
		if c.err != nil {
			return n, c.err
		}
		copied := copy(p[n:], c.data[offset-c.Start:])
		n, offset = n+copied, offset+int64(copied)
	}
	return n, nil
}

// chunkAt returns a started chunk that holds an offset, for a read of the wanted length. It returns nil for a read that is large
// enough to be a request by itself.
func (o *objectFile) chunkAt(offset, wanted int64) *chunk {
	s := o.ahead
	s.mu.Lock()
	defer s.mu.Unlock()
	holds := func(c *chunk) bool { return c.Start <= offset && offset < c.End }
	for i, current := range o.groups {
		if at := slices.IndexFunc(current, holds); at >= 0 {
			if i > 0 || current[at].done == nil {
				s.drop(slices.Concat(o.groups[:i]...)...)
				clear(o.groups[:i])
				o.groups = o.groups[i:]
				o.start(current[at])
				s.fetchAhead()
			}
			return current[at]
		}
	}
	if at := slices.IndexFunc(o.windows, holds); at >= 0 {
		c := o.windows[at]
		o.windows = append(slices.Delete(o.windows, at, at+1), c)
		return c
	}
	if wanted > s.chunkSize() {
		return nil
	}
	return o.newWindow(offset, wanted)
}

func (o *objectFile) newWindow(offset, wanted int64) *chunk {
	s, size := o.ahead, max(wanted, firstWindow)
	if at := slices.IndexFunc(o.windows, func(c *chunk) bool { return c.End == offset }); at >= 0 {
		size = max(size, 4*int64(len(o.windows[at].data)))
		s.drop(o.windows[at])
		o.windows = slices.Delete(o.windows, at, at+1)
	}
	// Each column of a table may have a window, and all must fit.
	size = min(size, s.chunkSize(), max(s.limit/int64(4*(len(o.windows)+1)), wanted))
	for len(o.windows) > 0 && (s.held+size > s.limit || len(o.windows) >= MostFetching) {
		s.drop(o.windows[0])
		o.windows = slices.Delete(o.windows, 0, 1)
	}
	c := &chunk{Span: Span{offset, min(offset+size, o.Ref.Size)}}
	o.windows = append(o.windows, c)
	o.start(c)
	return c
}

func (o *objectFile) OnDisk() (*os.File, error) { return copyToDisk(o) }

func (o *objectFile) Release() {
	s := o.ahead
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop(append(slices.Concat(o.groups...), o.windows...)...)
	if at := slices.Index(s.open, o); at >= 0 {
		s.open = slices.Delete(s.open, at, at+1)
	}
	o.groups, o.windows = nil, nil
	s.fetchAhead()
}
