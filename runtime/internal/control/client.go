package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mrt/mrt/runtime/internal/findings"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/manifest"
)

const pollInterval = 25 * time.Millisecond

// limits say how long a client waits for a driver.
type limits struct {
	ping    time.Duration // between the pings that go with a request
	answer  time.Duration // for a listening driver to answer a ping
	connect time.Duration // for a driver that has staged its job to accept a connection
	busy    time.Duration // for a driver to finish staging its job, which may include a build, or to finish tidying up
}

var defaultLimits = limits{ping: time.Second, answer: 5 * time.Second, connect: 2 * time.Second, busy: 2 * time.Minute}

// A Client reaches a job from any process of the user who submitted it, while it runs and afterwards.
type Client struct {
	Job  *store.Job
	Name string // the name in the job's spec

	shortLimits limits // tests set these to replace defaultLimits
}

func (c Client) limits() limits { return cmp.Or(c.shortLimits, defaultLimits) }

var errStopped = errors.New("the job is not running")

// ask sends a request. It retries while the driver is alive but not listening, which it is while it stages the job and
// while it tidies up.
func (c Client) ask(ctx context.Context, r request, stagingLimit time.Duration) (response, error) {
	began := time.Now()
	lastStaging := began
	for c.Job.Running() {
		answer, err := c.call(ctx, r)
		if err == nil || errors.Is(err, errSilent) {
			return answer, err
		}
		_, unstored := c.Job.Manifest()
		staging := unstored != nil // a driver stores its first manifest once the job is staged
		switch m := c.stored(); {
		case m != nil && m.State.Ended():
			return response{}, errStopped
		case staging && time.Since(began) > stagingLimit:
			return response{}, fmt.Errorf("job %s is still being staged, and takes no request yet: try again, or end its mrt submit on %s", c.Job.ID, c.Job.Host)
		case staging:
			lastStaging = time.Now()
		case time.Since(lastStaging) > c.limits().connect:
			return response{}, fmt.Errorf("job %s is running, but only its owner on %s can reach it: %w", c.Job.ID, c.Job.Host, err)
		}
		if err := pause(ctx); err != nil {
			return response{}, err
		}
	}
	return response{}, errStopped
}

var errSilent = errors.New("the job's driver has not answered")

// call sends a request, and waits for as long as the driver answers pings, since a swap may need a long build.
func (c Client) call(ctx context.Context, r request) (response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		tick := time.Tick(c.limits().ping)
		for ctx.Err() == nil {
			<-tick
			pinging, stop := context.WithTimeout(ctx, c.limits().answer)
			_, _ = send(pinging, c.Job.Socket(), request{Ping: true})
			if errors.Is(pinging.Err(), context.DeadlineExceeded) {
				cancel(fmt.Errorf("%w for %v: if Ctrl-Z or SIGSTOP suspended it, continue it with fg or kill -CONT", errSilent, c.limits().answer))
			}
			stop()
		}
	}()
	answer, err := send(ctx, c.Job.Socket(), r)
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

func (c Client) stored() (m *manifest.Manifest) {
	if text, err := c.Job.Manifest(); err != nil || json.Unmarshal(text, &m) != nil {
		return nil
	}
	return m
}

// Status returns the job's manifest. A job whose driver died is reported as killed.
func (c Client) Status(ctx context.Context) (m *manifest.Manifest, err error) {
	answer, err := c.ask(ctx, request{}, 2*c.limits().answer)
	if err == nil {
		err = json.Unmarshal(answer.Manifest, &m)
		return m, err
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	m = c.stored()
	if m == nil {
		m = &manifest.Manifest{
			Version: manifest.Version, ID: c.Job.ID, Name: c.Name, Spec: c.Job.Spec, Output: c.Job.Output, Started: c.Job.Created,
			State: manifest.Running, Counters: map[string]int64{}, Tasks: []manifest.Task{}, Warnings: []string{"the job's stored manifest is missing or damaged"},
		}
		if c.Job.Succeeded {
			m.State = manifest.Succeeded
		}
	}
	if m.Findings == nil { // the first release stored none
		m.Findings = findings.Of(m)
	}
	if !m.State.Ended() && errors.Is(err, errStopped) {
		markDead(m)
	} else if !m.State.Ended() {
		m.Warnings = append(m.Warnings, "this is the status as it was last stored; "+err.Error())
	}
	return m, nil
}

func markDead(m *manifest.Manifest) {
	m.State, m.Code = manifest.Killed, manifest.Interrupted
	m.Error = "the job's driver died before it finished, and may have got further than it last noted here; submit it again to resume"
	for i, t := range m.Tasks {
		if t.State == manifest.Running {
			m.Tasks[i].State = manifest.Killed
		}
	}
	for i := range m.Phases {
		m.Phases[i].Running = 0
	}
}

// Wait returns the job's manifest once it has ended.
func (c Client) Wait(ctx context.Context) (*manifest.Manifest, error) {
	for c.Job.Running() {
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
	return c.Status(ctx)
}

// WaitForFix returns the job's manifest once it is waiting for a fix, as only a job submitted
// with --watch can be, or has ended.
func (c Client) WaitForFix(ctx context.Context) (*manifest.Manifest, error) {
	for c.Job.Running() {
		// The whole manifest is too large to ask for all the time.
		if answer, err := c.ask(ctx, request{Ping: true}, c.limits().busy); err != nil || answer.State != manifest.Running {
			if m, err := c.Status(ctx); err != nil || m.State == manifest.Waiting {
				return m, err
			}
		}
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
	return c.Status(ctx)
}

// Kill stops the job if it is running, and returns its manifest once it has ended. Its finished work is kept.
func (c Client) Kill(ctx context.Context) (*manifest.Manifest, error) {
	if _, err := c.ask(ctx, request{Kill: true}, c.limits().busy); err != nil && !errors.Is(err, errStopped) {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, c.limits().busy)
	defer cancel()
	m, err := c.Wait(waiting)
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("job %s was told to stop, and has not ended within %v: see whether its driver on %s is suspended", c.Job.ID, c.limits().busy, c.Job.Host)
	}
	return m, err
}

// Swap changes the running job's code.
func (c Client) Swap(ctx context.Context, s Swap) (manifest.SwapRecord, error) {
	answer, err := c.ask(ctx, request{Swap: &s}, c.limits().busy)
	if errors.Is(err, errStopped) {
		err = ErrTooLate
	} else if answer.Error != "" {
		err = errors.New(answer.Error)
	}
	return answer.Swap, err
}
