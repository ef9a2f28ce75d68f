package csvscan

import (
	"errors"
	"io"

	"github.com/mrt/mrt/internal/textscan"
)

// Each calls visit on each row of a whole text, until it returns false. A row with a flaw is an error.
func Each(text io.Reader, o Options, visit func(*Reader) bool) (*Reader, error) {
	w := textscan.New(0)
	w.Reset(text, 0, textscan.NoLimit)
	r, err := Open(w, o)
	for err == nil {
		if err = r.Next(); err == nil && r.Flaw != nil {
			return r, textscan.Damage(r.Offset, "the row %v", r.Flaw)
		}
		if err == nil && !visit(r) {
			break
		}
	}
	return r, unlessEOF(err)
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
