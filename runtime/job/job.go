// Package job runs mrt jobs from Go: it is what the mrt command calls.
//
// [Submit] starts a job in this process, and [Open] reaches one that any process runs or ran.
package job

import (
	"context"
	"io"

	"github.com/mrt/mrt/runtime/internal/cluster"
	"github.com/mrt/mrt/runtime/internal/driver"
	"github.com/mrt/mrt/runtime/internal/escape"
	"github.com/mrt/mrt/runtime/spec"
)

// Options are the choices of one submission that are not part of its spec.
type Options struct {
	// Overwrite replaces the output of an earlier job, once this one has succeeded.
	Overwrite bool
	// KeepFinished accepts the finished work of this job's earlier submissions, whatever code made it.
	KeepFinished bool
	// RedoFrom is KeepFinished for only the work that comes before a pipeline's step, or before a stage, of this name.
	RedoFrom string
	// Watch swaps a plugin in whenever it changes, and makes a task that has used its attempts wait for that.
	Watch bool
	// ProfileDir, if set, receives a CPU profile of every plugin process.
	ProfileDir string
	// Worker is the executable that runs attempts on Slurm's nodes, with the argument "worker": the mrt command
	// of this version, or a program that then calls [ServeWorker]. The default is mrt on PATH.
	Worker string
	// Notice, if set, is told what a person who watches the job would want to know. It must not call the Job.
	Notice func(string)
	// Stdin is what the input path "-" reads, to its end, before the job starts. The default is [os.Stdin].
	Stdin io.Reader
	// Stdout is what the output path "-" writes to, once all tasks have succeeded. The default is [os.Stdout].
	Stdout io.Writer
}

// A Job is a job that this process drives. Its methods may be called from any goroutine.
type Job struct {
	driver *driver.Driver
}

// Submit checks a job, stages it and starts it. An error means that it was refused, and no
// task has run: see [CodeOf]. Cancelling ctx kills the job.
func Submit(ctx context.Context, s *spec.Spec, o Options) (*Job, error) {
	d, err := driver.Submit(ctx, s, o.forDriver())
	if err != nil {
		NoteRefusal(s, err)
		return nil, err
	}
	return &Job{driver: d}, nil
}

func (o Options) forDriver() driver.Options {
	return driver.Options{Overwrite: o.Overwrite, KeepFinished: o.KeepFinished, RedoFrom: o.RedoFrom, Watch: o.Watch, ProfileDir: o.ProfileDir, Worker: o.Worker, Notice: o.Notice, Stdin: o.Stdin, Stdout: o.Stdout}
}

// ID returns the job's id.
func (j *Job) ID() string { return j.driver.Job().ID }

// Done is closed when the job has ended.
func (j *Job) Done() <-chan struct{} { return j.driver.Done() }

// Wait returns the job's manifest once it has ended, whether well or badly: see its State.
func (j *Job) Wait() *Manifest { return j.driver.Wait() }

// Kill stops the job, and returns without waiting.
func (j *Job) Kill() { j.driver.Kill() }

// Status returns the job's manifest as of now.
func (j *Job) Status() *Manifest { return j.driver.Status() }

// Progress is the part of Status that is cheap enough to ask for many times a second.
func (j *Job) Progress() []Phase { return j.driver.Progress() }

// ServeWorker runs the attempts that a driver sends to a node, until its orders end. It is what
// "mrt worker" does, with its standard input and output.
func ServeWorker(ctx context.Context, orders io.Reader, reports io.Writer) error {
	return cluster.Serve(ctx, orders, reports)
}

// Printable escapes whatever in text could command a terminal or is not UTF-8. It keeps newlines and tabs.
func Printable(text string) string { return escape.Printable(text) }
