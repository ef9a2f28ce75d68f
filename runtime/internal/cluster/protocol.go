package cluster

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/gob"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/plan"
)

// The driver and a node's worker process talk over the standard streams of the launcher's command.
const (
	// workerVersion rises when an older peer would misread these messages or a desc.Description.
	workerVersion     = 7
	heartbeatInterval = 250 * time.Millisecond
	// orphanLimit is how long a worker process lives without an order. It is needed because a scheduler may keep the
	// process's input open after the driver has gone.
	orphanLimit = 30 * time.Second
	// linePrefix distinguishes messages from what a site's prolog scripts print.
	linePrefix = "mrt>"
)

// A workerOrder is a message from the driver to a node. One of its groups of fields is set. With none set, it is a
// heartbeat.
type workerOrder struct {
	Setup  *setup
	Access *blob.Access // sent to a shared-nothing node before any attempt, and when the credentials have been renewed

	Slot        int
	Description *desc.Description // its Phase is nil, and PhaseNumber says which phase it has
	PhaseNumber int
	Phase       *desc.Phase // sent only with the first description that needs it, since a reduce phase lists every map output

	Cancel bool // cancels the attempt in Slot

	Granted uint64 // the number of a permit
}

type setup struct {
	Paths         []string // the paths that the node must be able to see
	TempDir       string   // the directory for spills; empty for the node's temporary directory
	TempDirKey    string   // the spec key that sets TempDir, for messages
	SharedNothing *SharedNothing
}

// A workerReport is a message from a node to the driver. A node sends at least one in each heartbeatInterval.
type workerReport struct {
	Hello    *hello
	Progress []slotProgress
	Ended    *attemptEnd
	Permit   *permitRequest
}

type hello struct {
	Version int
	Machine plan.Machine
	Problem string
}

type slotProgress struct {
	Slot            int
	Done, TempBytes int64
	Log             []byte // the new part of the attempt's log; only a shared-nothing node sends it
}

type attemptEnd struct {
	Slot    int
	Failure *desc.Failure
	Result  *desc.Result // only a shared-nothing node sends it
}

// A sender writes a gob stream as lines of base64, because a launcher's command may pass on output a line at a time.
type sender[M any] struct {
	mu      sync.Mutex
	encoder *gob.Encoder
}

func newSender[M any](w io.Writer) *sender[M] {
	return &sender[M]{encoder: gob.NewEncoder(lineWriter{w})}
}

func (s *sender[M]) send(message M) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.encoder.Encode(message)
}

type lineWriter struct{ io.Writer }

func (w lineWriter) Write(p []byte) (int, error) {
	const perLine = 720 // a launcher's command may break a line of more than 1,024 bytes
	var lines []byte
	for chunk := range slices.Chunk(p, perLine) {
		lines = append(base64.StdEncoding.AppendEncode(append(lines, linePrefix...), chunk), '\n')
	}
	_, err := w.Writer.Write(lines)
	return len(p), err
}

type lineReader struct {
	lines *bufio.Reader
	rest  []byte
}

func (r *lineReader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		line, err := r.lines.ReadBytes('\n')
		if err != nil {
			return 0, err
		}
		if _, text, ours := bytes.Cut(line, []byte(linePrefix)); ours {
			if r.rest, err = base64.StdEncoding.AppendDecode(nil, bytes.TrimSpace(text)); err != nil {
				return 0, err
			}
		}
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

// receive calls handle with each message, and returns why there are no more.
func receive[M any](r io.Reader, handle func(M)) error {
	decoder := gob.NewDecoder(&lineReader{lines: bufio.NewReader(r)})
	for {
		var message M
		if err := decoder.Decode(&message); err != nil {
			return err
		}
		handle(message)
	}
}
