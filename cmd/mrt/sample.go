package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mrt/mrt/cmd/mrt/internal/table"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/spec"
)

// addSampleFlag adds --sample to submit, and refuses the flags that apply only to a job whose work is kept.
func addSampleFlag(c *cobra.Command, records *int64) {
	c.Flags().Int64Var(records, "sample", 0, "run on the first `N` records of each input, print the results, and write no output")
	c.Example += "\n  mrt submit job.toml --sample 100"
	c.PreRunE = func(c *cobra.Command, _ []string) error {
		if !c.Flags().Changed("sample") {
			return nil
		}
		if *records < 1 {
			return fmt.Errorf("--sample is %d: give a number of records, 1 or more", *records)
		}
		for _, other := range []string{"detach", "watch", "json", "keep-finished", "redo-from", "overwrite"} {
			if flag := c.Flags().Lookup(other); flag.Value.String() != flag.DefValue {
				return fmt.Errorf("--sample runs once, prints records and keeps nothing, so --%s does not apply: leave one out", other)
			}
		}
		return nil
	}
}

func runSample(ctx context.Context, s *spec.Spec, records int64, o job.Options) error {
	o.Notice = func(notice string) {
		if !strings.HasPrefix(notice, "warning: ") { // warnings are printed last, where the rows do not push them out of sight
			say(notice)
		}
	}
	return job.Sample(ctx, s, records, o, func(h *job.Handle, m *job.Manifest) error {
		if m.State == job.Killed {
			return ctx.Err()
		}
		if err := h.Logs(ctx, os.Stderr, job.LogOptions{}); err != nil {
			return err
		}
		if m.State != job.Succeeded {
			sayWarnings(m)
			say(m.Error)
			return exitFailed
		}
		parts := slices.DeleteFunc(slices.Clone(m.Parts), func(p job.Part) bool { return p.Created })
		var written int64
		for _, p := range parts {
			written += p.Records
		}
		show := printParts
		if written > 0 && m.Pipeline != nil && s.StopsAt() != "" && s.Output.Format == spec.JSONRows && table.Width(os.Stdout) > 0 {
			show = func(dir string, parts []job.Part) error { return printTable(ctx, dir, parts, int(written)) }
		}
		if err := show(m.Output, parts); err != nil {
			return err
		}
		if m.Pipeline != nil {
			fmt.Fprintln(os.Stderr, job.Printable(strings.Join(stepLines(m.Pipeline), "\n")))
		}
		say(fmt.Sprintf("a sample: %s in, %s out; nothing was written", count(m.Read().Records, "record"), count(written, "record")))
		if skipped := m.Counters[wire.MapSkippedRecords]; skipped > 0 {
			say("skipped " + count(skipped, "bad record"))
		}
		for _, p := range m.Parts {
			if p.Created {
				say(fmt.Sprintf("a task created %s, of %s, which was dropped", p.Name, size(p.Bytes)))
			}
		}
		sayWarnings(m)
		for _, name := range ownCounters(m) {
			say(fmt.Sprintf("counter %s = %d", name, m.Counters[name]))
		}
		return nil
	})
}

func sayWarnings(m *job.Manifest) {
	for _, warning := range m.Warnings {
		say("warning: " + warning)
	}
}

// printParts prints the records as they would be written. Those of a folder come under its name.
func printParts(dir string, parts []job.Part) error {
	slices.SortStableFunc(parts, func(a, b job.Part) int { return strings.Compare(folderOf(a), folderOf(b)) })
	folder := ""
	for _, p := range parts {
		if folderOf(p) != folder {
			folder = folderOf(p)
			fmt.Printf("==> %s <==\n", job.Printable(folder))
		}
		if err := printFile(filepath.Join(dir, p.Name)); err != nil {
			return err
		}
	}
	return nil
}

// printTable prints parts of JSON Lines as mrt head would.
func printTable(ctx context.Context, dir string, parts []job.Part, records int) error {
	data := job.Data{Format: "jsonl"}
	for _, p := range parts {
		data.Paths = append(data.Paths, filepath.Join(dir, p.Name))
	}
	rows, err := job.Head(ctx, data, records)
	if err == nil {
		err = printRows(rows)
	}
	if err != nil {
		return err
	}
	return reportFaults(rows.Account)
}

func folderOf(p job.Part) string {
	folder, _ := path.Split(p.Name)
	return folder
}

// printFile escapes control characters on a terminal, and gives a pipe the exact bytes.
func printFile(name string) error {
	text, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	var out io.Writer = os.Stdout
	if term.IsTerminal(int(os.Stdout.Fd())) {
		out = escapingWriter{out}
	}
	_, err = out.Write(text)
	return err
}
