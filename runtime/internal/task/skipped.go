package task

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// A SkippedRecord is a line of _skipped.jsonl. A name or a record that is not valid UTF-8 is also
// given in base64, to keep its exact bytes.
type SkippedRecord struct {
	File        string `json:"file"`
	FileBytes   []byte `json:"file_base64,omitempty"`
	Offset      int64  `json:"offset"`
	Line        int64  `json:"line,omitempty"`
	Record      string `json:"record"`
	RecordBytes []byte `json:"record_base64,omitempty"`
	Reason      string `json:"reason"`
	Step        string `json:"step,omitempty"` // the step that failed, in a pipeline
	// A task knows only the line within its split, so its own list has these two in place of Line. The
	// commit adds the lines above the split.
	SplitStart  int64 `json:"split_start,omitempty"`
	LineInSplit int64 `json:"line_in_split,omitempty"`
}

// Place returns the record's place.
func (r *SkippedRecord) Place() desc.RecordPosition {
	if r.FileBytes != nil {
		return desc.RecordPosition{File: string(r.FileBytes), Offset: r.Offset}
	}
	return desc.RecordPosition{File: r.File, Offset: r.Offset}
}

// SetLine notes the record's line.
func (r *SkippedRecord) SetLine(line desc.Line) {
	if line.From == 0 {
		r.Line, r.SplitStart, r.LineInSplit = line.Number, 0, 0
	} else {
		r.Line, r.SplitStart, r.LineInSplit = 0, line.From, line.Number
	}
}

// RewriteSkipped copies a list of skipped records, and lets edit change each.
func RewriteSkipped(to io.Writer, from io.Reader, edit func(*SkippedRecord)) error {
	decoder, encoder := json.NewDecoder(bufio.NewReaderSize(from, 64<<10)), json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	for {
		var record SkippedRecord
		if err := decoder.Decode(&record); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		edit(&record)
		if err := encoder.Encode(record); err != nil {
			return err
		}
	}
}
