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

// errCreatesFiles makes the Runner run a task again without sections. A file that a step creates is named after the task, so each
// section would create it anew, and the graph does not show beforehand which steps create files.
var errCreatesFiles = errors.New("a step creates files, so its task cannot be cut into sections")

// A lane is the running mapper of one section. Lanes run side by side, but end in the order of their sections, and each takes over the
// failure of the one before. The earliest failure in the input is therefore reported, whichever happened first.
type lane struct {
	number   int
	filesDir string
	process  child.Process
	input    *backlog
	output   *heldOutput
	// stopAll cancels all lanes. It is called only once no earlier lane runs, so that it cannot hide an earlier failure.
	stopAll context.CancelFunc
	isFed   bool // end has been called

	turn    chan struct{} // closed once the earlier lanes have ended, the output is released, and turnErr is set
	turnErr error
	ended   chan struct{} // closed when summary and err are final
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
		// Each section of each task needs a number of its own, because that seeds the random stream of flow.Shuffle.
		c.Work.Task += in.sections << 32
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

// end lets the mapper finish its input, and does not wait for that. Unless mayCreate is set, the lane
// fails with errCreatesFiles if the mapper has created a file.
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
