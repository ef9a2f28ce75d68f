package textscan

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
)

// A Fault is why a file cannot be read any further.
type Fault struct {
	Offset  int64  // -1 if the fault has no place
	Problem string // what is wrong, then the remedy
	Damaged bool   // the file is at fault, and not a setting that all files share
}

func (f *Fault) Error() string {
	if f.Offset < 0 {
		return f.Problem
	}
	return fmt.Sprintf("offset %d: %s", f.Offset, f.Problem)
}

// WithLine adds the line number to the fault, given the file's text from its start. If that cannot be read, it returns the fault as it is.
func (f *Fault) WithLine(text io.Reader) error {
	buffered := bufio.NewReaderSize(text, StartingSize)
	top, _ := buffered.Peek(StartingSize) // CopyN meets the error again if it matters
	counter := LineCounter{BareCR: EndsInBareCR(top)}
	if _, err := io.CopyN(&counter, buffered, f.Offset); err != nil || f.Offset < 0 {
		return f
	}
	return fmt.Errorf("line %d, %w", counter.Ends+1, f)
}

// Misfit returns the fault of a file that the settings do not fit.
func Misfit(offset int64, format string, args ...any) error {
	return &Fault{Offset: offset, Problem: fmt.Sprintf(format, args...)}
}

// Damage returns the fault of a file that is not sound.
func Damage(offset int64, format string, args ...any) error {
	return &Fault{Offset: offset, Problem: fmt.Sprintf(format, args...), Damaged: true}
}

// TooLong returns the fault of a record that is longer than MaxRecord. It also names a setting that may be the real cause.
func (w *Window) TooLong(offset int64, setting string) error {
	if StartsWithHole(w.Rest()) {
		return Misfit(offset, "the record is longer than runtime.max_record (%d bytes), and %s", w.MaxRecord, HoleAdvice)
	}
	return Misfit(offset, "the record is longer than runtime.max_record (%d bytes); raise that, or check %s", w.MaxRecord, setting)
}

// HoleAdvice explains a record that [StartsWithHole]. It completes a sentence that starts with "the record".
const HoleAdvice = `starts with zero bytes, as in a log that was truncated while its writer had it open; remove them from that file, as tr -d '\000' does`

// StartsWithHole reports whether a record starts with more zeros than a character of any encoding has.
func StartsWithHole(record []byte) bool { return bytes.HasPrefix(record, make([]byte, 4)) }
