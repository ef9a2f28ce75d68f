package child

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/spill"
)

// A lineFormat writes batches as a command's input.
type lineFormat struct {
	*Command
	role  wire.Role
	keyed bool
	text  []byte
	// given has a bit set for the hash of each key that a combiner has had. A changed key
	// seldom hits one, and the memory is the same for any number of keys.
	given []atomic.Uint32
	seed  maphash.Seed
}

const givenWords = 256 << 10

func (f *lineFormat) lines(batch []byte) ([]byte, error) {
	text := f.text[:0]
	var group []byte
	err := wire.Each(batch, func(key, order, value []byte) error {
		if f.role != wire.Map {
			if len(key) > 0 {
				group = key[1:]
				f.rememberKey(group)
			}
			if key = group; f.role == wire.Combine && len(order) > 0 {
				return errors.New("cannot combine values emitted with an order, which a command never sees: use a plugin, or no combiner")
			}
		}
		if f.role != wire.Map || f.keyed {
			if bytes.IndexByte(key, '\n') >= 0 || bytes.IndexByte(value, '\n') >= 0 {
				return fmt.Errorf("cannot be given the record with key %.80q, whose line break would make two records of it: escape the line break in the mapper, or use a plugin", key)
			}
			text = append(append(text, key...), f.InputSeparator...)
		}
		text = append(append(text, value...), '\n')
		return nil
	})
	f.text = text
	return text, err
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
func (c *Command) cut(line, separator []byte) (key, value []byte) {
	at := 0
	for range c.KeyFields {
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
		for end < len(data) && data[end] != '\n' && data[end] != '\r' {
			end++
		}
		if !atEOF && (end == len(data) || end == len(data)-1 && data[end] == '\r') || len(data) == 0 {
			searched = end
			return 0, nil, nil
		}
		if searched = 0; bytes.HasPrefix(data[end:], []byte("\r\n")) {
			return end + 2, data[:end], nil
		}
		return min(end+1, len(data)), data[:end], nil
	}
}

// A countingReader makes each read a sign of progress.
type countingReader struct {
	io.Reader
	bytes *atomic.Uint64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes.Add(uint64(n))
	return n, err
}

func (r *commandRun) readOutput(e *execution) error {
	c := r.config
	out := spill.Batcher{Sink: func(batch []byte) error {
		e.delivering.Store(true)
		defer e.delivering.Store(false)
		return r.sink(batch)
	}}
	lines := bufio.NewScanner(countingReader{e.stdout, &e.read})
	lines.Buffer(make([]byte, min(64<<10, c.MaxRecord+2)), c.MaxRecord+2)
	lines.Split(anyLineEnd())
	for separator := []byte(c.Command.Separator); lines.Scan(); {
		key, value := c.Command.cut(lines.Bytes(), separator)
		if r.format.changedKey(key) {
			return r.failure(nil, "changed a key to %.80q: a combiner must print the keys that it was given", key)
		}
		if err := out.Append(key, nil, value); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return r.failure(nil, "printed a line longer than runtime.max_record, which is %d: raise that, or print shorter lines", c.MaxRecord)
	}
	return cmp.Or(lines.Err(), out.Flush())
}

// readReports reads stderr, and takes counters from its reporter: lines.
func (r *commandRun) readReports(e *execution) (failed error) {
	stderr := bufio.NewReaderSize(countingReader{e.stderr, &e.reported}, 16<<10)
	for midLine := false; ; {
		line, err := stderr.ReadSlice('\n')
		report, isReport := bytes.CutPrefix(line, []byte("reporter:"))
		name, amount, isCounter := parseCounter(report)
		switch isReport = isReport && !midLine; {
		case isReport && isCounter:
			if _, known := r.counters[name]; !known && failed == nil {
				failed = wire.CheckCounter(name, len(r.counters))
			}
			if failed == nil {
				r.counters[name] += amount
			}
		case isReport && !bytes.HasPrefix(report, []byte("status:")):
			_, _ = e.tail.Write(append([]byte("mrt: not reporter:counter:GROUP,NAME,AMOUNT, so ignored: "), line...))
		default:
			_, _ = e.tail.Write(line)
		}
		if midLine = errors.Is(err, bufio.ErrBufferFull); err != nil && !midLine {
			return failed
		}
	}
}

// parseCounter reads "counter:GROUP,NAME,AMOUNT" as the counter GROUP.NAME.
func parseCounter(report []byte) (name string, amount int64, ok bool) {
	report, ok = bytes.CutPrefix(report, []byte("counter:"))
	if !ok {
		return "", 0, false
	}
	parts := strings.Split(strings.TrimSpace(string(report)), ",")
	if len(parts) != 3 {
		return "", 0, false
	}
	amount, err := strconv.ParseInt(parts[2], 10, 64)
	return parts[0] + "." + parts[1], amount, err == nil
}
