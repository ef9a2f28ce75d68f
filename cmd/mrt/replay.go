package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/mrt/mrt/runtime/job"
)

func replayCommand() *cobra.Command {
	c := &cobra.Command{Use: "replay", Short: "Run a job's failed call alone, with the current code", Example: "  mrt replay job.toml --attach"}
	o := job.ReplayOptions{Log: escapingWriter{os.Stderr}, Notice: say}
	c.Flags().StringVar(&o.Task, "task", "", "replay the failure of the task with this `ID`, in place of the first failure")
	attach := c.Flags().Bool("attach", false, "wait for a plugin that you start yourself, such as in a debugger")
	defer func() { c.Flags().Lookup("set").Usage = setUsage }() // unlike other commands on a job, replay takes its code from the spec, so --set does change it
	return onJob(c, func(ctx context.Context, h *job.Handle) error {
		out, emitted := bufio.NewWriter(os.Stdout), 0
		typed := false
		o.Begin = func(task string, f *job.Failure) {
			typed = f.Step != ""
			announceReplay(task, f)
		}
		o.Emit = func(output string, key, order, value []byte) {
			emitted++
			if typed { // only an output row is text, and it has no key
				if len(key) == 0 {
					fmt.Fprintln(out, job.Printable(string(value)))
				}
				return
			}
			if output != "" {
				fmt.Fprintf(out, "(to %s) ", output)
			}
			printRecord(out, key, value)
			if len(order) > 0 {
				fmt.Fprintf(out, "  (order %x)\n", order)
			}
		}
		if *attach {
			o.Attach = func(variable string) {
				say(fmt.Sprintf("waiting for the plugin; in its directory, run\n\n    %s dlv debug\n", variable))
			}
		}
		failure, err := h.Replay(ctx, o)
		if err := cmp.Or(err, out.Flush()); err != nil {
			return err
		}
		if failure != nil {
			say("the call still fails: " + failure.String())
			return exitFailed
		}
		say("the call succeeds, and emits " + count(emitted, "record"))
		return nil
	})
}

func announceReplay(task string, f *job.Failure) {
	if f.Step != "" {
		task += ", which failed in the step " + f.Step
	}
	switch {
	case f.Offset != nil && f.Line > 0:
		say(fmt.Sprintf("replaying %s: the record at line %d, offset %d of %s, %s", task, f.Line, *f.Offset, f.File, f.Record))
	case f.Offset != nil:
		say(fmt.Sprintf("replaying %s: the record at offset %d of %s, %s", task, *f.Offset, f.File, f.Record))
	case f.Row > 0:
		say(fmt.Sprintf("replaying %s: row %d of %s", task, f.Row, f.File))
	case f.Value != "":
		say(fmt.Sprintf("replaying %s: key %s, which failed on the value %s", task, f.Key, f.Value))
	case f.Key != "":
		say(fmt.Sprintf("replaying %s: key %s", task, f.Key))
	default:
		say(fmt.Sprintf("replaying %s: it failed outside any record, so the code runs with no input", task))
	}
}

func printRecord(w io.Writer, key, value []byte) {
	fmt.Fprintf(w, "%s\t%s\n", job.Printable(string(key)), job.Printable(string(value)))
}

// An escapingWriter escapes control characters, so that what user code prints cannot send commands to the terminal.
type escapingWriter struct{ io.Writer }

func (w escapingWriter) Write(text []byte) (int, error) {
	_, err := io.WriteString(w.Writer, job.Printable(string(text)))
	return len(text), err
}
