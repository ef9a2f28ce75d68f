package task

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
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
	excluded map[string]map[int64]desc.Skip // by file and offset

	mu    sync.Mutex
	spent int64 // of the allowance
	leaks []desc.Skip
	file  *disk.File
	lines *bufio.Writer
	entry desc.ResultFile
}

// A skippedLine is a line of _skipped.jsonl. What is not UTF-8 is also given exactly, in base64.
type skippedLine struct {
	File        string `json:"file"`
	FileBytes   []byte `json:"file_base64,omitempty"`
	Offset      int64  `json:"offset"`
	Record      string `json:"record"`
	RecordBytes []byte `json:"record_base64,omitempty"`
	Reason      string `json:"reason"`
	Step        string `json:"step,omitempty"` // of a pipeline
}

func (s *skipList) init(files disk.FS, d *desc.Description) {
	s.files, s.d, s.excluded = files, d, map[string]map[int64]desc.Skip{}
	s.entry = desc.ResultFile{Kind: desc.SkippedFile, Name: "skipped"}
	for _, e := range d.Excluded {
		if s.excluded[e.File] == nil {
			s.excluded[e.File] = map[int64]desc.Skip{}
		}
		s.excluded[e.File][e.Offset] = e
	}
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
func (s *skipList) leaveOut(why desc.Skip, r desc.Record) error {
	r.Key, r.Value = bytes.Clone(r.Key), bytes.Clone(r.Value)
	return s.failed(&desc.Failure{Role: wire.Map, Message: why.Reason, Step: why.Step, Record: &r})
}

func (s *skipList) add(skip desc.Skip, record []byte) (err error) {
	line := skippedLine{File: skip.File, Offset: skip.Offset, Record: string(record), Reason: skip.Reason, Step: skip.Step}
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
		return &desc.Failure{Cause: desc.RecordsToSkip, Exclude: s.leaks, Message: fmt.Sprintf("%d skipped records had already emitted; the task runs again without them", len(s.leaks))}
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
