// Package progress shows a running job: as bars on a terminal, and elsewhere as a line now and then.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/mrt/mrt/runtime/job"
)

const (
	barInterval  = 150 * time.Millisecond
	lineInterval = 5 * time.Second
)

// A Display shows progress and notices on one stream.
type Display struct {
	file *os.File
	mu   sync.Mutex
	out  io.Writer // prints above the bars, if there are any
}

// New returns a display on a file.
func New(f *os.File) *Display { return &Display{file: f, out: f} }

// Say prints a line.
func (d *Display) Say(line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	fmt.Fprintln(d.out, line)
}

func (d *Display) sayThrough(w io.Writer) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.out = w
}

// Follow shows a job until it ends.
func (d *Display) Follow(j *job.Job) {
	var rates []rateMeter
	var bars *bars
	if term.IsTerminal(int(d.file.Fd())) && os.Getenv("TERM") != "dumb" {
		bars = newBars(d.file)
		d.sayThrough(bars.container)
		defer bars.close()
		defer d.sayThrough(d.file)
	}
	tick := time.NewTicker(barInterval)
	defer tick.Stop()
	started := time.Now()
	for nextLine, ended := started.Add(time.Second), false; !ended; {
		select {
		case <-j.Done():
			ended = true
		case <-tick.C:
		}
		now := time.Now()
		due := !ended && now.After(nextLine)
		phases := joinLoops(j.Progress())
		rates = append(rates, make([]rateMeter, max(len(phases)-len(rates), 0))...)
		for i, p := range phases {
			text := rates[i].describe(p, now)
			if bars != nil {
				bars.set(i, p, label(p, phases), text)
			} else if due && p.Running > 0 {
				d.Say(fmt.Sprintf("mrt: %s %d%%, %s", label(p, phases), int(100*share(p)), text))
			}
		}
		if due { // the longer a job runs, the more seldom it prints a line
			nextLine = now.Add(min(max(lineInterval, now.Sub(started)/10), time.Minute))
		}
	}
}

// joinLoops merges all the phases of a loop into one, which is named after the first of them that still has work to do.
func joinLoops(phases []job.Phase) (joined []job.Phase) {
	for i, p := range phases {
		if p.Round == 0 || i == 0 || phases[i-1].Round == 0 {
			joined = append(joined, p)
			continue
		}
		loop := &joined[len(joined)-1]
		if p.Finished < p.Tasks && loop.Finished == loop.Tasks {
			loop.Stage, loop.Kind, loop.Steps = p.Stage, p.Kind, p.Steps
		}
		loop.Round, loop.Tasks, loop.Finished = max(loop.Round, p.Round), loop.Tasks+p.Tasks, loop.Finished+p.Finished
		loop.Running, loop.Bytes, loop.BytesDone = loop.Running+p.Running, loop.Bytes+p.Bytes, loop.BytesDone+p.BytesDone
	}
	return joined
}

// share is how much of a phase is done. A task that has read all its input still has work to do.
func share(p job.Phase) float64 {
	if p.Finished == p.Tasks {
		return 1
	}
	return min(float64(p.BytesDone)/float64(max(p.Bytes, 1)), 0.99)
}

// label names a phase, and in a loop its round.
func label(p job.Phase, all []job.Phase) string {
	switch name := job.Printable(p.Label(all)); {
	case p.Round == 0:
		return name
	case p.Finished == p.Tasks:
		return fmt.Sprint("round ", p.Round)
	default:
		return fmt.Sprintf("round %d, %s", p.Round, name)
	}
}

// A rateMeter measures the speed of one phase since it was last seen idle.
type rateMeter struct {
	since     time.Time
	from      int64
	perSecond float64
}

func (r *rateMeter) describe(p job.Phase, now time.Time) string {
	if r.since.IsZero() || p.Running+p.Finished == 0 || p.BytesDone < r.from {
		r.since, r.from = now, p.BytesDone
	} else if p.Finished < p.Tasks {
		r.perSecond = float64(p.BytesDone-r.from) / now.Sub(r.since).Seconds()
	}
	text := fmt.Sprintf("%d/%d tasks", p.Finished, p.Tasks)
	if p.Running+p.Finished == 0 { // its size may not be known yet
		return text
	}
	text += fmt.Sprintf(", %s of %s", humanize.Bytes(uint64(p.BytesDone)), humanize.Bytes(uint64(p.Bytes)))
	if r.perSecond < 1 {
		return text
	}
	text += ", " + humanize.Bytes(uint64(r.perSecond)) + "/s"
	if p.Running > 0 {
		text += fmt.Sprintf(", %v left", time.Duration(min(float64(p.Bytes-p.BytesDone)/r.perSecond, 1e9)+0.5)*time.Second)
	}
	return text
}
