package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mrt/mrt/runtime/internal/control"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/spec"
)

const (
	pollInterval = 25 * time.Millisecond
	// answerLimit is how long a driver that listens has to show that it is awake.
	answerLimit = 5 * time.Second
	// busyLimit is how long one has to finish staging its job, which may mean a build, or tidying up.
	busyLimit = 2 * time.Minute
)

// A request asks a driver for its status, unless it asks for something else.
type request struct {
	Kill bool
	Ping bool // for the state alone
	Swap *Swap
}

type response struct {
	Manifest []byte // JSON
	Swap     SwapRecord
	Error    string
	State    State
}

func socketOf(j *store.Job) string { return filepath.Join(j.TempDir, "control") }

func (j *Job) answer(ctx context.Context, r request) response {
	switch {
	case r.Kill:
		j.Kill()
		return response{}
	case r.Ping:
		var state State
		j.driver.call(func() { state = j.driver.state })
		return response{State: state}
	case r.Swap != nil:
		record, err := j.Swap(ctx, *r.Swap)
		if err != nil {
			return response{Error: err.Error()}
		}
		return response{Swap: record}
	}
	return response{Manifest: j.Status().JSON()}
}

// A Handle reaches a job from any process of its owner's, while it runs and afterwards.
type Handle struct {
	spec *spec.Spec
	job  *store.Job
}

func noSuchJob(s *spec.Spec, id string) error {
	return fmt.Errorf("there is no job %s in %s: check the id, and runtime.work_dir", id, s.Runtime.WorkDir)
}

// Open finds a job in the spec's work directory: the one with this id, or if id is empty the
// spec's running job, or else its latest.
func Open(s *spec.Spec, id string) (*Handle, error) {
	jobs, err := store.Store(s.Runtime.WorkDir).Jobs()
	if err != nil {
		return nil, err
	}
	owner := recordOf(s)
	jobs = slices.DeleteFunc(jobs, func(j *store.Job) bool { return j.ID != id && (id != "" || j.Spec != owner.Spec) })
	switch {
	case len(jobs) == 0 && id != "":
		return nil, noSuchJob(s, id)
	case len(jobs) == 0:
		return nil, fmt.Errorf("%s has no job in %s: submit one, or check runtime.work_dir", s.Path, s.Runtime.WorkDir)
	}
	var running []string
	chosen := jobs[0]
	for _, j := range jobs {
		if !j.Running() {
			continue
		}
		if chosen, running = j, append(running, j.ID); sameJob(j.JobRecord, owner) {
			return &Handle{s, j}, nil
		}
	}
	if len(running) > 1 {
		return nil, fmt.Errorf("%s has several running jobs: choose one of %s with --id", s.Path, strings.Join(running, ", "))
	}
	return &Handle{s, chosen}, nil
}

// ID returns the job's id.
func (h *Handle) ID() string { return h.job.ID }

// Dir returns the job's directory in the work directory.
func (h *Handle) Dir() string { return h.job.Dir }

// ResolvedSpec returns the job's settings from all layers, as TOML.
func (h *Handle) ResolvedSpec() ([]byte, error) { return os.ReadFile(h.job.Path("spec.toml")) }

var errStopped = errors.New("the job is not running")

// ask waits out the moments when a driver lives but does not listen: while it stages the job, and while it tidies up.
func (h *Handle) ask(ctx context.Context, r request, stagingLimit time.Duration) (response, error) {
	const patience = 2 * time.Second
	began := time.Now()
	for since := began; h.job.Running(); {
		answer, err := h.call(ctx, r)
		if err == nil || errors.Is(err, errSilent) {
			return answer, err
		}
		_, staging := os.Stat(h.job.Path(manifestFile))
		switch m := h.stored(); {
		case m != nil && !m.State.live():
			return response{}, errStopped
		case staging != nil && time.Since(began) > stagingLimit:
			return response{}, fmt.Errorf("job %s is still being staged, and takes no request yet: try again, or end its mrt submit on %s", h.job.ID, h.job.Host)
		case staging != nil:
			since = time.Now()
		case time.Since(since) > patience:
			return response{}, fmt.Errorf("job %s is running, but only its owner on %s can reach it: %w", h.job.ID, h.job.Host, err)
		}
		if err := pause(ctx); err != nil {
			return response{}, err
		}
	}
	return response{}, errStopped
}

var errSilent = fmt.Errorf("the job's driver has not answered for %v: if Ctrl-Z or SIGSTOP suspended it, continue it with fg or kill -CONT", answerLimit)

// call waits for an answer for as long as the driver shows that it is awake, since a swap may need a long build.
func (h *Handle) call(ctx context.Context, r request) (response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for tick := time.Tick(time.Second); ctx.Err() == nil; {
			<-tick
			pinging, stop := context.WithTimeout(ctx, answerLimit)
			_, _ = control.Call[request, response](pinging, socketOf(h.job), request{Ping: true})
			if errors.Is(pinging.Err(), context.DeadlineExceeded) {
				cancel(errSilent)
			}
			stop()
		}
	}()
	answer, err := control.Call[request, response](ctx, socketOf(h.job), r)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return answer, err
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pollInterval):
		return nil
	}
}

func (h *Handle) stored() (m *Manifest) {
	if text, err := os.ReadFile(h.job.Path(manifestFile)); err != nil || json.Unmarshal(text, &m) != nil {
		return nil
	}
	return m
}

// Status returns the job's manifest. A job whose driver died is reported as killed.
func (h *Handle) Status(ctx context.Context) (m *Manifest, err error) {
	answer, err := h.ask(ctx, request{}, 2*answerLimit)
	if err == nil {
		err = json.Unmarshal(answer.Manifest, &m)
		return m, err
	} else if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if m = h.stored(); m == nil {
		m = &Manifest{
			Version: manifestVersion, ID: h.job.ID, Name: h.spec.Name, Spec: h.job.Spec, Output: h.job.Output, Started: h.job.Created,
			State: Running, Counters: map[string]int64{}, Tasks: []Task{}, Warnings: []string{"the job's stored manifest is missing or damaged"},
		}
		if h.job.Succeeded {
			m.State = Succeeded
		}
	}
	if m.State.live() && errors.Is(err, errStopped) {
		m.markDead()
	} else if m.State.live() {
		m.Warnings = append(m.Warnings, "this is the status as it was last stored; "+err.Error())
	}
	return m, nil
}

func (m *Manifest) markDead() {
	m.State, m.Error = Killed, "the job's driver died before it finished; submit it again to resume"
	for i, t := range m.Tasks {
		if t.State == Running {
			m.Tasks[i].State = Killed
		}
	}
	for i := range m.Phases {
		m.Phases[i].Running = 0
	}
}

// Wait returns the job's manifest once it has ended.
func (h *Handle) Wait(ctx context.Context) (*Manifest, error) {
	for h.job.Running() {
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
	return h.Status(ctx)
}

// WaitForFix returns the job's manifest once it is [Waiting] for a fix, as only a job submitted
// with [Options.Watch] can be, or has ended.
func (h *Handle) WaitForFix(ctx context.Context) (*Manifest, error) {
	for h.job.Running() {
		// The whole manifest is too large to ask for all the time.
		if answer, err := h.ask(ctx, request{Ping: true}, busyLimit); err != nil || answer.State != Running {
			if m, err := h.Status(ctx); err != nil || m.State == Waiting {
				return m, err
			}
		}
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
	return h.Status(ctx)
}

// Kill stops the job if it is running, and returns its manifest once it has ended. Its finished work is kept.
func (h *Handle) Kill(ctx context.Context) (*Manifest, error) {
	if _, err := h.ask(ctx, request{Kill: true}, busyLimit); err != nil && !errors.Is(err, errStopped) {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, busyLimit)
	defer cancel()
	m, err := h.Wait(waiting)
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("job %s was told to stop, and has not ended within %v: see whether its driver on %s is suspended", h.job.ID, busyLimit, h.job.Host)
	}
	return m, err
}

// Swap is [Job.Swap].
func (h *Handle) Swap(ctx context.Context, s Swap) (SwapRecord, error) {
	if err := s.makeAbsolute(); err != nil {
		return SwapRecord{}, err
	}
	answer, err := h.ask(ctx, request{Swap: &s}, busyLimit)
	if errors.Is(err, errStopped) {
		err = errTooLate
	} else if answer.Error != "" {
		err = errors.New(answer.Error)
	}
	return answer.Swap, err
}
