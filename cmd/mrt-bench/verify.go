package main

import (
	"bufio"
	"bytes"
	"container/heap"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A digest sums up an output, in a way that does not depend on how it is cut into parts.
type digest struct {
	lines  int64
	hashes uint64   // the sum of the lines' hashes, since lines of equal key may come in any order
	weight uint64   // by the workload's oracle
	rows   [][]cell // of an output whose numbers need only be close
}

// A verifier checks every output against its oracle, or against the first output of the same job on the same input.
type verifier struct {
	data  string
	first map[string]digest
}

func (v *verifier) verify(w workload, inputs []dataset, output string) error {
	digestOutput := digestParts
	if w.unsorted != nil {
		digestOutput = digestTree
	} else if w.rows != notRows {
		digestOutput = digestRows
	}
	got, err := digestOutput(w, output)
	if err != nil {
		return err
	}
	job := w.name
	for _, d := range inputs {
		job += " " + d.dir()
	}
	if first, seen := v.first[job]; seen {
		if got.hashes != first.hashes || len(got.rows) != len(first.rows) {
			return fmt.Errorf("the output (%d lines) differs from the first one of this job (%d lines)", got.lines, first.lines)
		}
		return compareRows(got.rows, first.rows)
	}
	if w.oracle != nil {
		want, err := w.oracle.expect(inputLines(v.data, inputs))
		if err != nil {
			return err
		}
		if got.weight != want {
			return fmt.Errorf("the output (%d lines) differs from what the input should give", got.lines)
		}
	}
	v.first[job] = got
	return nil
}

// digestParts merges the parts as it reads them. A merge keeps each part's order, so the merged lines are sorted only
// if every part is.
func digestParts(w workload, dir string) (d digest, err error) {
	paths, err := listFiles(dir, "part-")
	if err != nil {
		return d, err
	}
	var parts []io.Reader
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			return d, err
		}
		defer func() { _ = f.Close() }() // the file was only read
		parts = append(parts, f)
	}
	if w.ordered {
		parts = []io.Reader{io.MultiReader(parts...)}
	}
	var last []byte
	err = mergeLines(parts, max(1, w.keyFields), func(key, line []byte) error {
		if order := bytes.Compare(last, key); order > 0 {
			return fmt.Errorf("the output is not sorted: %.60q comes after %.60q", key, last)
		} else if order == 0 && d.lines > 0 && !w.ordered {
			return fmt.Errorf("the output has the key %.60q twice", key)
		}
		last = append(last[:0], key...)
		d.lines++
		d.hashes += hash(line)
		if w.oracle != nil {
			d.weight += w.oracle.weigh(line)
		}
		return nil
	})
	return d, err
}

// digestTree reads the parts of an unsorted output, in dir and in its folders.
func digestTree(w workload, dir string) (d digest, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !strings.HasPrefix(entry.Name(), "part-") {
			return err
		}
		var line []byte
		if folder := filepath.Dir(path); folder != dir {
			line = []byte(filepath.Base(folder) + "\t")
		}
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(readDecompressed(f, func(r io.Reader) error {
			s := scanLines(r)
			for prefix := len(line); s.Scan(); d.lines++ {
				line = append(line[:prefix], s.Bytes()...)
				d.hashes += w.unsorted(line)
				if w.oracle != nil {
					d.weight += w.oracle.weigh(line)
				}
			}
			return s.Err()
		}), f.Close())
	})
	return d, err
}

type partCursor struct {
	*bufio.Scanner
	keyFields int
	key       []byte
}

func (c *partCursor) next() bool {
	more := c.Scan()
	c.key = firstFields(c.Bytes(), c.keyFields)
	return more
}

// firstFields returns the line up to its nth tab.
func firstFields(line []byte, n int) []byte {
	end := -1
	for range n {
		tab := bytes.IndexByte(line[end+1:], '\t')
		if tab < 0 {
			return line
		}
		end += 1 + tab
	}
	return line[:end]
}

type partHeap []*partCursor

func (h partHeap) Len() int           { return len(h) }
func (h partHeap) Less(i, j int) bool { return bytes.Compare(h[i].key, h[j].key) < 0 }
func (h partHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *partHeap) Push(c any)        { *h = append(*h, c.(*partCursor)) }

func (h *partHeap) Pop() any {
	c := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return c
}

func mergeLines(parts []io.Reader, keyFields int, use func(key, line []byte) error) error {
	var h partHeap
	for _, part := range parts {
		if c := (&partCursor{Scanner: scanLines(part), keyFields: keyFields}); c.next() {
			heap.Push(&h, c)
		} else if c.Err() != nil {
			return c.Err()
		}
	}
	for len(h) > 0 {
		c := h[0]
		if err := use(c.key, c.Bytes()); err != nil {
			return err
		}
		if c.next() {
			heap.Fix(&h, 0)
			continue
		}
		if c.Err() != nil {
			return c.Err()
		}
		heap.Pop(&h)
	}
	return nil
}
