package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// A dataset is a directory of generated input. Two datasets with equal fields have the same bytes.
type dataset struct {
	kind  inputKind
	size  int // in bytes, rounded up to a whole line
	lines int // if not 0, it ends after this many instead
	seed  uint64
	seeds int // how many streams, of consecutive seeds, share the size
	files int // how many files each stream is cut into

	header   string   // the first line of each file, if any
	suffixes []string // the file suffix of each stream in turn, which says how its files are compressed

	// If tables is set, the dataset is one file of that set's directory. Then only size and seed count, and size is a scale.
	tables *tableSet
	file   string
}

// dir returns the dataset's directory, relative to the data directory. Engines run in that, so no path of the user's
// has to be quoted in a query or a script.
func (d dataset) dir() string {
	if d.tables != nil {
		return fmt.Sprintf("inputs/%s-size%d-seed%d", d.tables.name, d.size/1e6, d.seed)
	}
	dir := fmt.Sprintf("inputs/%s-%db-%dl-seed%d-%dx%d", d.kind.name, d.size, d.lines, d.seed, d.seeds, d.files)
	if len(d.suffixes) == 1 {
		dir += "-" + d.suffixes[0][1:]
	}
	return dir
}

// path is what an engine is told to read.
func (d dataset) path() string { return path.Join(d.dir(), d.file) }

func (d dataset) fileName(stream, file int) string {
	name := fmt.Sprintf("%02d-%06d", stream, file)
	if len(d.suffixes) > 0 {
		name += d.suffixes[stream%len(d.suffixes)]
	}
	return name
}

// generate makes those of the datasets that are not yet in the data directory.
func generate(data string, sets []dataset) error {
	var streams errgroup.Group
	streams.SetLimit(runtime.GOMAXPROCS(0))
	unfinished := map[string]string{}
	for _, d := range sets {
		dir := filepath.Join(data, d.dir())
		if _, err := os.Stat(dir); err == nil || unfinished[dir] != "" {
			continue
		}
		if d.tables != nil {
			if err := d.tables.generate(dir, d.size/1e6, d.seed); err != nil {
				return errors.Join(err, streams.Wait())
			}
			continue
		}
		temp := dir + ".unfinished"
		unfinished[dir] = temp
		for index := range d.seeds {
			streams.Go(func() error { return d.writeStream(temp, index) })
		}
	}
	if err := streams.Wait(); err != nil {
		return err
	}
	for dir, temp := range unfinished {
		if err := os.Rename(temp, dir); err != nil {
			return err
		}
	}
	return nil
}

func (d dataset) writeStream(dir string, index int) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	next := d.kind.lines(rand.New(rand.NewPCG(d.seed+uint64(index), 0)), datasetStream{index, d.size})
	out := bufio.NewWriterSize(nil, 1<<20)
	var line []byte
	written, lines := 0, 0
	for i := range d.files {
		f, err := createCompressed(filepath.Join(dir, d.fileName(index, i)))
		if err != nil {
			return err
		}
		out.Reset(f)
		if d.header != "" {
			_, err = out.WriteString(d.header + "\n")
		}
		for end := d.size / d.seeds * (i + 1) / d.files; err == nil && written < end && (d.lines == 0 || lines < d.lines); lines++ {
			line = append(next(line[:0]), '\n')
			_, err = out.Write(line)
			written += len(line)
		}
		if err := errors.Join(out.Flush(), f.Close()); err != nil {
			return err
		}
	}
	return nil
}

// readInputs hands the text of each file of the datasets to read, in order.
func readInputs(data string, sets []dataset, read func(io.Reader) error) error {
	for _, d := range sets {
		if err := eachFile(filepath.Join(data, d.dir()), "", func(f *os.File) error { return readDecompressed(f, read) }); err != nil {
			return err
		}
	}
	return nil
}

// cacheInputs reads the datasets into the page cache and returns their size on disk.
func cacheInputs(data string, sets []dataset) (size int64, err error) {
	for _, d := range sets {
		err = errors.Join(err, eachFile(filepath.Join(data, d.dir()), d.file, func(f *os.File) error {
			n, err := io.Copy(io.Discard, f)
			size += n
			return err
		}))
	}
	return size, err
}
