package input

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/escape"
)

const maxWarnings = 5

// Check lists the files that cannot be read, going by what the listing found, and warns of binary files of zero bytes.
// Damage is left to the tasks, so that one run names all of it.
func Check(files []desc.InputFile, o desc.ReadOptions) (warnings []string, refused []desc.BadFile, err error) {
	var empty int
	for i := range files {
		f := &files[i]
		if refusal := refusalOf(f, o); refusal != nil && f.Damage == nil {
			bad, ok := BadFile(refusal)
			if !ok {
				return nil, nil, refusal
			}
			refused = append(refused, bad)
		} else if named := namedType(f.Path); f.Size == 0 && !f.Opaque && named != filetype.Plain {
			empty++
			if empty <= maxWarnings {
				warnings = append(warnings, fmt.Sprintf("input %s: a compressed or binary file of zero bytes has no records", escape.Name(f.Path)))
			}
		}
	}
	if empty > maxWarnings {
		warnings = append(warnings, fmt.Sprintf("compressed or binary files of zero bytes: %d more", empty-maxWarnings))
	}
	return warnings, refused, nil
}

// refusalOf returns the reason why the file cannot be read, if planning found one.
func refusalOf(f *desc.InputFile, o desc.ReadOptions) error {
	switch {
	case f.Errno != 0:
		if target, err := os.Readlink(f.Path); err == nil && isMissing(syscall.Errno(f.Errno)) {
			return inFile(f.Path, textscan.Damage(-1, "is a link to %s, which does not exist", escape.Name(target)))
		}
		return accessError(f.Path, syscall.Errno(f.Errno))
	case f.Damage != nil:
		return ErrorOf(*f.Damage)
	case f.Size == 0, f.Opaque, f.Unsniffed, o.Decoder != nil, f.Content.Packed():
		return nil
	}
	return inFile(f.Path, wrongType(f.Content, o))
}

// wrongType returns an error if the input's format cannot read a file of the given type.
func wrongType(kind filetype.Type, o desc.ReadOptions) error {
	switch {
	case kind == TraitsOf(o.Format).Stored, kind == filetype.Plain: // a binary format reports by itself that a plain file is not of its type
		return nil
	case kind == filetype.Parquet:
		return textscan.Damage(-1, `holds Parquet data; set input.format = "parquet"`)
	case kind == filetype.UTF32:
		return textscan.Damage(-1, `holds UTF-32 text; set input.decoder = ["iconv", "-f", "UTF-32", "-t", "UTF-8"]`)
	}
	return textscan.Damage(-1, `holds %s data, which mrt does not read; set input.decoder to a command that prints it as text, or open it in the mapper, with input.format = "files", or in flow.Decode, with "bytes"`, kind)
}

// BadFile returns the file that an error blames, if a job could go on without that file.
func BadFile(err error) (desc.BadFile, bool) {
	if e, ok := errors.AsType[*Error](err); ok && e.Damaged {
		return desc.BadFile{RecordPosition: e.Place(), Problem: e.Problem}, true
	}
	return desc.BadFile{}, false
}

// TooManyBad is the error for more bad files than runtime.skip_files allows.
func TooManyBad(bad []desc.BadFile, allowed int) error {
	const shown = 100
	var list string
	for _, f := range bad[:min(len(bad), shown)] {
		list += "\n  " + ErrorOf(f).Error()
	}
	if len(bad) > shown {
		list += fmt.Sprintf("\n  and %d more", len(bad)-shown)
	}
	remedy := fmt.Sprintf("mend them or the settings, leave them out with input.exclude, or set runtime.skip_files = %d to go on without them", len(bad))
	switch {
	case len(bad) == 1:
		return fmt.Errorf("%w\nMend it or the settings, leave it out with input.exclude, or set runtime.skip_files = 1 to go on without it", ErrorOf(bad[0]))
	case allowed > 0:
		return fmt.Errorf("%d input files cannot be read, and runtime.skip_files is %d; %s:%s", len(bad), allowed, remedy, list)
	}
	return fmt.Errorf("%d input files cannot be read; %s:%s", len(bad), remedy, list)
}

// ErrorOf is the inverse of [BadFile].
func ErrorOf(f desc.BadFile) error {
	return &Error{Path: f.File, Offset: f.Offset, Line: f.Line.Number, Problem: f.Problem, Damaged: true}
}
