package driver

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/manifest"
)

// fieldReports merges the reports of all tasks on which fields they found in the input.
func (g *taskGraph) fieldReports() (all []wire.FieldReport) {
	index := map[[3]string]int{}
	for t := range g.plan.Tasks {
		for _, report := range g.resultOf(t).Fields {
			at, known := index[[3]string{report.Step, report.Field, report.Name}]
			if !known {
				index[[3]string{report.Step, report.Field, report.Name}], all = len(all), append(all, report)
				continue
			}
			all[at].Found, all[at].Nearest = all[at].Found || report.Found, names.Nearer(report.Name, all[at].Nearest, report.Nearest)
		}
	}
	return all
}

// checkFields warns of each field that no record of a finished job had. It refuses a step that found none of its
// fields, and a name in input.columns that no file had. It also refuses a misspelt field whose column went into a
// flow.Rest, since the job may be meant to mask that column. A trial only gets warnings, since it may not have reached
// the records that have the fields.
func (d *Driver) checkFields() error {
	reports := d.graph.fieldReports()
	for _, r := range reports {
		if r.Found {
			continue
		}
		if r.Step == "" {
			problem := fmt.Sprintf("%s names %q, which no file has among its columns and the members of its structs; letter case counts", r.Field, r.Name)
			if d.options.Trial == 0 {
				return manifest.BadInput.Wrap(errors.New(problem))
			}
			d.ledger.warn(problem)
			continue
		}
		missed := fmt.Sprintf("%s (%q)", r.Field, r.Name)
		if r.Nearest != "" {
			missed += fmt.Sprintf("; the nearest name in the data is %q", r.Nearest)
		}
		if d.options.Trial == 0 && !slices.ContainsFunc(reports, func(other wire.FieldReport) bool { return other.Step == r.Step && other.Found }) {
			return manifest.BadCode.Wrap(fmt.Errorf("step %s: no record had any of the row's fields, such as %s: correct their names or tags; "+
				"if the records lie in an array inside each document, name that in input.records; for CSV, check input.header and input.separator", r.Step, missed))
		}
		if d.options.Trial == 0 && r.BesideRest && names.MayBeMisspelt(r.Name, r.Nearest) {
			return manifest.BadCode.Wrap(fmt.Errorf("step %s: no record had the field %s, which flow.Rest would pass on unchanged: "+
				"correct the field's name or tag; if that is another column, give it a field too", r.Step, missed))
		}
		d.ledger.warn(fmt.Sprintf("step %s: no record had the field %s", r.Step, missed))
	}
	return nil
}
