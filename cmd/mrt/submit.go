package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"

	"github.com/spf13/cobra"

	"github.com/mrt/mrt/cmd/mrt/internal/progress"
	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/spec"
)

type submission struct {
	options job.Options
	asJSON  bool
}

func submitCommand() *cobra.Command {
	var s submission
	c := onSpec(&cobra.Command{
		Use:     "submit",
		Short:   "Run a job",
		Example: "  mrt submit job.toml --set runtime.memory=2GiB --overwrite",
	}, func(ctx context.Context, spec *spec.Spec) error { return s.run(ctx, spec) })
	flags := c.Flags()
	flags.BoolVar(&s.options.Overwrite, "overwrite", false, "replace an earlier job's output once this one has succeeded")
	flags.BoolVar(&s.asJSON, "json", false, "print the manifest in place of the summary")
	flags.StringVar(&s.options.ProfileDir, "profile", "", "write CPU profiles of the host and of each plugin process to `DIR`")
	return c
}

func (s submission) run(ctx context.Context, spec *spec.Spec) error {
	stopProfile, err := profileHost(s.options.ProfileDir)
	if err != nil {
		return err
	}
	defer stopProfile()
	display := progress.New(os.Stderr)
	s.options.Notice = func(notice string) { display.Say("mrt: " + notice) }
	j, err := job.Submit(ctx, spec, s.options)
	if err != nil {
		return err
	}
	display.Follow(j)
	return s.conclude(j.Wait())
}

func (s submission) conclude(m *job.Manifest) error {
	if s.asJSON {
		_, _ = os.Stdout.Write(m.JSON())
	} else if m.State == job.Succeeded {
		fmt.Print(summary(m))
	}
	switch m.State {
	case job.Succeeded:
		return nil
	case job.Killed:
		say(fmt.Sprintf("job %s was interrupted, and wrote no output", m.ID))
		return exitInterrupted
	}
	say(fmt.Sprintf("%s\n\njob %s failed, and wrote no output", m.Error, m.ID))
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
