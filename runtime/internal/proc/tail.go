package proc

import (
	"io"
	"regexp"
	"strings"

	"github.com/mrt/mrt/internal/wire"
)

// tailSize is enough for the stacks of all goroutines of a plugin that crashed.
const tailSize = 128 << 10

// A Tail passes a process's output to a log, and remembers its end.
type Tail struct {
	Log  io.Writer
	kept []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	if t.Log != nil {
		_, _ = t.Log.Write(p) // a log that cannot be written must not block the process
	}
	if len(t.kept) > 2*tailSize {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-tailSize:]...)
	}
	t.kept = append(t.kept, p...)
	return len(p), nil
}

func (t *Tail) String() string { return string(t.kept) }

var crashHeading = regexp.MustCompile(`(?m)^(panic: |fatal error: |SIG[A-Z]+: |unexpected fault address )`)

// HasGoCrash reports whether the Go runtime has reported a crash.
func (t *Tail) HasGoCrash() bool { return crashHeading.Match(t.kept) }

// Explain returns the part of the output that best says why the process ended: the Go runtime's
// report with the stack of user code, or else the last lines.
func (t *Tail) Explain() string {
	text := strings.TrimSpace(t.String())
	headings := crashHeading.FindAllStringIndex(text, -1)
	if headings == nil {
		const lines, bytes = 15, 2000
		all := strings.Split(text[max(0, len(text)-bytes):], "\n")
		return strings.Join(all[max(0, len(all)-lines):], "\n")
	}
	paragraphs := strings.Split(text[headings[len(headings)-1][0]:], "\n\n")
	heading, _, _ := strings.Cut(paragraphs[0], "\nPC=")
	var stack string
	for _, p := range paragraphs[1:] {
		if !strings.HasPrefix(p, "goroutine ") {
			continue
		}
		// The goroutine that crashed comes first, but SIGQUIT may land on any.
		if stack == "" || strings.HasPrefix(heading, "SIGQUIT") && strings.Contains(p, wire.SessionFrame) {
			stack = p
		}
	}
	if strings.HasPrefix(heading, "SIGQUIT") {
		return wire.UserFrames(stack)
	}
	return heading[:min(len(heading), 2000)] + "\n" + wire.UserFrames(stack)
}
