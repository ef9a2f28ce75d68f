package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/child"
)

// errCreatesFiles has a task run again with no cuts. The graph does not show whether a step creates a file, and each
// section would create it anew under the task's name.
var errCreatesFiles = errors.New("a step creates files, so its task cannot be cut into sections")

// A lane is the mapper of one section. Lanes run side by side, but end in their order, and each takes over the
// failure of the one before. The earliest failure in the input therefore has the blame, whichever came first in time.
type lane struct {
	number   int
	filesDir string
	process  child.Process
	input    *backlog
	output   *heldOutput
	// stopAll is called only for a failure that has the blame, when no earlier lane runs.
	stopAll context.CancelFunc
	isFed   bool // end has been called

	turn    chan struct{} // closed once the earlier lanes have ended and the output is released, with turnErr
	turnErr error
	ended   chan struct{} // closed when the next two are final
	summary wire.Done
	err     error
}

// startLane starts the mapper of the next section.
func (in *sectionIntake) startLane() (*lane, error) {
	a, name := in.attempt, fmt.Sprint("section-", in.sections)
	c, err := in.starter.config(in.read)
	if err != nil {
		return nil, err
	}
	if in.sections > 0 {
		c.Work.Task += in.sections << 32 // which gives flow.Shuffle a stream that no other section or task has
		c.FilesDir = filepath.Join(a.temp.Dir, name+".created")
	}
	if in.sections > 0 && c.Profile != "" {
		c.Profile = strings.TrimSuffix(c.Profile, "pprof") + name + ".pprof"
	}
	l := &lane{
		number: in.sections, filesDir: c.FilesDir, stopAll: in.cancel, turn: make(chan struct{}), ended: make(chan struct{}),
		output: &heldOutput{sink: in.sink, named: c.Named, skip: c.Skip, queue: newFileQueue[emission](a, name+".output")},
	}
	c.Named = l.output.takeNamed
	if c.Skip != nil {
		c.Skip = l.output.takeSkipped
	}
	l.process, err = child.Start(in.ctx, c, l.output.takeBatch)
	if err != nil {
		return nil, err
	}
	l.input = &backlog{attempt: a, name: name + ".input", process: l.process, mayPark: in.mayPark, buffer: in.inputBuffer, started: time.Now()}
	if len(in.lanes) == 0 {
		l.takeTurn(nil, in.outputBuffer)
	} else {
		go l.takeTurn(in.current(), in.outputBuffer)
	}
	return l, nil
}

// takeTurn waits for the lane before, if there is one, and then releases the output.
func (l *lane) takeTurn(before *lane, buffer func() []byte) {
	defer close(l.turn)
	if before != nil {
		<-before.ended
		l.turnErr = before.err
	}
	if l.turnErr == nil {
		l.turnErr = l.output.release(buffer)
	}
	if l.turnErr != nil {
		l.stopAll()
	}
}

// end has the mapper finish its input, and does not wait for that. Only a task's sole section may create files.
func (l *lane) end(ctx context.Context, mayCreate bool) {
	l.isFed = true
	go func() {
		defer close(l.ended)
		err := cmp.Or(l.input.drain(), ctx.Err())
		if err == nil {
			l.summary, err = l.process.Finish()
		}
		l.process.Close()
		if err == nil && !mayCreate && l.hasCreated() {
			err = errCreatesFiles
		}
		<-l.turn
		l.output.queue.remove()
		l.err = cmp.Or(l.turnErr, err)
		if l.err != nil {
			l.stopAll()
		}
	}()
}

func (l *lane) hasCreated() bool {
	_, err := os.Lstat(l.filesDir)
	return err == nil
}
