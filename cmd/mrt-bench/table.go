package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// printTables writes Markdown, aligned so that it reads in a terminal too.
func (r results) printTables(w io.Writer) {
	for _, s := range r.Suites {
		fmt.Fprintf(w, "\n### %s, %s\n\n%s, %d cores, %s, %s.\n", s.Name, decimalSize(s.Megabytes), s.CPU, s.Cores, s.System, s.Date)
		for _, name := range slices.Sorted(maps.Keys(s.Versions)) {
			fmt.Fprintf(w, "- %s: %s\n", name, s.Versions[name])
		}
		if s.Name == publicSuiteName {
			s.printQueries(w)
		} else {
			s.printFigures(w)
		}
		if len(s.Missing) > 0 {
			fmt.Fprintf(w, "\nNot found: %s.\n", strings.Join(s.Missing, ", "))
		}
		if len(s.Failed) > 0 {
			fmt.Fprintf(w, "\nFailed: %s.\n", strings.Join(s.Failed, "; "))
		}
	}
}

func (s suite) printFigures(w io.Writer) {
	rows := [][]string{{"Case", "Run", "Median time", "CPU time", "Runs", "Peak memory", "Temporary files / input", "Serial"}}
	for _, m := range s.Measurements {
		rows = append(rows, []string{m.Case, m.Label, m.timeText(), m.cpuText(), fmt.Sprint(len(m.Seconds)), m.peakText(), m.tempFilesText(), m.serialText()})
	}
	printTable(w, rows)
	rows = [][]string{{"Case", "Measure", "Figure", "Target", "Result"}}
	for _, r := range s.Ratios {
		rows = append(rows, []string{r.Case, r.Measure, strings.TrimSuffix(fmt.Sprintf("%.2f", r.Value), ".00"), r.Target, r.Verdict})
	}
	printTable(w, rows)
}

// printTable prints nothing if there is only the heading.
func printTable(w io.Writer, rows [][]string) {
	if len(rows) == 1 {
		return
	}
	rule := make([]string, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			rule[i] = strings.Repeat("-", max(len(rule[i]), utf8.RuneCountInString(cell)))
		}
	}
	fmt.Fprintln(w)
	for _, row := range slices.Insert(rows, 1, rule) {
		for i, cell := range row {
			fmt.Fprintf(w, "| %-*s ", len(rule[i]), cell)
		}
		fmt.Fprintln(w, "|")
	}
}

func (m measurement) timeText() string {
	if m.Median < 1 {
		return fmt.Sprintf("%.3f s", m.Median)
	}
	return fmt.Sprintf("%.2f s", m.Median)
}

func (m measurement) cpuText() string {
	if m.CPU == 0 {
		return ""
	}
	return fmt.Sprintf("%.2f s", m.CPU)
}

func (m measurement) peakText() string {
	if m.PeakMemory == 0 {
		return "not measured"
	}
	return fmt.Sprintf("%.0f MiB", float64(m.PeakMemory)/mib)
}

func (m measurement) serialText() string {
	if m.Serial == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f%%", 100*m.Serial)
}

func (m measurement) tempFilesText() string {
	switch {
	case m.PeakScratch == 0:
		return ""
	case m.PeakScratch > 1000*m.InputBytes: // the input is next to nothing, so a ratio would be meaningless
		return fmt.Sprintf("%.0f MB in all", float64(m.PeakScratch)/1e6)
	}
	return fmt.Sprintf("%.2f", float64(m.PeakScratch)/float64(m.InputBytes))
}

func decimalSize(megabytes int) string {
	if megabytes%1000 == 0 {
		return fmt.Sprint(megabytes/1000, " GB")
	}
	return fmt.Sprint(megabytes, " MB")
}
