package sdktest

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/mrt/mrt/internal/csvscan"
	"github.com/mrt/mrt/internal/jsonscan"
)

// CSV returns an input that holds text as the format "csv" reads it, with a header. It finds the separator as a job
// does. [CSVOptions] has other settings. A quoted field may have several lines; for records that input.record_start
// would make of several lines, use [Records].
func CSV(name, text string) Input { return CSVOptions{}.CSV(name, text) }

// CSVOptions stand in for input.separator and input.header.
type CSVOptions struct {
	// Separator is the byte between fields. By default it is found from the first rows, as in a job. Where a job would
	// ask for input.separator, it is a comma.
	Separator byte
	// NoHeader makes the first row a record.
	NoHeader bool
	// NullRows makes a row of only separators a record, as it is for a pipeline. mrt never gives such a row to a
	// mapper.
	NullRows bool
}

// CSV returns an input that holds text as mrt's own CSV parser reads it with these options. A malformed row fails the
// run.
func (o CSVOptions) CSV(name, text string) Input {
	if o.Separator != 0 {
		return o.read(name, text, string(o.Separator))
	}
	found := o.read(name, text, "")
	if found.err != nil {
		if withCommas := o.read(name, text, ","); withCommas.err == nil {
			return withCommas
		}
	}
	return found
}

func (o CSVOptions) read(name, text, separator string) Input {
	in := Input{name: name, keyless: true}
	options := csvscan.Options{Separator: separator, Header: !o.NoHeader, NullRows: o.NullRows, SureQuoting: true}
	rows, err := csvscan.Each(strings.NewReader(text), options, func(r *csvscan.Reader) bool {
		in.records = append(in.records, inputRecord{Record{Value: string(r.Row)}, r.Offset})
		return true
	})
	in.table, in.err = rows.Table, err
	return in
}

// JSONLines returns an input that holds text as the format "jsonl" reads it. A line that is not JSON fails the run.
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

// File returns an input as the format "files" gives it: one record, whose value is the absolute path of a file on disk.
func File(path string) Input {
	path, err := filepath.Abs(path)
	return Input{name: path, keyless: true, records: []inputRecord{{Record: Record{Value: path}}}, err: err}
}
