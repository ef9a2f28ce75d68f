package blob

import (
	"errors"
	"io/fs"
)

// The ACLs of macOS cannot be read without cgo, so every file seems to have none.
const accessACL, defaultACL = "access", "default"

func readACL(string, string) ([]byte, error) { return nil, nil }

func writeACL(string, string, []byte) error { return errors.ErrUnsupported }

func modeOfACL([]byte) fs.FileMode { return 0 }
