package lines

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/format"
)

// A multiline reader joins each line that matches input.record_start with the lines after it that do not.
// A record belongs to the split that owns its first line.
type multiline struct {
	lines  *Reader
	file   *format.File
	starts *regexp.Regexp
	limit  int64
	next   format.Record // the first line of the next record
	err    error         // the error from reading that line
	joined []byte
	// unmatched says that no line of the file has matched yet.
	unmatched bool
}

func openMultiline(lines *Reader, f *format.File, pattern string) (format.Reader, error) {
	starts, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	m := &multiline{lines: lines, file: f, starts: starts, limit: f.Text.Limit}
	m.err = lines.Next(&m.next)
	for m.err == nil && f.Start > 0 && !starts.Match(m.next.Value) {
		m.err = lines.Next(&m.next)
	}
	if m.unmatched = m.err == nil && !starts.Match(m.next.Value); m.unmatched {
		f.Warn("record_start", 0, "the first line does not match input.record_start, so all up to a line that does is one record")
	}
	f.Text.SetLimit(textscan.NoLimit)
	return m, nil
}

func (m *multiline) Next(record *format.Record) error {
	if m.err != nil {
		return m.err
	}
	offset := m.next.Offset
	if offset >= m.limit {
		return io.EOF
	}
	m.joined = append(m.joined[:0], m.next.Value...)
	for m.err = m.lines.Next(&m.next); m.err == nil && !m.starts.Match(m.next.Value); m.err = m.lines.Next(&m.next) {
		if len(m.joined)+1+len(m.next.Value) > m.file.Text.MaxRecord {
			return m.file.Text.TooLong(offset, "that input.record_start matches the first line of each record")
		}
		m.joined = append(append(m.joined, '\n'), m.next.Value...)
	}
	if m.err != nil && !errors.Is(m.err, io.EOF) {
		return m.err
	}
	if m.unmatched && m.err != nil && bytes.Contains(bytes.TrimSpace(m.joined), []byte("\n")) {
		return textscan.Damage(-1, "no line matches input.record_start, so the whole file would be one record; its first line is %.80q", bytes.SplitN(m.joined, []byte("\n"), 2)[0])
	}
	m.unmatched = false
	record.Set(m.joined, offset, nil)
	return nil
}
