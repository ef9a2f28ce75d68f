package main

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/mrt/mrt/runtime/job"
)

// stepLines returns a table of the rows into and out of each step, under a line of headings.
func stepLines(p *job.Pipeline) []string {
	steps := p.Outline()
	width := len("step")
	for _, s := range steps {
		width = max(width, len(s.Name))
	}
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 0, ' ', tabwriter.AlignRight)
	fmt.Fprintf(w, "%-*s\t  rows in\t  rows out\t\n", width, "")
	for _, s := range steps {
		var in, out string
		if s.Rows != nil {
			in = humanize.Comma(s.Rows.In)
		}
		if s.Rows != nil && s.Rows.Out != nil {
			out = humanize.Comma(*s.Rows.Out)
		}
		fmt.Fprintf(w, "%-*s\t  %s\t  %s\t  %s\n", width, s.Name, in, out, remarkOn(s))
	}
	_ = w.Flush() // it writes to memory, which cannot fail
	var lines []string
	for line := range strings.Lines(table.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
}

func remarkOn(s job.Step) string {
	if s.Rows == nil {
		return ""
	}
	var remarks []string
	if s.Rows.Left != nil {
		remarks = append(remarks, "left "+s.Rows.Left.String(), "right "+s.Rows.Right.String())
	}
	if s.Loop != "" {
		remarks = slices.Insert(remarks, 0, "in all rounds")
	}
	return strings.Join(remarks, "; ")
}
