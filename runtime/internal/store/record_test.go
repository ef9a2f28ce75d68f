package store

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/desc/filled"
	"github.com/mrt/mrt/runtime/internal/disk"
)

func checkEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		gotText, _ := json.Marshal(got)
		wantText, _ := json.Marshal(want)
		t.Errorf("\n got %s\nwant %s", gotText, wantText)
	}
}

// A new field of a live type fails one of these three tests, until it is stored or listed as left out.

func TestJobRecordKeepsEveryField(t *testing.T) {
	s := newStore(t)
	j := stoppedJob(t, s)
	j.JobRecord = *filled.New[JobRecord]()
	must(t, j.Save())
	checkEqual(t, jobsOf(t, s)[0].JobRecord, j.JobRecord)
}

func TestResultKeepsEveryField(t *testing.T) {
	want := filled.New[desc.Result]("Result.Dir", "Conditions.FilesDigest")
	want.Dir = t.TempDir()
	must(t, SaveResult(disk.FS{}, want))
	got, err := LoadResult(disk.FS{}, want.Dir)
	must(t, err)
	checkEqual(t, got, want)
}

func TestFailureKeepsEveryFieldThatReplayNeeds(t *testing.T) {
	want := filled.New[FailedAttempt](
		// Replay takes these from the spec, or sets its own.
		"Phase.Code", "Phase.Env", "Phase.ProfileDir", "Phase.Quiet", "Description.Dir", "Limits.BatchRows",
		// It runs one call, and stores no result and no log.
		"Description.Keys", "Description.Place", "Description.Provenance", "Description.Conditions", "Phase.Traced", "Phase.Boundaries", "Phase.HotKeys", "Limits.LogSize", "Limits.Folders",
		// The limits hold what came of these settings.
		"Shuffle.SortBuffer", "Shuffle.MergeFactor",
		// Replay writes no part.
		"Description.Remote", "OutputStyle.Level", "OutputStyle.PageCompression", "OutputStyle.Joined", "OutputStyle.PieceSize", "OutputStyle.PieceRows", "OutputStyle.Typed", "OutputStyle.Reserved",
		// The options of each input hold this.
		"Limits.DecodeMemory",
		// Replay keeps no run, and makes no table and no estimate.
		"Limits.CachedRun", "StageRun.Records", "StageRun.Raw", "Source.RowBytes",
		// One record needs one thread, and one mapper.
		"Limits.DecodeThreads", "Limits.Lanes", "Limits.LaneBytes", "ReadOptions.Threads",
		// One record needs no limit on a batch.
		"Limits.BatchRows",
		// A record that is stored has been found to be JSON.
		"Source.JSON",
		// Its key has been cut off.
		"Source.KeySeparator",
		// These only decide what the job does next.
		"Description.SearchOutcome", "Failure.SearchOutcome", "Failure.Cause", "Failure.Run", "Failure.AlsoLost", "Failure.Exclude", "Failure.BadFiles", "Failure.BadFile", "Phase.SkipsFiles", "Failure.Hung", "Failure.AmidCalls", "Failure.Leaked",
		// This only words the message, and replay shows that of its own run.
		"Failure.InPipeline",
		// Such a failure is never stored.
		"Failure.Malformed",
	)
	j := stoppedJob(t, newStore(t))
	must(t, j.SaveFailure(*want))
	for _, id := range []string{"", want.Description.ID} {
		got, err := j.Failure(id)
		must(t, err)
		checkEqual(t, got, want)
	}
	if _, err := j.Failure("another"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("another task's failure: %v", err)
	}
}

func TestDamageToARecordIsNoticed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "job")
	must(t, writeRecord(disk.FS{}, path, &jobV1{Spec: "job.toml"}))
	sound, err := os.ReadFile(path)
	must(t, err)
	for at := range sound {
		flipped := slices.Clone(sound)
		flipped[at] ^= 1 << (at % 8)
		for _, damaged := range [][]byte{flipped, sound[:at]} {
			write(t, path, string(damaged))
			if _, err := readRecord[jobV1](disk.FS{}, path); !errors.Is(err, errDamaged) {
				t.Fatalf("damage at byte %d of %d: %v", at, len(damaged), err)
			}
		}
	}
}

func TestRecordsOfALaterMrt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "job")
	read := func(heading string) (*jobV1, error) {
		b := bytes.NewBufferString(heading)
		must(t, gob.NewEncoder(b).Encode(struct{ Spec, Added string }{"job.toml", "new"}))
		write(t, path, string(binary.LittleEndian.AppendUint32(b.Bytes(), crc32.Checksum(b.Bytes(), castagnoli))))
		return readRecord[jobV1](disk.FS{}, path)
	}
	record, err := read("mrt record 1\n")
	must(t, err)
	checkEqual(t, record, &jobV1{Spec: "job.toml"})
	if _, err := read("mrt record 2\n"); !errors.Is(err, errDamaged) {
		t.Errorf("version 2: %v", err)
	}
}

func TestTheFirstReleasesRecordsLoad(t *testing.T) {
	s := newStore(t)
	must(t, os.CopyFS(s.Dir, os.DirFS("../../job/testdata/format1/work")))
	j := jobsOf(t, s)[0]
	checkEqual(t, []string{filepath.Base(j.Spec), filepath.Base(j.Output), j.Host}, []string{"job.toml", "out", "host"})
	var kinds []desc.FileKind
	for _, stored := range j.Results() {
		r, err := stored.Load()
		must(t, err)
		must(t, CheckResult(t.Context(), s.FS, r, true))
		checkEqual(t, r.Conditions, nil)
		for _, f := range r.Files {
			kinds = append(kinds, f.Kind)
		}
	}
	slices.Sort(kinds)
	checkEqual(t, kinds, []desc.FileKind{desc.RunFile, desc.RunFile, desc.PartFile, desc.SkippedFile})
	f, err := j.Failure("")
	must(t, err)
	checkEqual(t, []string{f.Description.ID, string(f.Failure.Record.Key)}, []string{"r-00001", "b"})
}
