package task

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"sync"
)

const (
	mostLogEnd  = 256 << 10 // enough for the stacks of a plugin that crashed
	logNoteRoom = 128
)

// A cappedLog keeps the start and the end of what is written to it. The end waits in memory until
// the attempt is over, so the file only ever grows, and can be followed.
type cappedLog struct {
	mu        sync.Mutex
	file      io.Writer
	startLeft int64
	midLine   bool // the file ends inside a line
	endSize   int
	end       []byte
	held      int64 // how many bytes were written after the start was full
}

// newCappedLog limits a log to so many bytes, unless that is 0.
func newCappedLog(file io.Writer, limit int64) *cappedLog {
	if limit == 0 {
		limit = math.MaxInt64
	}
	end := min(limit/2, mostLogEnd)
	return &cappedLog{file: file, startLeft: limit - end, endSize: int(end)}
}

func (l *cappedLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := int(min(int64(len(p)), l.startLeft))
	if n > 0 {
		l.startLeft, l.midLine = l.startLeft-int64(n), p[n-1] != '\n'
		if written, err := l.file.Write(p[:n]); err != nil {
			return written, err
		}
	}
	l.held += int64(len(p) - n)
	if len(l.end) > 2*l.endSize {
		l.end = append(l.end[:0], lastBytes(l.end, l.endSize)...)
	}
	l.end = append(l.end, lastBytes(p[n:], l.endSize)...)
	return len(p), nil
}

func lastBytes(b []byte, n int) []byte { return b[len(b)-min(len(b), max(n, 0)):] }

// finish writes the end of the log. It ignores errors, since a log that cannot be written must not fail its attempt.
func (l *cappedLog) finish() {
	l.mu.Lock()
	defer l.mu.Unlock()
	end := l.end
	if l.held > int64(l.endSize) {
		end = lastBytes(end, l.endSize-logNoteRoom)
		if _, lines, _ := bytes.Cut(end, []byte("\n")); len(lines) > len(end)/2 {
			end = lines
		}
		note := fmt.Sprintf("mrt: %d bytes are left out here; raise runtime.log_size to keep them\n", l.held-int64(len(end)))
		if l.midLine {
			note = "\n" + note
		}
		_, _ = io.WriteString(l.file, note)
	}
	if len(end) > 0 {
		_, _ = l.file.Write(end)
	}
}
