package sdktest

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/mrt/mrt/plugin-sdk/wire"
)

// CSV reads text with commas and a header as the format "csv" does.
func CSV(name, text string) Input { return CSVOptions{}.CSV(name, text) }

// CSVOptions stand in for input.separator and input.header.
type CSVOptions struct {
	// Separator is a comma if it is zero. Unlike mrt, sdktest does not look for it in the header.
	Separator byte
	// NoHeader makes the first row a record.
	NoHeader bool
}

// CSV reads text that keeps to RFC 4180, with LF or CRLF. A malformed row fails the run.
func (o CSVOptions) CSV(name, text string) Input {
	in := Input{name: name, keyless: true, table: &wire.Table{Separator: cmp.Or(o.Separator, ',')}}
	body := strings.TrimPrefix(text, "\ufeff")
	reader := csv.NewReader(strings.NewReader(body))
	reader.Comma, reader.FieldsPerRecord = rune(in.table.Separator), -1
	for width := 0; ; {
		start := reader.InputOffset()
		fields, err := reader.Read()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				in.err = fmt.Errorf("input %s: %w", name, err)
			}
			return in
		}
		ended := strings.TrimLeft(body[start:reader.InputOffset()], "\r\n")
		offset := int64(len(text)-len(body)-len(ended)) + reader.InputOffset()
		switch row := strings.TrimRight(ended, "\r\n"); {
		case strings.Trim(row, " "+string(reader.Comma)) == "":
		case width == 0 && !o.NoHeader:
			width, in.table.Columns = len(fields), columnNames(fields)
		case width > 0 && len(fields) != width:
			in.err = fmt.Errorf("input %s: the row at offset %d has %d fields, and the header has %d", name, offset, len(fields), width)
			return in
		default:
			in.records = append(in.records, inputRecord{Record{Value: row}, offset})
		}
	}
}

func columnNames(header []string) []string {
	named := 0
	for i := range header {
		header[i] = strings.TrimSpace(header[i])
		if header[i] != "" {
			named = i + 1
		}
	}
	return header[:named]
}

// JSONLines reads text as the format "jsonl" does. A line that is not JSON fails the run.
func JSONLines(name, text string) Input {
	in := Input{name: name, keyless: true}
	for _, line := range Lines(name, text).records {
		if json.Valid([]byte(line.Value)) {
			in.records = append(in.records, line)
		} else if strings.TrimSpace(line.Value) != "" {
			in.err = fmt.Errorf("input %s: the line at offset %d is not JSON", name, line.offset)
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
