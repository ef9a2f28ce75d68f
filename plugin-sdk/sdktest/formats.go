package sdktest

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/mrt/mrt/internal/csvscan"
	"github.com/mrt/mrt/internal/jsonscan"
)

// CSV reads text with commas and a header as the format "csv" does.
func CSV(name, text string) Input { return CSVOptions{}.CSV(name, text) }

// CSVOptions stand in for input.separator and input.header.
type CSVOptions struct {
	// Separator is a comma if it is zero. Unlike mrt, sdktest does not look for it in the header.
	Separator byte
	// NoHeader makes the first row a record.
	NoHeader bool
	// NullRows makes a row of only separators a record, as it is for a pipeline. A mapper never gets one from mrt.
	NullRows bool
}

// CSV reads text with mrt's own parser. A malformed row fails the run.
func (o CSVOptions) CSV(name, text string) Input {
	in := Input{name: name, keyless: true}
	options := csvscan.Options{Separator: string(cmp.Or(o.Separator, ',')), Header: !o.NoHeader, NullRows: o.NullRows, SureQuoting: true}
	rows, err := csvscan.Each(strings.NewReader(text), options, func(r *csvscan.Reader) bool {
		in.records = append(in.records, inputRecord{Record{Value: string(r.Row)}, r.Offset})
		return true
	})
	in.table, in.err = rows.Table, err
	return in
}

// JSONLines reads text as the format "jsonl" does. A line that is not JSON fails the run.
func JSONLines(name, text string) Input {
	in := Input{name: name, keyless: true}
	for _, line := range Lines(name, text).records {
		if new(jsonscan.Scanner).Scan([]byte(line.Value), nil) {
			in.records = append(in.records, line)
		} else if strings.TrimSpace(line.Value) != "" {
			in.err = fmt.Errorf("the line at offset %d is not JSON", line.offset)
			break
		}
	}
	return in
}

// File is a file on disk as the format "files" gives it: one record, whose value is its absolute path.
func File(path string) Input {
	path, err := filepath.Abs(path)
	return Input{name: path, keyless: true, records: []inputRecord{{Record: Record{Value: path}}}, err: err}
}
