// Package table prints rows of users' text in aligned columns.
package table

import (
	"bufio"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"

	"github.com/mrt/mrt/runtime/job"
)

const (
	gap = "  "
	// narrowest is the least width that a column is cut to. Columns that still do not fit go into a further table.
	narrowest = 24
	// widest is where a cell is cut however wide the terminal is.
	widest = 200
)

var (
	oneLine = strings.NewReplacer("\n", `\n`, "\t", `\t`)
	number  = regexp.MustCompile(`^(|null|NA|[<>]?[-+]?\d[\d,]*(\.\d+)?([eE][-+]?\d+)?%?)$`)
)

// Width returns how many characters fit on a line of a file, or 0 if it is no terminal.
func Width(f *os.File) int {
	if !term.IsTerminal(int(f.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

type column struct {
	cells     []string // the first is the column's name
	width     int
	isNumbers bool
}

// Write prints a table whose lines are at most width wide, or of any width if that is 0. Cells are escaped, and cut if need be. The
// columns that still do not fit follow in further tables. A row may have fewer cells than there are names.
func Write(w io.Writer, names []string, rows [][]string, width int) error {
	columns := make([]column, len(names))
	for i, name := range names {
		c := &columns[i]
		c.add(name)
		c.isNumbers = len(rows) > 0
		for _, row := range rows {
			cell := ""
			if i < len(row) {
				cell = row[i]
			}
			c.add(cell)
			c.isNumbers = c.isNumbers && number.MatchString(cell)
		}
	}
	out := bufio.NewWriter(w)
	for len(columns) > 0 {
		n := len(columns)
		if width > 0 {
			n = fit(columns, width)
		}
		writeColumns(out, columns[:n])
		if columns = columns[n:]; len(columns) > 0 {
			_ = out.WriteByte('\n') // Flush has the error
		}
	}
	return out.Flush()
}

func (c *column) add(cell string) {
	const enoughBytes = 16 * widest
	if strings.TrimSpace(cell) != cell { // the padding would hide those spaces, which are often why keys do not match
		cell = `"` + cell + `"`
	}
	cell = oneLine.Replace(job.Printable(cell[:min(len(cell), enoughBytes)]))
	c.cells, c.width = append(c.cells, cell), max(c.width, min(runewidth.StringWidth(cell), widest), 1)
}

// fit returns how many of the columns go on one line, and cuts the widest of those until they do.
func fit(columns []column, width int) (n int) {
	total := func(columns []column, limit int) int {
		sum := -len(gap)
		for _, c := range columns {
			sum += len(gap) + min(c.width, limit)
		}
		return sum
	}
	for n = 1; n < len(columns) && total(columns[:n+1], narrowest) <= width; {
		n++
	}
	limit := widest
	for limit > 1 && total(columns[:n], limit) > width {
		limit--
	}
	for i := range n {
		columns[i].width = min(columns[i].width, limit)
	}
	return n
}

func writeColumns(out *bufio.Writer, columns []column) {
	cells := make([]string, len(columns))
	for i := range columns {
		c := &columns[i]
		c.cells = slices.Insert(c.cells, 1, strings.Repeat("-", c.width))
	}
	for row := range columns[0].cells {
		for i, c := range columns {
			cell := runewidth.Truncate(c.cells[row], c.width, "…")
			cells[i] = runewidth.FillRight(cell, c.width)
			if c.isNumbers {
				cells[i] = runewidth.FillLeft(cell, c.width)
			}
		}
		_, _ = out.WriteString(strings.TrimRight(strings.Join(cells, gap), " ") + "\n") // Flush has the error
	}
}
