package task

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"sort"
	"sync"
	"unicode/utf8"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/output"
)

// A skipList writes down the records that an attempt drops. The reader and the mapper's output both add to it.
type skipList struct {
	files    disk.FS
	d        *desc.Description
	excluded map[string][]desc.Skip // by file, in the order of their offsets

	mu     sync.Mutex
	spent  int64 // of the allowance
	leaks  []desc.Skip
	places []desc.Place // of those in the file
	file   *disk.File
	lines  *bufio.Writer
	entry  desc.ResultFile
}

func (s *skipList) init(files disk.FS, d *desc.Description) {
	s.files, s.d, s.excluded = files, d, map[string][]desc.Skip{}
	s.entry = desc.ResultFile{Kind: desc.SkippedFile, Name: "skipped"}
	for _, e := range slices.SortedFunc(slices.Values(d.Excluded), func(a, b desc.Skip) int { return cmp.Compare(a.Offset, b.Offset) }) {
		s.excluded[e.File] = append(s.excluded[e.File], e)
	}
}

// excludedIn returns the records of a file that earlier attempts have excluded, from one offset up to another.
func (s *skipList) excludedIn(file string, from, end int64) []desc.Skip {
	all := s.excluded[file]
	first := func(offset int64) int {
		return sort.Search(len(all), func(i int) bool { return all[i].Offset >= offset })
	}
	return all[first(from):first(end)]
}

// whyExcluded takes a place that a plugin has named, and so does not count on finding it.
func (s *skipList) whyExcluded(place desc.Place) (why desc.Skip) {
	if found := s.excludedIn(place.File, place.Offset, place.Offset+1); len(found) > 0 {
		return found[0]
	}
	return why
}

// failed skips a record that the mapper failed on, if the job may.
func (s *skipList) failed(f *desc.Failure) error {
	if s.d == nil { // a probe skips all that it can, and lists nothing
		s.spent++
		return nil
	}
	skip := desc.Skip{Place: f.Record.Place(), Reason: f.Message, Step: f.Step}
	s.mu.Lock()
	s.spent++
	allowed := s.spent <= s.d.MaySkip
	if f.Leaked {
		s.leaks = append(s.leaks, skip)
	}
	s.mu.Unlock()
	if !allowed {
		return f
	}
	skip.Reason = f.Error()
	return s.add(skip, s.d.Text(f.Record))
}

// leaveOut skips a record that an earlier attempt failed on.
func (s *skipList) leaveOut(r desc.Record) error {
	r.Key, r.Value = bytes.Clone(r.Key), bytes.Clone(r.Value)
	return s.failed(s.whyExcluded(r.Place()).Failure(&r))
}

func (s *skipList) add(skip desc.Skip, record []byte) (err error) {
	line := SkippedRecord{File: skip.File, Offset: skip.Offset, Record: string(record), Reason: skip.Reason, Step: skip.Step}
	if !utf8.ValidString(skip.File) {
		line.FileBytes = []byte(skip.File)
	}
	if !utf8.Valid(record) {
		line.RecordBytes = record
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = s.files.Create(filepath.Join(s.d.Dir, s.entry.Name)); err != nil {
			return err
		}
		s.lines = bufio.NewWriter(s.file)
	}
	s.entry.Records++
	s.places = append(s.places, skip.Place)
	encoder := json.NewEncoder(s)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(line)
}

func (s *skipList) Write(line []byte) (int, error) {
	s.entry.Size += int64(len(line))
	s.entry.Sum = uint64(crc32.Update(uint32(s.entry.Sum), output.Castagnoli, line))
	return s.lines.Write(line)
}

func (s *skipList) finish(r *desc.Result) error {
	if len(s.leaks) > 0 {
		return &desc.Failure{Cause: desc.RecordsToSkip, Exclude: s.leaks, Message: fmt.Sprintf("%d skipped records may have left something in the output or in a counter; the task runs again without them", len(s.leaks))}
	}
	if s.file == nil {
		return nil
	}
	r.Files, r.Counters[wire.MapSkippedRecords] = append(r.Files, s.entry), s.entry.Records
	return errors.Join(s.lines.Flush(), s.file.Close())
}

func (s *skipList) release() {
	if s.file != nil {
		s.file.Release()
	}
}
