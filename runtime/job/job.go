// Package job runs mrt jobs from Go: it is what the mrt command calls.
//
// Load a spec with [spec.Load]. [Submit] then starts its job in this process, and [Job.Wait] returns the job's
// [Manifest], whose State says whether it succeeded. [Open] and [List] reach the jobs that any process runs or ran.
// [Plan] shows what a job would do, [Sample] tries it on a few records, and [Clean] removes old jobs. [Head] and
// [Describe] look at data that has no spec yet.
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
	// RedoFrom names a pipeline's step, or a stage. The finished work that comes before it is accepted whatever code
	// made it. It cannot be combined with KeepFinished.
	RedoFrom string
	// Watch swaps in a plugin or a script whenever it changes. A task that has used its attempts then waits for such a
	// change, and does not fail the job.
	Watch bool
	// ProfileDir, if set, receives a CPU profile of every plugin process.
	ProfileDir string
	// Worker is the executable that runs attempts on a cluster's nodes, where it gets the argument "worker". It is the
	// mrt command of this version, or a program that then calls [ServeWorker]. The default is mrt on PATH. On
	// Kubernetes, the spec's kubernetes.worker takes precedence.
	Worker string
	// Notice, if set, receives the messages that mrt submit prints while a job runs, such as warnings and retries. It
	// must not call the Job's methods.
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

// Submit checks a job, prepares its directory and code, and starts it. It does not wait for the job to end. An error
// means that the job was refused, and no task has run: see [CodeOf]. Cancelling ctx kills the job.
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

// Done returns a channel that is closed when the job has ended.
func (j *Job) Done() <-chan struct{} { return j.driver.Done() }

// Wait returns the job's manifest once it has ended. The manifest's State says whether it succeeded, and its Code and
// Error say why not.
func (j *Job) Wait() *Manifest { return j.driver.Wait() }

// Kill stops the job, and returns without waiting. The finished work is kept, so that submitting the job again resumes
// it.
func (j *Job) Kill() { j.driver.Kill() }

// Status returns the job's manifest as of now.
func (j *Job) Status() *Manifest { return j.driver.Status() }

// Progress returns the Phases of [Job.Status] without their counters. It is cheap enough to call many times a second.
func (j *Job) Progress() []Phase { return j.driver.Progress() }

// ServeWorker runs the attempts that a driver sends to a node, until its orders end. It is what
// "mrt worker" does, with its standard input and output.
func ServeWorker(ctx context.Context, orders io.Reader, reports io.Writer) error {
	return cluster.Serve(ctx, orders, reports)
}

// Printable escapes the control characters in text, which could command a terminal, and any bytes that are not UTF-8.
// It keeps newlines and tabs.
func Printable(text string) string { return escape.Printable(text) }
