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

// excludedRecords holds the records that earlier attempts have found bad, by file, in the order of their offsets.
type excludedRecords map[string][]desc.Skip

func newExcludedRecords(skips []desc.Skip) excludedRecords {
	e := excludedRecords{}
	for _, skip := range slices.SortedFunc(slices.Values(skips), func(a, b desc.Skip) int { return cmp.Compare(a.Offset, b.Offset) }) {
		e[skip.File] = append(e[skip.File], skip)
	}
	return e
}

// between returns the excluded records of a file whose offsets are at least from and less than end.
func (e excludedRecords) between(file string, from, end int64) []desc.Skip {
	all := e[file]
	first := func(offset int64) int {
		return sort.Search(len(all), func(i int) bool { return all[i].Offset >= offset })
	}
	return all[first(from):first(end)]
}

// find returns the exclusion at a place. A plugin may name any place, so the result is the zero value if there is none.
func (e excludedRecords) find(place desc.RecordPosition) (skip desc.Skip) {
	if found := e.between(place.File, place.Offset, place.Offset+1); len(found) > 0 {
		return found[0]
	}
	return skip
}

// A skipList lists the records that an attempt skips in a file of its result, and enforces the allowance of skips. The
// reader and the goroutine that takes the mapper's output both add to it.
type skipList struct {
	files    disk.FS
	d        *desc.Description
	excluded excludedRecords
	// onlyCounts is set in a probe, which skips any number of records and lists none.
	onlyCounts bool

	mu    sync.Mutex
	spent int64 // how many skips have been asked for
	// leaks are the skipped records that had already emitted or counted something, so the task must run again without them.
	leaks  []desc.Skip
	places []desc.RecordPosition // the places of the records in the file
	file   *disk.File
	lines  *bufio.Writer
	entry  desc.ResultFile
}

func newSkipList(a *attempt, excluded excludedRecords) *skipList {
	s := &skipList{files: a.files, d: a.Description, excluded: excluded, entry: desc.ResultFile{Kind: desc.SkippedFile, Name: "skipped"}}
	a.onClose(s.release)
	return s
}

// failed skips a record that the mapper failed on. It returns the failure if the allowance is used up.
func (s *skipList) failed(f *desc.Failure) error {
	if s.onlyCounts {
		s.spent++
		return nil
	}
	skip := desc.Skip{RecordPosition: f.Record.Position(), Reason: f.Message, Step: f.Step}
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
	f := s.excluded.find(r.Position()).Failure(&r)
	f.InPipeline = s.d.Code.Typed.External()
	return s.failed(f)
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
	s.places = append(s.places, skip.RecordPosition)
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

// addLines rewrites the finished list, with the line number of each record.
func (s *skipList) addLines(r *desc.Result, lines map[desc.RecordPosition]desc.Line) error {
	path := filepath.Join(s.d.Dir, s.entry.Name)
	old, err := s.files.Open(path)
	if err != nil {
		return err
	}
	defer old.Release()
	if err := s.files.RemoveAll(path); err != nil {
		return err
	}
	file, err := s.files.Create(path)
	if err != nil {
		return err
	}
	defer file.Release()
	s.lines, s.entry.Size, s.entry.Sum = bufio.NewWriter(file), 0, 0
	err = RewriteSkipped(s, old, func(record *SkippedRecord) { record.SetLine(lines[record.Place()]) })
	r.Files[slices.IndexFunc(r.Files, func(f desc.ResultFile) bool { return f.Kind == desc.SkippedFile })] = s.entry
	return errors.Join(err, s.lines.Flush(), file.Close())
}
