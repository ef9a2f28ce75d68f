package child

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"math/bits"
	"strconv"
	"sync/atomic"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// A lineFormat writes batches as a command's input.
type lineFormat struct {
	*desc.Command
	role  wire.Role
	keyed bool
	text  []byte
	// given is a Bloom filter with one hash, of the keys that a combiner has been given. It catches nearly every key that
	// the combiner changes, and takes the same memory for any number of keys.
	given []atomic.Uint32
	seed  maphash.Seed
}

const givenWords = 256 << 10

// lines returns a batch as the command's input, without the records that are skipped.
func (r *commandProcess) lines(b Batch) ([]byte, error) {
	f := &r.format
	text, terminator := f.text[:0], cmp.Or(f.InputTerminator, "\n")
	var group []byte
	for at := 0; at < len(b.Records); {
		s := wire.Cut(b.Records, at)
		if !s.Valid() {
			return nil, wire.ErrMalformed
		}
		key, order, value := s.Fields(b.Records)
		start := len(text)
		switch {
		case f.role != wire.Map:
			if len(key) > 0 {
				group = key[1:]
				f.rememberKey(group)
			}
			key = group
			if f.role == wire.Combine && len(order) > 0 {
				return nil, r.refusal("cannot combine values emitted with an order, which a command never sees: use a plugin, or no combiner")
			}
		case f.InputKey == spec.OffsetKey:
			text = append(strconv.AppendInt(text, wire.Offset(order), 10), f.InputSeparator...)
		}
		if f.role != wire.Map || f.keyed && f.InputKey != spec.NoKey {
			text = append(append(text, key...), f.InputSeparator...)
		} else {
			key = nil
		}
		text = append(append(text, value...), terminator...)
		if f.wouldCut(key, value, text[start:]) {
			if err := r.refuse(b, at, key); err != nil {
				return nil, err
			}
			text = text[:start]
		}
		at = s.End
	}
	f.text = text
	return text, nil
}

// wouldCut reports whether a command would read several records in line, which is one record with its terminator.
func (f *lineFormat) wouldCut(key, value, line []byte) bool {
	if f.InputTerminator != "" {
		return bytes.Index(line, []byte(f.InputTerminator)) < len(line)-len(f.InputTerminator)
	}
	// A CR at the very end only makes the line end in CRLF.
	return !f.KeepLineBreaks && (hasLineBreak(key) || hasLineBreak(bytes.TrimSuffix(value, []byte("\r"))))
}

func hasLineBreak(text []byte) bool {
	return bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(text, '\r') >= 0
}

// refuse fails on the record at an offset of a batch. It returns nil if the record is skipped instead.
func (r *commandProcess) refuse(b Batch, at int, key []byte) error {
	c := r.config
	why := fmt.Sprintf(`whose line break would make two records of it: set %s.input_terminator = "NUL" and have the command read records that end in NUL, `+
		"or set %[1]s.keep_line_breaks = true if it expects records of several lines", c.Role)
	if c.Command.InputTerminator != "" {
		why = fmt.Sprintf("in which %s.input_terminator, %q, would make two records of it: choose a terminator that no record holds", c.Role, c.Command.InputTerminator)
	}
	if c.Role != wire.Map {
		return r.refusal("cannot be given the record with key %.80q, %s", key, why)
	}
	f := r.refusal("cannot be given the record, %s", why)
	f.Record = commandRecordAt(b, at)
	if c.Skip != nil {
		return c.Skip(f)
	}
	return f
}

func (f *lineFormat) bit(key []byte) (word *atomic.Uint32, mask uint32) {
	h := maphash.Bytes(f.seed, key)
	return &f.given[h>>5%givenWords], 1 << (h % 32)
}

func (f *lineFormat) rememberKey(key []byte) {
	if f.given != nil {
		word, mask := f.bit(key)
		word.Or(mask)
	}
}

func (f *lineFormat) changedKey(key []byte) bool {
	if f.given == nil {
		return false
	}
	word, mask := f.bit(key)
	return word.Load()&mask == 0
}

func (f *lineFormat) forgetKeys() { clear(f.given) }

// cut splits an output line at its KeyFields-th separator. With fewer, the whole line is the key.
func (f *lineFormat) cut(line, separator []byte) (key, value []byte) {
	at := 0
	for range f.KeyFields {
		i := bytes.Index(line[at:], separator)
		if i < 0 {
			return line, nil
		}
		at += i + len(separator)
	}
	return line[:at-len(separator)], line[at:]
}

// anyLineEnd splits at LF, CRLF or a lone CR, without searching a long line's start again after each read.
func anyLineEnd() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		end := searched
		// Search eight bytes at a time, since most lines are too short for IndexByte to pay.
		for ; end+8 <= len(data); end += 8 {
			const ones = 0x0101010101010101
			word := binary.LittleEndian.Uint64(data[end:])
			lf, cr := word^'\n'*ones, word^'\r'*ones
			if found := ((lf-ones)&^lf | (cr-ones)&^cr) & (0x80 * ones); found != 0 {
				end += bits.TrailingZeros64(found) / 8
				if data[end] == '\n' {
					searched = 0
					return end + 1, data[:end], nil
				}
				break
			}
		}
		for end < len(data) && data[end] != '\n' && data[end] != '\r' {
			end++
		}
		if !atEOF && (end == len(data) || end == len(data)-1 && data[end] == '\r') || len(data) == 0 {
			searched = end
			return 0, nil, nil
		}
		searched = 0
		if bytes.HasPrefix(data[end:], []byte("\r\n")) {
			return end + 2, data[:end], nil
		}
		return min(end+1, len(data)), data[:end], nil
	}
}

// A countingReader counts the bytes read, so that the watchdog sees a command's output as progress.
type countingReader struct {
	io.Reader
	bytes *atomic.Uint64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes.Add(uint64(n))
	return n, err
}

func (r *commandProcess) readOutput(e *execution) error {
	c := r.config
	out := batches.Builder{Sink: func(batch []byte) error {
		e.delivering.Store(true)
		defer e.delivering.Store(false)
		return r.sink(batch)
	}}
	lines := bufio.NewScanner(countingReader{e.stdout, &e.read})
	lines.Buffer(make([]byte, min(64<<10, c.MaxRecord+2)), c.MaxRecord+2)
	lines.Split(anyLineEnd())
	separator := []byte(c.Command.Separator)
	for lines.Scan() {
		key, value := r.format.cut(lines.Bytes(), separator)
		if r.format.changedKey(key) {
			return r.refusal("changed a key to %.80q: a combiner must print the keys that it was given", key)
		}
		if err := out.Append(key, nil, value); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return r.refusal("printed a line longer than runtime.max_record, which is %d: raise that, or print shorter lines", c.MaxRecord)
	}
	return cmp.Or(lines.Err(), out.Flush())
}
