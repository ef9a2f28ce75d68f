package sdktest

import (
	"strings"

	"github.com/mrt/mrt/internal/wire"
)

// An Input is a file in memory. Make one with [Lines], [KeyValues], [CSV], [JSONLines],
// [File], [Records] or [Result.Input].
type Input struct {
	name, tag string
	records   []inputRecord
	orders    map[int]string // by the index of the record
	keyless   bool
	table     *wire.CSVLayout
	err       error // why it cannot be read
}

type inputRecord struct {
	Record
	offset int64
}

// Lines returns an input that holds text as the format "lines" reads it. Here and in the other inputs, name is what
// Record.File returns.
func Lines(name, text string) Input {
	in := Input{name: name, keyless: true}
	for rest, offset := strings.TrimPrefix(text, "\ufeff"), 0; rest != ""; offset = len(text) - len(rest) {
		end := strings.IndexAny(rest, "\r\n")
		if end < 0 {
			end = len(rest)
		}
		in.records = append(in.records, inputRecord{Record{Value: rest[:end]}, int64(offset)})
		rest = strings.TrimPrefix(strings.TrimPrefix(rest[end:], "\r"), "\n")
	}
	return in
}

// KeyValues returns an input that holds text as the format "keyvalue" reads it: each line is cut at its first tab.
func KeyValues(name, text string) Input {
	in := Input{name: name, records: Lines(name, text).records}
	for i := range in.records {
		r := &in.records[i]
		r.Key, r.Value, _ = strings.Cut(r.Value, "\t")
	}
	return in
}

// Records returns an input of keys and values that may hold any bytes. Their offsets are those that they would have in
// [Result.Text].
func Records(name string, records ...Record) Input {
	in, offset := Input{name: name}, 0
	for _, r := range records {
		in.records = append(in.records, inputRecord{r, int64(offset)})
		offset += len(r.Key) + len("\t") + len(r.Value) + len("\n")
	}
	return in
}

// Input returns the result as the input of a later stage. Each record's offset is its index. It keeps the order that
// the reducer, or the mapper of a map-only job, emitted it with.
func (r *Result) Input(name string) Input {
	in := Input{name: name, orders: r.orders}
	for i, record := range r.Records() {
		in.records = append(in.records, inputRecord{record, int64(i)})
	}
	return in
}

// Tagged returns the input with a tag, which a mapper reads with Record.Tag.
func (in Input) Tagged(tag string) Input {
	in.tag = tag
	return in
}

// Tag returns the input's tag.
func (in Input) Tag() string { return in.tag }

// At returns the input with another name. A pipeline takes the values of Hive folders from it, as in "dt=2026-03-01/a".
func (in Input) At(path string) Input {
	in.name = path
	return in
}

// Path returns the input's name.
func (in Input) Path() string { return in.name }
