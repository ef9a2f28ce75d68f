package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/pprof"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mrt/mrt/cmd/mrt/internal/progress"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

type submission struct {
	options                         job.Options
	until                           string
	asJSON, quiet, detach, detached bool
	sampleRecords                   int64
}

func submitCommand() *cobra.Command {
	var s submission
	c := onSpec(&cobra.Command{
		Use:        "submit",
		Short:      "Run a job",
		SuggestFor: []string{"run", "start"},
		Example:    "  mrt submit job.toml --set runtime.memory=2GiB --overwrite",
	}, func(ctx context.Context, loaded *spec.Spec) error { return s.run(ctx, loaded) })
	flags := c.Flags()
	flags.BoolVar(&s.options.Overwrite, "overwrite", false, `replace an earlier job's output once this one has succeeded; with output.replace = "folders", let a folder shrink by more than half`)
	flags.StringVar(&s.until, "until", "", "stop after the pipeline's step `NAME` and write its rows as JSON Lines, or after the stage of that name and write its records as text; with --sample, print them")
	flags.BoolVar(&s.asJSON, "json", false, "print the job's manifest as JSON, in place of the summary or the id, however the command ends")
	flags.BoolVarP(&s.quiet, "quiet", "q", false, "print only errors and warnings, and what --json asks for")
	flags.StringVar(&s.options.ProfileDir, "profile", "", "write CPU profiles of mrt and of each plugin process to `DIR`")
	flags.BoolVar(&s.options.Watch, "watch", false, "give the running job its plugin's new code whenever that changes, and let failed tasks wait for a fix")
	flags.BoolVar(&s.detach, "detach", false, "print the job's id, and leave it running in the background")
	flags.BoolVar(&s.detached, detachedFlag, false, "")
	flags.Lookup(detachedFlag).Hidden = true
	flags.BoolVar(&s.options.KeepFinished, "keep-finished", false, "reuse the finished work of the last submission, even though the code or the params have changed since")
	flags.StringVar(&s.options.RedoFrom, "redo-from", "", "like --keep-finished, but only for the work before the pipeline's `STEP`, or before the stage of that name; give only one of the two flags")
	addSampleFlag(c, &s.sampleRecords)
	return c
}

func (s submission) run(ctx context.Context, jobSpec *spec.Spec) (err error) {
	if s.until != "" {
		if jobSpec, err = jobSpec.Until(s.until); err != nil {
			return manifest.BadUsage.Wrap(fmt.Errorf("--until: %w", err))
		}
	}
	if jobSpec.Output.Path == spec.StandardStream && s.sampleRecords == 0 {
		if s.asJSON || s.detach {
			return manifest.BadUsage.Wrap(errors.New(`output.path is "-", so standard output has no room for --json or --detach: leave that out, and ask mrt status --json afterwards`))
		}
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // if the reader closes the pipe, the job then ends cleanly and is not killed
	}
	if !s.detached {
		extendSDK(pluginsOf(jobSpec), s.quiet)
	}
	if s.detach && !s.detached {
		return detach(ctx, jobSpec)
	}
	stopProfile, err := profileHost(s.options.ProfileDir)
	if err != nil {
		return err
	}
	defer stopProfile()
	if s.options.Worker, err = os.Executable(); err != nil {
		return err
	}
	if s.sampleRecords > 0 {
		return runSample(ctx, jobSpec, s.sampleRecords, s.options)
	}
	display := progress.New(os.Stderr)
	if !s.quiet {
		s.options.Notice = func(notice string) { display.Say(withPrefix(notice)) }
	}
	j, err := job.Submit(ctx, jobSpec, s.options)
	if err != nil {
		return err
	}
	if s.detached {
		if err := releaseParent(j, s.asJSON); err != nil {
			say(err.Error())
		}
	} else if !s.quiet {
		display.Follow(j)
	}
	return s.conclude(j.Wait())
}

func (s submission) conclude(m *job.Manifest) error {
	switch {
	case m.Code == manifest.OutputClosed:
		return exitBrokenPipe
	case s.asJSON:
		_, _ = os.Stdout.Write(m.JSON())
	case m.State != job.Succeeded || s.quiet:
	case m.Output == spec.StandardStream:
		fmt.Fprint(os.Stderr, summary(m))
	default:
		fmt.Print(summary(m))
	}
	if s.quiet { // the summary has these otherwise
		for _, warning := range m.OtherWarnings() {
			say("warning: " + warning)
		}
		if skipped := m.Counters[wire.MapSkippedRecords]; skipped > 0 {
			say("warning: skipped " + count(skipped, "bad record"))
		}
	}
	switch m.State {
	case job.Killed:
		say(fmt.Sprintf("job %s was interrupted, and wrote no output; submit it again to resume", m.ID))
	case job.Failed:
		say(fmt.Sprintf("%s\n\njob %s failed, and wrote no output", m.Error, m.ID))
	}
	return exitOf(m)
}

func exitOf(m *job.Manifest) error {
	switch m.State {
	case job.Succeeded:
		return nil
	case job.Killed:
		return exitInterrupted
	case job.Waiting:
		return exitNeedsFix
	case job.Refused:
		return exitRefused
	}
	return exitFailed
}

func profileHost(dir string) (stop func(), err error) {
	if dir == "" {
		return func() {}, nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	f, err := os.Create(filepath.Join(dir, "host.pprof"))
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(f); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return func() {
		pprof.StopCPUProfile()
		if err := f.Close(); err != nil {
			say(err.Error())
		}
	}, nil
}
