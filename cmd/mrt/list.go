package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/spec"
)

// A listedJob has the fields of a manifest that mrt list prints.
type listedJob struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	State   job.State `json:"state"`
	Code    job.Code  `json:"code,omitempty"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	Spec    string    `json:"spec"`
	Output  string    `json:"output"`
	Until   string    `json:"until,omitempty"`

	title string
}

func listCommand() *cobra.Command {
	c := &cobra.Command{Use: "list", Short: "List a spec's jobs, the newest first", Example: "  mrt list job.toml --all"}
	asJSON := c.Flags().Bool("json", false, `print a JSON object with the array "jobs"; each job has the id, name, state, code, started, seconds, spec, output and until of its manifest`)
	all := c.Flags().Bool("all", false, "list the jobs of every spec that uses the work directory")
	return onSpec(c, func(ctx context.Context, s *spec.Spec) error {
		handles, err := job.List(s, *all)
		jobs := []listedJob{}
		for i := 0; i < len(handles) && err == nil; i++ {
			var m *job.Manifest
			m, err = handles[i].Status(ctx)
			for _, m := range []*job.Manifest{handles[i].RefusedSince(), m} {
				if m != nil {
					jobs = append(jobs, listedJob{m.ID, m.Name, m.State, m.Code, m.Started, m.Seconds, m.Spec, m.Output, m.Until, m.Title()})
				}
			}
		}
		if err != nil {
			return err
		}
		if *asJSON {
			encoder := json.NewEncoder(os.Stdout)
			encoder.SetIndent("", " ")
			return encoder.Encode(map[string][]listedJob{"jobs": jobs})
		}
		w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(w, "ID\tNAME\tSTATE\tSTARTED\tTOOK\tOUTPUT")
		for _, j := range jobs {
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%v\t%s\n", cmp.Or(j.ID, "-"), job.Printable(j.title), j.State, j.Started.Local().Format(time.DateTime), took(j.Seconds), job.Printable(shortPath(j.Output)))
		}
		return w.Flush()
	})
}
