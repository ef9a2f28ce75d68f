package task_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/spec"

	st "github.com/mrt/mrt/runtime/internal/spill/spilltest"
)

// ones returns lines that give each of some keys the value 1, several times over.
func ones(keys, times int) string {
	var text strings.Builder
	for i := range keys * times {
		fmt.Fprintf(&text, "k%04d\t1\n", i%keys)
	}
	return text.String()
}

func TestMapOnlyKeepsTheInputOrderAndStoresItsResult(t *testing.T) {
	f := newFixture(t)
	r := f.succeed(f.mapOf(spec.KeyValue, "b\t1\na\t2\n", 0))
	f.expectPart(r, "b=1\na=2\n")
	stored, err := store.LoadResult(disk.FS{}, r.Dir)
	st.Must(t, err)
	st.Must(t, store.CheckResult(t.Context(), disk.FS{}, stored, true))
	f.expectCount(stored, wire.MapOutputRecords, 2)
}

func TestBuiltinsGiveTheSameWithAndWithoutCombining(t *testing.T) {
	f := newFixture(t)
	for name, want := range map[spec.Builtin]string{spec.Sum: "a=9\nb=1\n", spec.Min: "a=-2\nb=1\n", spec.Max: "a=7\nb=1\n", spec.First: "a=4\nb=1\n"} {
		for _, combiner := range []spec.Builtin{"", name} {
			early, late := f.mapOf(spec.KeyValue, "b\t1\na\t4\na\t-2\n", 1), f.mapOf(spec.KeyValue, "a\t7\n", 1)
			early.Code.Combine.Builtin = combiner
			r := f.succeed(f.reduceOf(name, 0, f.succeed(early), f.succeed(late)))
			f.expectPart(r, want)
			f.expectCount(r, wire.ReduceInputGroups, 2)
		}
	}
	bad := f.succeed(f.mapOf(spec.KeyValue, "a\tone\n", 1))
	if failure := f.fail(f.reduceOf(spec.Sum, 0, bad), desc.BadValue); !strings.Contains(failure.Message, `"one"`) {
		t.Errorf("%q does not name the value", failure)
	}
}

func TestAMapThatSpillsSendsEachKeyToOnePartition(t *testing.T) {
	f := newFixture(t)
	d := f.mapOf(spec.KeyValue, ones(1000, 3), 2)
	d.Code.Combine.Builtin = spec.Sum
	mapped := f.succeed(d)
	if mapped.Counters[wire.Spills] < 2 {
		t.Errorf("only %d spills", mapped.Counters[wire.Spills])
	}
	var lines []string
	for partition := range 2 {
		r := f.succeed(f.reduceOf(spec.Sum, partition, mapped))
		part := slices.Collect(strings.Lines(f.read(r, r.File(desc.PartFile))))
		if len(part) == 0 || !slices.IsSorted(part) {
			t.Errorf("partition %d is empty or out of order", partition)
		}
		lines = append(lines, part...)
	}
	slices.Sort(lines)
	if strings.Join(lines, "") != strings.ReplaceAll(ones(1000, 1), "\t1", "=3") {
		t.Errorf("got %d lines: %.100q", len(lines), strings.Join(lines, ""))
	}
}

func TestKeysWithEqualSortFieldsAreOneGroup(t *testing.T) {
	f := newFixture(t)
	d := f.mapOf(spec.KeyValue, "10,x\t1\n9,z\t2\n9,y\t3\n", 1)
	d.Shuffle.SortBy, d.Shuffle.FieldSeparator = "-k1,1n", ","
	mapped := f.succeed(d)
	for reducer, want := range map[spec.Builtin]string{spec.Sum: "9,z=5\n10,x=1\n", "": "9,z=2\n9,y=3\n10,x=1\n"} {
		reduce := f.reduceOf(reducer, 0, mapped)
		reduce.Shuffle = d.Shuffle
		f.expectPart(f.succeed(reduce), want)
	}
}

func TestEachFolderGetsOnePart(t *testing.T) {
	f := newFixture(t)
	d := f.mapOf(spec.KeyValue, "b\t1\na\t2\nb\t3\n", 0)
	d.Output.Folder = "{key}"
	r, got := f.succeed(d), map[string]string{}
	for _, file := range r.Files {
		got[file.Folder] = f.read(r, file)
	}
	if len(r.Files) != 2 || !maps.Equal(got, map[string]string{"a": "a=2\n", "b": "b=1\nb=3\n"}) {
		t.Errorf("got %q in %d parts", got, len(r.Files))
	}
}

func TestAnEarlierStagesOrdersSortOneShuffle(t *testing.T) {
	f := newFixture(t)
	path := filepath.Join(f.dir, "earlier")
	run := st.Write(t, path, true, st.Encode(st.Record{Key: "k", Order: "2", Value: "late"}, st.Record{Key: "k", Order: "1", Value: "early"}))
	reduce := f.reduceOf("", 0, f.succeed(f.mapOfRun(path, run.Digest, 1)))
	reduce.Segment.Sinks[0].Kind = wire.ToRun
	r := f.succeed(reduce)
	got, err := st.Read(r.Path(r.Run()), 1)
	st.Must(t, err)
	st.Equal(t, got[0], []st.Record{{Key: "k", Value: "early"}, {Key: "k", Value: "late"}})

	command := f.mapOfRun(path, run.Digest, 1)
	command.Code.Maps[0] = f.shell("cat")
	if failure := f.fail(command, desc.BadInput); !strings.Contains(failure.Message, "emitted with an order") {
		t.Errorf("a command that would lose the orders failed with %q", failure.Message)
	}
}

func TestARunThatIsNotAsWrittenIsNamed(t *testing.T) {
	f := newFixture(t)
	mapped, other := f.succeed(f.mapOf(spec.KeyValue, "a\t1\n", 1)), f.succeed(f.mapOf(spec.KeyValue, "a\t2\n", 1))
	path, sound := mapped.Path(mapped.Run()), f.read(mapped, mapped.Run())
	for want, content := range map[string]string{
		"wrong checksum":                  sound[:len(sound)-1] + "9",
		"cut short":                       sound[:len(sound)-1],
		"another run has taken its place": f.read(other, other.Run()),
	} {
		st.Must(t, os.WriteFile(path, []byte(content), 0o666))
		for _, d := range []*desc.Description{f.reduceOf(spec.Sum, 0, mapped), f.mapOfRun(path, mapped.Run().Sum, 0)} {
			if failure := f.fail(d, desc.DamagedRun); failure.Run != path || !strings.Contains(failure.Message, want) {
				t.Errorf("%s: got %q in %q, want %q", d.ID, failure, failure.Run, want)
			}
		}
	}
}

func TestAMalformedRecordIsSkippedOnlyWithinTheAllowance(t *testing.T) {
	f := newFixture(t)
	d := f.mapOf(spec.JSONLines, "[1]\n{oops\n[2]\n", 0)
	if failure := f.fail(d, desc.BadInput); !failure.Malformed || failure.Record.Offset != 4 {
		t.Errorf("got %+v", *failure)
	}
	d.Attempt, d.MaySkip = 2, 1
	r := f.succeed(d)
	f.expectPart(r, "[1]=\n[2]=\n")
	f.expectCount(r, wire.MapSkippedRecords, 1)
	if skipped := f.read(r, r.File(desc.SkippedFile)); !strings.Contains(skipped, `"offset":4,"line":2,"record":"{oops"`) {
		t.Errorf("the list of skips is %s", skipped)
	}
}

func TestAFailingCommandIsNarrowedToItsRecord(t *testing.T) {
	f := newFixture(t)
	d := f.mapOf(spec.Lines, "a\nb\nc\nbad\nd\n", 0)
	d.Code.Maps[0] = f.shell(`while read -r line; do [ "$line" != bad ] || exit 3; echo "$line"; done`)
	if failure := f.fail(d, desc.Transient); failure.Record == nil || string(failure.Record.Value) != "bad" {
		t.Fatalf("got %+v", *failure)
	}
	d.Attempt, d.MaySkip = 2, 1
	d.Excluded = f.fail(d, desc.RecordsToSkip).Exclude
	if len(d.Excluded) != 1 || d.Excluded[0].Offset != 6 {
		t.Fatalf("the records to skip are %+v", d.Excluded)
	}
	d.Attempt = 3
	f.expectPart(f.succeed(d), "a=\nb=\nc=\nd=\n")
}

func TestACommandThatAlwaysFailsBlamesNoRecord(t *testing.T) {
	f := newFixture(t)
	d := f.mapOf(spec.Lines, "a\nb\n", 0)
	d.Code.Maps[0], d.MaySkip = f.shell("exit 3"), 5
	if failure := f.fail(d, desc.Transient); failure.Record != nil || !strings.Contains(failure.Finding, "no input too") {
		t.Errorf("got %+v", *failure)
	}
}

func TestAFaultAtAnyStepLeavesTheRightResultOrNone(t *testing.T) {
	f := newFixture(t)
	mapTask := f.mapOf(spec.KeyValue, ones(100, 8), 1)
	mapped := f.succeed(f.mapOf(spec.KeyValue, ones(100, 2), 1))
	for _, d := range []*desc.Description{mapTask, f.reduceOf(spec.Sum, 0, mapped, mapped, mapped, mapped)} {
		f.runner.FS = disk.FS{}
		want, failures := f.succeed(d).Files[0].Sum, 0
		for step, reached := int32(1), true; reached; step++ {
			st.Must(t, os.RemoveAll(d.Dir))
			var steps atomic.Int32
			f.runner.FS.Fault = func(string, string) error {
				if steps.Add(1) == step {
					return syscall.ENOSPC
				}
				return nil
			}
			d.Attempt++
			result, failure := f.runner.Run(t.Context(), d, new(meter.Meter))
			reached = steps.Load() >= step
			_, err := os.Stat(d.Dir)
			switch {
			case failure == nil && result.Files[0].Sum == want: // the fault hit the log or some tidying
			case failure != nil && result == nil && err != nil && failure.Cause == desc.Transient && strings.Contains(failure.Message, "free some space"):
				failures++
			default:
				t.Fatalf("%s, step %d: got %+v and %v; its directory: %v", d.ID, step, result, failure, err)
			}
		}
		if failures < 20 {
			t.Errorf("%s failed at only %d steps", d.ID, failures)
		}
	}
}
