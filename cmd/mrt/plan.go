package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/spec"
)

func planCommand() *cobra.Command {
	var asJSON bool
	o := job.Options{Notice: say}
	c := onSpec(&cobra.Command{
		Use:     "plan",
		Short:   "Show a job's tasks, memory, settings and splits without running it",
		Example: "  mrt plan job.toml --json",
	}, func(ctx context.Context, s *spec.Spec) error {
		extendSDK(pluginsOf(s), false)
		p, err := job.Plan(ctx, s, o)
		if err != nil {
			return err
		}
		if !asJSON {
			return printPlan(p)
		}
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", " ")
		return encoder.Encode(p)
	})
	c.Flags().BoolVar(&asJSON, "json", false, "print the whole plan as JSON")
	c.Flags().BoolVar(&o.KeepFinished, "keep-finished", false, "show what mrt submit --keep-finished would reuse")
	c.Flags().StringVar(&o.RedoFrom, "redo-from", "", "show what mrt submit --redo-from `STEP` would reuse")
	return c
}

// shortPath shortens a path below the current directory.
func shortPath(path string) string {
	here, _ := os.Getwd() // without it the path stays as it is
	if short, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}

// printForecast groups the tasks by why they would run.
func printForecast(w io.Writer, tasks []job.Forecast) {
	var reasons []string
	byReason := map[string][]string{}
	for _, t := range tasks {
		if byReason[t.Reason] == nil && !t.Reused {
			reasons = append(reasons, t.Reason)
		}
		byReason[t.Reason] = append(byReason[t.Reason], t.ID)
	}
	fmt.Fprintf(w, "%d of %s would be reused\n", len(byReason[""]), count(len(tasks), "task"))
	for _, reason := range reasons {
		ids := byReason[reason]
		named := strings.Join(ids[:min(len(ids), 3)], ", ")
		if len(ids) > 3 {
			named += ", ..."
		}
		fmt.Fprintf(w, "  %s would run (%s): %s\n", count(len(ids), "task"), named, reason)
	}
}

func printSteps(w io.Writer, p *job.Pipeline) {
	fmt.Fprintln(w, "\nSTEP\tSTAGE\tSOURCE")
	for _, step := range p.Steps {
		fmt.Fprintf(w, "%s\t%s\t%s\n", job.Printable(step.Name), job.Printable(step.Stage), job.Printable(step.Place))
	}
	for _, join := range p.Joins {
		fmt.Fprintln(w, job.Printable(describeJoin(join)))
	}
	if len(p.Columns) > 0 {
		fmt.Fprintf(w, "columns: %s\n", job.Printable(strings.Join(p.Columns, ", ")))
	}
}

func printPlan(p *job.Preview) error {
	const mostSplits = 50
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, s := range p.Stages {
		if s.Round > 1 {
			continue
		}
		if s.Round == 1 {
			fmt.Fprintf(w, "stage %s, in each round: ", s.Name)
		} else if len(p.Stages) > 1 {
			fmt.Fprintf(w, "stage %s: ", s.Name)
		}
		if s.Files > 0 || s.MapTasks == 0 {
			fmt.Fprintf(w, "%s, %s: ", count(s.Files, "file"), size(s.Bytes))
		}
		fmt.Fprintf(w, "%s and %s%s\n", count(s.MapTasks, "map task"), count(s.ReduceTasks, "reduce task"), map[bool]string{true: ", at a guess"}[s.Guessed])
	}
	if b := p.Budget; b != nil {
		ib := func(n int64) string { return humanize.IBytes(uint64(n)) }
		fmt.Fprintf(w, "%s of memory: %s, each with %s to sort in and %s for each plugin; records up to %s\n",
			ib(b.Memory), count(b.Workers, "worker"), ib(b.SortBuffer), ib(b.TaskMemory), ib(b.MaxRecord))
	}
	printForecast(w, p.Tasks)
	for _, warning := range p.Warnings {
		fmt.Fprintf(w, "warning: %s\n", job.Printable(warning))
	}
	if p.Pipeline != nil {
		printSteps(w, p.Pipeline)
	}
	fmt.Fprintln(w, "\nSETTING\tFROM\tVALUE")
	for _, s := range p.Settings {
		fmt.Fprintf(w, "%s\t%s\t%s\n", job.Printable(s.Key), job.Printable(shortPath(s.Layer)), job.Printable(s.Value))
	}
	fmt.Fprintln(w, "\nTASK\tSTART\tLENGTH\tPATH")
	for _, s := range p.Splits[:min(len(p.Splits), mostSplits)] {
		fmt.Fprintf(w, "%s\t%d\t%d\t%s\n", s.Task, s.Start, s.Length, job.Printable(shortPath(s.Path)))
	}
	if more := len(p.Splits) - mostSplits; more > 0 {
		fmt.Fprintf(w, "and %s; --json lists all\n", count(more, "smaller split"))
	}
	return w.Flush()
}
