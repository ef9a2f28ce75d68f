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

	"golang.org/x/term"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/spec"
)

func runSample(ctx context.Context, s *spec.Spec, records int64, o job.Options) error {
	o.Notice = say
	return job.Sample(ctx, s, records, o, func(h *job.Handle, m *job.Manifest) error {
		if m.State == job.Killed {
			return ctx.Err()
		}
		if err := h.Logs(ctx, os.Stderr, job.LogOptions{}); err != nil {
			return err
		}
		if m.State != job.Succeeded {
			say(m.Error)
			return exitFailed
		}
		written, err := printParts(m)
		if err != nil {
			return err
		}
		say(fmt.Sprintf("a sample: %s in, %s out; nothing was written", count(m.Phases[0].Counters[wire.MapInputRecords], "record"), count(written, "record")))
		for _, name := range ownCounters(m) {
			say(fmt.Sprintf("counter %s = %d", name, m.Counters[name]))
		}
		return nil
	})
}

// printParts prints the records as they would be written. Those of a folder come under its name.
func printParts(m *job.Manifest) (records int64, err error) {
	parts := slices.Clone(m.Parts)
	slices.SortStableFunc(parts, func(a, b job.Part) int { return strings.Compare(folderOf(a), folderOf(b)) })
	folder := ""
	for _, p := range parts {
		if folderOf(p) != folder {
			folder = folderOf(p)
			fmt.Printf("==> %s <==\n", job.Printable(folder))
		}
		if err := printFile(filepath.Join(m.Output, p.Name)); err != nil {
			return 0, err
		}
		records += p.Records
	}
	return records, nil
}

func folderOf(p job.Part) string {
	folder, _ := path.Split(p.Name)
	return folder
}

// printFile escapes for a terminal, and gives a pipe the exact bytes.
func printFile(name string) error {
	text, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	var out io.Writer = os.Stdout
	if term.IsTerminal(int(os.Stdout.Fd())) {
		out = printable{out}
	}
	_, err = out.Write(text)
	return err
}
