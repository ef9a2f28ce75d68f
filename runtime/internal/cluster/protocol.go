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
	workerVersion     = 6
	heartbeatInterval = 250 * time.Millisecond
	// orphanLimit is how long a worker process lives without an order. A scheduler may keep its input open when the driver has gone.
	orphanLimit = 30 * time.Second
	// linePrefix sets messages apart from what a site's prologs print.
	linePrefix = "mrt>"
)

// An order goes to a node. One of its groups of fields is set, or none to show that the driver lives.
type order struct {
	Setup  *setup
	Access *blob.Access // for a node that is apart: before any attempt, and when the credentials have been renewed

	Slot        int
	Description *desc.Description // whose Phase is nil
	PhaseNumber int
	Phase       *desc.Phase // sent with the first description that needs it, since a reduce phase lists every map output

	Cancel bool // the attempt in Slot

	Granted uint64 // the number of a permit
}

type setup struct {
	Paths      []string // that the node must see
	ScratchDir string   // empty for its temporary directory
	ScratchKey string   // the spec key that sets ScratchDir, for messages
	Apart      *Apart
}

// A report comes from a node. It sends at least one in each heartbeatInterval.
type report struct {
	Hello    *hello
	Progress []progress
	Ended    *ending
	Permit   *permitRequest
}

type hello struct {
	Version int
	Machine plan.Machine
	Problem string
}

type progress struct {
	Slot          int
	Done, Scratch int64
	Log           []byte // what is new of it, from a node that is apart
}

type ending struct {
	Slot    int
	Failure *desc.Failure
	Result  *desc.Result // from a node that is apart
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
	const perLine = 720 // such a command may break a line of more than 1,024 bytes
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
