package main

import (
	"fmt"
	"path/filepath"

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
	c := &cobra.Command{
		Use:               "new DIR",
		Short:             "Start a job: a Go module with code, a test, a spec and some input",
		Example:           "  mrt new traffic\n  mrt new --update-sdk traffic",
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("new takes one directory, and got %d; see mrt new --help", len(args))
			}
			dir := args[0]
			style, purpose, code := scaffold.Typed, "counts hits and bytes by path in access logs", "main.go"
			if mapReduce {
				style = scaffold.MapReduce
			} else if python {
				style, purpose, code = scaffold.Python, "scores documents with a Python script", "score.py, main.go"
			}
			write := func(dir string) ([]string, error) { return scaffold.Create(dir, style) }
			done := fmt.Sprintf(firstSteps, job.Printable(dir), purpose, code)
			if update {
				write, done = scaffold.UpdateSDK, fmt.Sprintf("%s now holds the SDK of mrt %s\n", job.Printable(filepath.Join(dir, scaffold.SDKDir)), release())
			}
			notes, err := write(dir)
			if err != nil {
				return err
			}
			fmt.Print(done)
			for _, note := range notes {
				say(note)
			}
			return nil
		},
	}
	c.Flags().BoolVar(&update, "update-sdk", false, "give the module in DIR this mrt's SDK, and leave its other files alone")
	c.Flags().BoolVar(&mapReduce, "mapreduce", false, "write a mapper and a reducer, in place of a typed pipeline")
	c.Flags().BoolVar(&python, "python", false, "write a pipeline with a step in Python")
	c.MarkFlagsMutuallyExclusive("update-sdk", "mapreduce", "python")
	return c
}
