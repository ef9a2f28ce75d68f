package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/spec"
)

const idFlag = "id"

// onJob makes c a command that acts on a spec's running or latest job, or on --id.
func onJob(c *cobra.Command, run func(context.Context, *job.Handle) error) *cobra.Command {
	id := c.Flags().String(idFlag, "", "act on the job with this `ID`, which mrt list shows")
	defer func() { // onSpec adds the flag
		c.Flags().Lookup("set").Usage = "a setting, written as `a.b=v`, that is needed to find the job, such as runtime.work_dir; it does not change the job"
	}()
	return onSpec(c, func(ctx context.Context, s *spec.Spec) error {
		h, err := job.Open(s, *id)
		if err != nil {
			return err
		}
		return run(ctx, h)
	})
}

func statusCommand() *cobra.Command {
	c := &cobra.Command{Use: "status", Short: "Show how a job is going, or how it ended", Example: "  mrt status job.toml --json"}
	asJSON := c.Flags().Bool("json", false, "print the job's manifest, as JSON")
	wait := c.Flags().Bool("wait", false, "wait for the job to end, and exit with the status that mrt submit would")
	waitForFix := c.Flags().Bool("wait-for-fix", false, "like --wait, but exit with status 3 as soon as a job submitted with --watch needs a fix")
	return onJob(c, func(ctx context.Context, h *job.Handle) error {
		look := h.Status
		if *waitForFix {
			look = h.WaitForFix
		} else if *wait {
			look = h.Wait
		}
		m, err := look(ctx)
		if err != nil {
			return err
		}
		earlier := m
		if refusal := h.RefusedSince(); refusal != nil && !c.Flags().Changed(idFlag) {
			m = refusal
		}
		if *asJSON {
			_, _ = os.Stdout.Write(m.JSON())
		} else if m != earlier {
			fmt.Printf("the last submission was refused at %s: %s\n\nFor the job before it, add --id %s.\n", m.Started.Local().Format(time.DateTime), job.Printable(m.Error), earlier.ID)
		} else {
			fmt.Print(summary(m))
			if m.Error != "" {
				fmt.Printf("\n%s\n", job.Printable(m.Error))
			}
		}
		if *wait || *waitForFix {
			return exitOf(m)
		}
		return nil
	})
}

func logsCommand() *cobra.Command {
	c := &cobra.Command{Use: "logs", Short: "Print what a job's attempts logged", Example: "  mrt logs job.toml --task m-00003 --follow"}
	var o job.LogOptions
	c.Flags().StringVar(&o.Task, "task", "", "print only the logs of the task with this `ID`, such as m-00003")
	c.Flags().BoolVarP(&o.Follow, "follow", "f", false, "keep printing new lines until the job ends")
	return onJob(c, func(ctx context.Context, h *job.Handle) error { return h.Logs(ctx, os.Stdout, o) })
}

func killCommand() *cobra.Command {
	c := &cobra.Command{Use: "kill", Short: "Stop a job, and keep its finished work", Example: "  mrt kill job.toml"}
	return onJob(c, func(ctx context.Context, h *job.Handle) error {
		m, err := h.Kill(ctx)
		if err != nil {
			return err
		}
		if m.State == job.Killed {
			fmt.Printf("job %s killed; submit it again to resume\n", m.ID)
		} else {
			fmt.Printf("job %s had already %s\n", m.ID, m.State)
		}
		return nil
	})
}

func cleanCommand() *cobra.Command {
	c := &cobra.Command{Use: "clean", Short: "Delete the logs and stored results of a spec's jobs, except running ones", Example: "  mrt clean job.toml"}
	var o job.CleanOptions
	c.Flags().StringVar(&o.ID, idFlag, "", "delete only the job with this `ID`")
	c.Flags().BoolVar(&o.All, "all", false, "delete the jobs of every spec that uses the work directory")
	c.Flags().Func("older-than", "delete only the jobs that began more than `AGE` ago, such as 36h or 30d", func(text string) (err error) {
		number, inDays := strings.CutSuffix(text, "d")
		if days, err := strconv.ParseUint(number, 10, 16); inDays && err == nil {
			text = fmt.Sprint(24*days, "h")
		}
		if o.OlderThan, err = time.ParseDuration(text); err != nil || o.OlderThan < 0 {
			return errors.New("give an age such as 36h or 30d")
		}
		return nil
	})
	return onSpec(c, func(ctx context.Context, s *spec.Spec) error {
		cleaned, err := job.Clean(ctx, s, o)
		if err != nil {
			return err
		}
		fmt.Printf("removed %s, %s\n", count(cleaned.Jobs, "job"), size(cleaned.Bytes))
		for _, id := range cleaned.Running {
			fmt.Printf("spared job %s, which is running\n", id)
		}
		return nil
	})
}

func swapCommand() *cobra.Command {
	c := &cobra.Command{Use: "swap", Short: "Change the code of a running job", Example: "  mrt swap job.toml --map ./mapper"}
	var s job.Swap
	c.Flags().StringVar(&s.Map, "map", "", "replace the mapper with `BIN`")
	c.Flags().StringVar(&s.Combine, "combine", "", "replace the combiner with `BIN`")
	c.Flags().StringVar(&s.Reduce, "reduce", "", "replace the reducer with `BIN`")
	c.Flags().StringVar(&s.Pipeline, "pipeline", "", "replace all of a pipeline's code with `BIN`")
	c.Flags().StringVar(&s.Stage, "stage", "", "swap only in the stage of this `NAME`")
	c.Flags().StringVar(&s.Tag, "tag", "", "swap only the mapper of the input with this `TAG`")
	c.Flags().BoolVar(&s.Redo, "redo", false, "also run again the tasks that the old code has finished or is running")
	return onJob(c, func(ctx context.Context, h *job.Handle) error {
		extendSDK([]string{s.Map, s.Combine, s.Reduce, s.Pipeline}, false)
		record, err := h.Swap(ctx, s)
		if err != nil {
			return fmt.Errorf("not swapped: %w", err)
		}
		fmt.Println(record.Effect)
		return nil
	})
}
