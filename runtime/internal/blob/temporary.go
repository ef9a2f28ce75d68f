package blob

import (
	"errors"
	"io"
	"math"
	"os"
)

// temporaryFile returns a file with no name, so that not even a kill leaves it behind.
func temporaryFile() (*os.File, error) {
	file, err := os.CreateTemp("", "mrt-object-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func copyToDisk(from File) (*os.File, error) {
	file, err := temporaryFile()
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(io.NewOffsetWriter(file, 0), io.NewSectionReader(from, 0, math.MaxInt64)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
