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
	"sync"
	"unicode/utf8"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/store"
)

// A skipList writes down the records that an attempt drops. The reader and the mapper's output both add to it.
type skipList struct {
	d        *Description
	excluded map[string]map[int64]string // reasons, by file and offset

	mu    sync.Mutex
	spent int64 // of the allowance
	leaks []Skip
	file  *disk.File
	lines *bufio.Writer
	entry store.File
}

// A skippedLine is a line of _skipped.jsonl. What is not UTF-8 is also given exactly, in base64.
type skippedLine struct {
	File        string `json:"file"`
	FileBytes   []byte `json:"file_base64,omitempty"`
	Offset      int64  `json:"offset"`
	Record      string `json:"record"`
	RecordBytes []byte `json:"record_base64,omitempty"`
	Reason      string `json:"reason"`
}

func (s *skipList) init(d *Description) {
	s.d, s.excluded = d, map[string]map[int64]string{}
	s.entry = store.File{Kind: store.SkippedFile, Name: "skipped"}
	for _, e := range d.Excluded {
		if s.excluded[e.File] == nil {
			s.excluded[e.File] = map[int64]string{}
		}
		s.excluded[e.File][e.Offset] = e.Reason
	}
}

// PlaceOf returns a map record's place.
func PlaceOf(r *child.Record) Place { return Place{string(r.Source.File), r.Offset} }

// inputOf returns the number of the input that a map record, which may be nil, came from.
func (d *Description) inputOf(r *child.Record) int {
	for _, read := range d.Reads {
		if r == nil || r.Source.Tag != d.Inputs[read.Input].Tag {
			continue
		}
		file := string(r.Source.File)
		if slices.ContainsFunc(read.Splits, func(s input.Split) bool { return s.File.Path == file }) ||
			slices.ContainsFunc(read.Runs, func(run StageRun) bool { return run.Name == file }) {
			return read.Input
		}
	}
	return d.Reads[0].Input
}

// Text returns a map record as it was in its file.
func (d *Description) Text(r *child.Record) []byte {
	if len(r.Key) == 0 || len(r.Value) == 0 {
		return slices.Concat(r.Key, r.Value)
	}
	return slices.Concat(r.Key, []byte(cmp.Or(d.Inputs[d.inputOf(r)].Options.Separator, "\t")), r.Value)
}

// failed skips a record that the mapper failed on, if the job may.
func (s *skipList) failed(f *child.Failure) error {
	if s.d == nil { // a probe skips all that it can, and lists nothing
		s.spent++
		return nil
	}
	skip := Skip{PlaceOf(f.Record), f.Message}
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
func (s *skipList) leaveOut(reason string, r child.Record) error {
	r.Key, r.Value = bytes.Clone(r.Key), bytes.Clone(r.Value)
	return s.failed(&child.Failure{Role: wire.Map, Message: reason, Record: &r})
}

func (s *skipList) add(skip Skip, record []byte) (err error) {
	line := skippedLine{File: skip.File, Offset: skip.Offset, Record: string(record), Reason: skip.Reason}
	if !utf8.ValidString(skip.File) {
		line.FileBytes = []byte(skip.File)
	}
	if !utf8.Valid(record) {
		line.RecordBytes = record
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = disk.Create(filepath.Join(s.d.Dir, s.entry.Name)); err != nil {
			return err
		}
		s.lines = bufio.NewWriter(s.file)
	}
	s.entry.Records++
	encoder := json.NewEncoder(s)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(line)
}

func (s *skipList) Write(line []byte) (int, error) {
	s.entry.Size += int64(len(line))
	s.entry.Sum = uint64(crc32.Update(uint32(s.entry.Sum), output.Castagnoli, line))
	return s.lines.Write(line)
}

func (s *skipList) finish(r *store.Result) error {
	if len(s.leaks) > 0 {
		return &Failure{Cause: Leak, Leaks: s.leaks, Message: fmt.Sprintf("%d skipped records had already emitted; the task runs again without them", len(s.leaks))}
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
