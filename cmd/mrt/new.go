package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mrt/mrt/cmd/mrt/internal/scaffold"
	"github.com/mrt/mrt/runtime/job"
)

const firstSteps = `Wrote a job to %s, which %s. In that directory:

  go test -trimpath ./...   tests it
  mrt submit --sample 5     tries it on five records
  mrt submit                runs it, and writes out/

Then make %s and job.toml your own.
`

func newCommand() *cobra.Command {
	var update, mapReduce, python bool
	var data job.Data
	c := &cobra.Command{
		Use:               "new DIR",
		Short:             "Start a job: a Go module with code, a test, a spec and some input",
		Example:           "  mrt new traffic\n  mrt new sales --from exports/sales.csv\n  mrt new --update-sdk traffic",
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) > 1 && data.Paths != nil {
				return fmt.Errorf("new takes one directory, and got %d: put a pattern in quotes, or give --from for each path", len(args))
			} else if len(args) != 1 {
				return fmt.Errorf("new takes one directory, and got %d; the path of your data goes after --from; see mrt new --help", len(args))
			}
			dir := args[0]
			switch {
			case data.Paths != nil:
				return newFromData(c.Context(), dir, data)
			case c.Flags().Changed("format") || data.Sets != nil:
				return errors.New("--format and --set say how the data of --from is read: add that, or leave them out")
			case update:
				return updateSDK(dir)
			}
			style, purpose, code := scaffold.Typed, "counts hits and bytes by path in access logs", "main.go"
			if mapReduce {
				style = scaffold.MapReduce
			} else if python {
				style, purpose, code = scaffold.Python, "scores documents with a Python script", "score.py, main.go"
			}
			notes, err := scaffold.Create(dir, style)
			if err != nil {
				return err
			}
			fmt.Printf(firstSteps, job.Printable(dir), purpose, code)
			for _, note := range notes {
				say(note)
			}
			return nil
		},
	}
	c.Flags().BoolVar(&update, "update-sdk", false, "give the existing module in DIR this mrt's SDK, and write no job")
	c.Flags().BoolVar(&mapReduce, "mapreduce", false, "write a mapper and a reducer on bytes, in place of a pipeline")
	c.Flags().BoolVar(&python, "python", false, "write a pipeline with a step in Python")
	c.Flags().StringArrayVar(&data.Paths, "from", nil, "write a pipeline that reads the data at `PATH`; may be repeated")
	dataFlags(c, &data)
	for _, name := range []string{"format", "set"} {
		flag := c.Flags().Lookup(name)
		flag.Usage = "with --from: " + flag.Usage
	}
	c.MarkFlagsMutuallyExclusive("update-sdk", "mapreduce", "python", "from")
	return c
}

// newFromData creates nothing unless every file of the sample can be read.
func newFromData(ctx context.Context, dir string, data job.Data) error {
	if err := scaffold.CheckEmpty(dir); err != nil {
		return err
	}
	schema, err := job.Describe(ctx, data)
	if err != nil {
		return err
	}
	if reportFaults(schema.Account) != nil {
		return errors.New(`no job was written, since it could not read all the data: mend those files, or leave them out with --set 'input.exclude=["NAME"]'`)
	}
	notes, err := scaffold.CreateFrom(dir, schema)
	if err != nil {
		return err
	}
	sayNotes(schema)
	if schema.ReadsStdin() {
		notes = append(notes, "the job reads standard input, so pipe the data into mrt submit, or name its files in job.toml")
	}
	for _, note := range notes {
		say(note)
	}
	fmt.Printf(firstSteps, job.Printable(dir), "reads your data and counts its rows", "main.go")
	return nil
}
