package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mrt/mrt/cmd/mrt/internal/table"
	"github.com/mrt/mrt/runtime/job"
)

// dataFlags adds the flags that say how data without a spec is read.
func dataFlags(c *cobra.Command, data *job.Data) {
	c.Flags().StringVar(&data.Format, "format", "", "read the data as `FORMAT`: csv, tsv, jsonl, json, parquet, warc or lines, whatever its names and content suggest")
	c.Flags().StringArrayVar(&data.Sets, "set", nil, "a setting of a spec's [input], [runtime] or [env], written as `a.b=v`; may be repeated")
	formats := strings.Fields("csv tsv jsonl json parquet warc lines")
	_ = c.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func somePaths(c *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("%s takes a file, a folder, a pattern, a URL or - for standard input; see %s --help", c.Name(), c.CommandPath())
	}
	return nil
}

func headCommand() *cobra.Command {
	var data job.Data
	var n int
	c := &cobra.Command{
		Use:     "head PATH...",
		Short:   "Print the first rows of some data",
		Example: "  mrt head sales.csv.gz\n  mrt head -n 100 s3://logs/events | jq .user\n  mrt head export.txt --format csv --set input.skip_rows=2",
		Args:    somePaths,
		RunE: func(c *cobra.Command, args []string) error {
			if n < 1 {
				return fmt.Errorf("-n is %d: give a number of rows, 1 or more", n)
			}
			data.Paths = args
			rows, err := job.Head(c.Context(), data, n)
			if err == nil {
				err = printRows(rows)
			}
			if err != nil {
				return err
			}
			say(howRead(rows.Account))
			return reportFaults(rows.Account)
		},
	}
	c.Flags().IntVarP(&n, "rows", "n", 10, "print `N` rows")
	dataFlags(c, &data)
	return c
}

func printRows(rows *job.FirstRows) error {
	if width := table.Width(os.Stdout); width > 0 {
		return table.Write(os.Stdout, rows.Columns, rows.Cells, width)
	}
	out := bufio.NewWriter(os.Stdout)
	for _, line := range rows.JSON {
		fmt.Fprintf(out, "%s\n", line)
	}
	return out.Flush()
}

func schemaCommand() *cobra.Command {
	var data job.Data
	var asGo bool
	c := &cobra.Command{
		Use:        "schema PATH...",
		Short:      "Describe the fields of some data",
		SuggestFor: []string{"describe"},
		Example:    "  mrt schema events\n  mrt schema --go 'logs/*.jsonl.zst'",
		Args:       somePaths,
		RunE: func(c *cobra.Command, args []string) error {
			data.Paths = args
			schema, err := job.Describe(c.Context(), data)
			if err != nil {
				return err
			}
			show := printFields
			if asGo {
				show = printStruct
			}
			if err := show(schema); err != nil {
				return err
			}
			return reportFaults(schema.Account)
		},
	}
	c.Flags().BoolVar(&asGo, "go", false, "print the Go struct with which flow.Read reads the data, in place of the table")
	dataFlags(c, &data)
	return c
}

func printFields(schema *job.Schema) error {
	var rows [][]string
	for _, f := range schema.Fields {
		rows = append(rows, []string{f.Path, f.Type, shareOfNulls(f), f.Example})
	}
	if err := table.Write(os.Stdout, []string{"field", "type", "nulls", "example"}, rows, table.Width(os.Stdout)); err != nil {
		return err
	}
	text := "\n"
	for _, note := range schema.Notes {
		text += note + "\n"
	}
	_, err := fmt.Println(job.Printable(text + howRead(schema.Account)))
	return err
}

// shareOfNulls formats a field's share of nulls. It prints 0% only for none, and 100% only for all.
func shareOfNulls(f job.Field) string {
	switch percent := 100 * float64(f.Nulls) / float64(f.Count); {
	case f.Count == 0:
		return ""
	case percent > 0 && percent < 1:
		return "<1%"
	case percent > 99 && percent < 100:
		return ">99%"
	default:
		return fmt.Sprintf("%.0f%%", percent)
	}
}

func printStruct(schema *job.Schema) error {
	declarations, _, err := schema.Go()
	if err == nil {
		_, err = fmt.Print(declarations)
	}
	sayNotes(schema)
	return err
}

func sayNotes(schema *job.Schema) {
	sayFirst(schema.Notes, "", "note", "which mrt schema lists")
	say(howRead(schema.Account))
}

// howRead says what was sampled, and with which settings.
func howRead(r job.Reading) string {
	var settings []string
	for _, s := range r.Settings {
		if strings.HasPrefix(s.Key, "input.") { // a variable's value may be a secret
			settings = append(settings, s.Key+" = "+s.Value)
		}
	}
	return r.Sampled + ", with " + strings.Join(settings, ", ")
}

// reportFaults prints the warnings, the bad records and the bad files, and returns exitFailed if a file could not be read.
func reportFaults(r job.Reading) error {
	sayFirst(r.Warnings, "warning: ", "warning", "")
	sayFirst(r.BadRecords, "bad record in ", "bad record", "")
	sayFirst(r.BadFiles, "", "bad file", "")
	if len(r.BadFiles) > 0 {
		return exitFailed
	}
	return nil
}

// sayFirst says the first few of some messages, and counts the others.
func sayFirst(messages []string, prefix, noun, where string) {
	const most = 10
	for _, message := range messages[:min(len(messages), most)] {
		say(prefix + message)
	}
	if len(messages) > most {
		say(strings.TrimSuffix("and "+count(int64(len(messages)-most), "more "+noun)+", "+where, ", "))
	}
}
