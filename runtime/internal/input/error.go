package input

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/escape"
)

// An Error is a fault of the input itself, which a retry cannot cure.
type Error struct {
	Path    string
	Offset  int64  // in the decoded content; -1 if the fault has no place
	Line    int64  // the line of that offset, or 0 if it is unknown
	Problem string // what is wrong, then the remedy
	Damaged bool   // the fault is this file's alone, so runtime.skip_files applies
}

func (e *Error) Error() string {
	switch {
	case e.Offset < 0:
		return fmt.Sprintf("input %s: %s", escape.Name(e.Path), e.Problem)
	case e.Line > 0:
		return fmt.Sprintf("input %s, line %d, offset %d: %s", escape.Name(e.Path), e.Line, e.Offset, e.Problem)
	}
	return fmt.Sprintf("input %s, offset %d: %s", escape.Name(e.Path), e.Offset, e.Problem)
}

// Place returns where the fault lies.
func (e *Error) Place() desc.RecordPosition {
	return desc.RecordPosition{File: e.Path, Offset: e.Offset}
}

// WithLine adds the line number to a text that contains the message of an [Error] at that line's place. The line must be counted
// from the top of its file.
func WithLine(text string, line desc.Line) string {
	without, with := Error{Path: line.File, Offset: line.Offset}, Error{Path: line.File, Offset: line.Offset, Line: line.Number}
	return strings.Replace(text, without.Error(), with.Error(), 1)
}

func fault(path, problem string) *Error { return &Error{Path: path, Offset: -1, Problem: problem} }

// inFile turns a format's fault into an [Error] that names the file.
func inFile(path string, err error) error {
	if f, ok := errors.AsType[*textscan.Fault](err); ok {
		return &Error{Path: path, Offset: f.Offset, Problem: f.Problem, Damaged: f.Damaged}
	}
	return err
}

// accessError returns an [Error] only for a lasting fault, since a retry may cure a lack of descriptors or an I/O error.
func accessError(path string, err error) error {
	switch refusal, ok := errors.AsType[*blob.Error](err); {
	case errors.As(err, new(*Error)):
		return err
	case errors.Is(err, blob.ErrChanged):
		return fault(path, "replaced after it was listed; "+leaveAlone)
	case ok && refusal.Lasting && !isMissing(err):
		return fault(path, refusal.Problem)
	case ok && !refusal.Lasting:
		return fmt.Errorf("input %w", err)
	case errors.Is(err, fs.ErrPermission):
		return &Error{Path: path, Offset: -1, Problem: "permission denied; make it readable, or leave it out with input.exclude", Damaged: true}
	case isMissing(err):
		return fault(path, "removed after it was listed; "+leaveAlone)
	}
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return fmt.Errorf("input %s: %w", escape.Name(path), err)
}

// isMissing reports whether an error means no such file, which includes a link that leads nowhere.
func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP)
}
