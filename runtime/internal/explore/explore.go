// Package explore looks at data that has no spec yet. It lists a few of the files, finds their format, and reads a sample
// with the readers and the binder that a job would use. The same data always gives the same sample.
package explore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/mrt/mrt/internal/spelling"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/escape"
	"github.com/mrt/mrt/runtime/internal/infer"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/spec"
)

// A Request names some data.
type Request struct {
	Paths  []string  // as in input.paths, from the current directory
	Format string    // a value of input.format, or "tsv"; empty for what the files' names and content show
	Sets   []string  // other settings, as in "input.header=false"
	Stdin  io.Reader // what the path "-" stands for
}

// An Account says what was read, and what went wrong.
type Account struct {
	Sampled string // a sentence on how much was read
	// Settings are the detected or given settings that a spec needs in order to read the data in the same way.
	Settings []spec.Setting
	Warnings []string
	// BadRecords and BadFiles have a message for each bad record or file, which names its place.
	BadRecords, BadFiles []string
}

// A dataset is an input whose files have been chosen, and whose format is known.
type dataset struct {
	Request
	setKeys []string
	own     map[string]string // the detected settings, in TOML by their keys
	spec    *spec.Spec
	in      spec.Input
	options desc.ReadOptions
	listing input.Listing
	stdin   *stdinReader
	lines   lineFinder

	topName string // the name of the file or member from which the format was detected
	top     []byte

	mu        sync.Mutex
	documents []string // the patterns of the documents, such as README, that have been left out
}

// prepare makes the spec by which the files are listed.
func prepare(r Request) (d *dataset, err error) {
	d = &dataset{Request: r, own: map[string]string{pathsKey: inTOML(r.Paths), recursiveKey: inTOML(true)}}
	if d.setKeys, err = r.check(); err != nil {
		return nil, err
	}
	switch r.Format {
	case "":
		return d, d.loadAnyFormat()
	case tsv:
		d.own[formatKey], d.own[separatorKey] = inTOML(spec.CSV), inTOML("\t")
	default:
		d.own[formatKey] = inTOML(r.Format)
	}
	return d, d.load()
}

// open lists some of the files, and detects the settings that the user has not given.
func (d *dataset) open(ctx context.Context, choice input.FileChoice, stdin *stdinReader) (err error) {
	in := d.in
	if choice.Spread { // a small split size has an object sniffed whenever it is large enough to be sampled at several places
		in.SplitMin, in.SplitMax = 0, leastPlace
	}
	d.stdin, d.lines = stdin, lineFinder{ctx: ctx, options: &d.options}
	if d.listing, err = input.ListSome(ctx, in, stdin.file, choice); err != nil {
		return err
	}
	if len(d.listing.Files) == 0 {
		return errors.New(d.listing.WhyNone)
	}
	return d.detect(ctx)
}

// documentPatterns match the files that often lie beside data, but are not data.
var documentPatterns = []string{"README*", "LICENSE*", "*.md"}

// isDocument reports whether a file or a member is left out as documentation, and records that it was. The format
// "lines" leaves nothing out.
func (d *dataset) isDocument(name string) bool {
	pattern := d.documentPattern(name)
	if pattern == "" || d.in.Format == spec.Lines {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.documents = slices.Compact(slices.Sorted(slices.Values(append(d.documents, pattern))))
	return true
}

// documentPattern returns the pattern that marks a file as documentation, or "". A file that the user has named, or whose suffix
// is a data format's, has none.
func (d *dataset) documentPattern(name string) string {
	base := path.Base(blob.WithoutQuery(name))
	if formatOfName(base) != "" || slices.ContainsFunc(d.Paths, func(typed string) bool { return path.Base(typed) == base }) {
		return ""
	}
	for _, pattern := range documentPatterns {
		if matches, _ := path.Match(pattern, base); matches {
			return pattern
		}
	}
	return ""
}

// inferOptions returns the options for package infer. It first sets input.decimal, if the sample needs that and shows which mark is meant.
func (d *dataset) inferOptions(s *sample) (o infer.Options, err error) {
	if d.in.Format == spec.CSV && d.in.Decimal == "" {
		if mark := infer.DecimalMark(s.files, s.records); mark != spelling.Unstated {
			d.own["input.decimal"] = inTOML(string(rune(mark)))
			err = d.load()
		}
	}
	if d.in.Decimal != "" {
		o.Mark = spelling.DecimalMark(d.in.Decimal[0])
	}
	o.Nulls, o.Numbered = d.in.Nulls, d.in.Format == spec.CSV && !d.in.Header && d.in.Columns == nil
	return o, err
}

// account describes a sample. If no record could be read, it returns the first reason as an error.
func (d *dataset) account(s *sample, sampled string) (Account, error) {
	a := Account{Sampled: sampled, Settings: d.settings(), Warnings: slices.Concat(d.listing.Warnings, s.warnings)}
	if d.documents != nil {
		a.Warnings = append(a.Warnings, fmt.Sprintf("files such as %s are not data and are left out, as a job does with input.exclude = %s", d.documents[0], inTOML(d.documents)))
	}
	if bytes.IndexByte(d.top, 0) >= 0 && d.in.Format != spec.Parquet && d.in.Format != spec.WARC {
		a.Warnings = append(a.Warnings, escape.Name(shortName(d.topName))+" has zero bytes, so it may be no text; for UTF-16 with no byte-order mark, use --set input.encoding=utf-16le")
	}
	d.lines.sought = 0 // the bad records get their own allowance of line numbers, apart from the notes
	for _, bad := range s.bad {
		a.BadRecords = append(a.BadRecords, bad.String())
	}
	for _, fault := range s.faults {
		if !slices.Contains(a.BadFiles, fault.Error()) { // a fault at the top of a file is met once for each place sampled in it
			a.BadFiles = append(a.BadFiles, fault.Error())
		}
	}
	switch {
	case len(s.records) > 0:
		return a, nil
	case s.faults != nil:
		return a, withRemedy(s.faults[0], d.in.Format)
	case s.bad != nil:
		return a, withRemedy(fmt.Errorf("no record could be read; the first is in %s", a.BadRecords[0]), d.in.Format)
	}
	return a, nil
}

// withRemedy adds to an error how to change a setting, for a user who has no spec.
func withRemedy(err error, format spec.InputFormat) error {
	remedy := fmt.Sprintf("The data was taken for %s; --format names another format", format)
	if strings.Contains(err.Error(), "input.") {
		remedy += ", and --set KEY=VALUE gives a setting"
	}
	return fmt.Errorf("%w\n%s", err, remedy)
}
