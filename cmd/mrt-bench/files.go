package main

import (
	"bufio"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
)

// listFiles returns the paths in dir whose names have the prefix, sorted.
func listFiles(dir, prefix string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), prefix) {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths, err
}

func eachFile(dir, prefix string, use func(*os.File) error) error {
	paths, err := listFiles(dir, prefix)
	if err != nil {
		return err
	}
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(use(f), f.Close()); err != nil {
			return err
		}
	}
	return nil
}

func scanLines(r io.Reader) *bufio.Scanner {
	s := bufio.NewScanner(r)
	s.Buffer(make([]byte, 32<<10), math.MaxInt)
	return s
}
