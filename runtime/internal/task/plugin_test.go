package task_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/spec"

	st "github.com/mrt/mrt/runtime/internal/spill/spilltest"
)

// TestMain makes the test binary a typed plugin, when a host starts it.
func TestMain(m *testing.M) {
	if os.Getenv(wire.Handshake.MagicCookieKey) == "" {
		m.Run()
		return
	}
	type row struct {
		Word   string
		Offset int64 `mrt:",offset"`
	}
	flow.Serve(func(p *flow.Pipeline) {
		flow.Write(flow.Map(flow.Read[row](p), func(r *row) (string, error) {
			switch r.Word {
			case "error":
				return "", errors.New("bad word")
			case "exit":
				os.Exit(3)
			case "pid":
				return fmt.Sprint(os.Getpid()), nil
			}
			return fmt.Sprint(r.Offset, " ", r.Word), nil
		}).Named("check"))
	})
}

// typedMapper returns the code of that plugin.
func (f *fixture) typedMapper() desc.Code {
	self, err := os.Executable()
	st.Must(f, err)
	f.runner.SocketDir, err = os.MkdirTemp("/tmp", "mrt-test") // TempDir may be too long for a socket
	st.Must(f, err)
	f.Cleanup(func() { _ = os.RemoveAll(f.runner.SocketDir) })
	formats := wire.Formats{Default: wire.RowFormat{Format: "csv", Separator: " "}, NoHeader: true}
	served, err := child.Probe(f.Context(), child.Config{Binary: self, SocketDir: f.runner.SocketDir}, &wire.Question{Formats: formats})
	st.Must(f, err)
	role := desc.Role{Binary: desc.Binary{Path: self}, Entry: "read"}
	return desc.Code{Maps: []desc.Role{role}, Pipeline: *served.Pipeline, Typed: role, Formats: formats}
}

func (f *fixture) typedMapOf(code desc.Code, format spec.InputFormat, text string) *desc.Description {
	d := f.mapOf(format, text, 0)
	code.Maps = slices.Clone(code.Maps)
	d.Code, d.Inputs[0].Options.Header, d.Inputs[0].Options.MaxRecord = code, true, 50_000
	d.Segment = wire.Segment{From: wire.Port{Node: "read"}, Sinks: []wire.Sink{{Port: wire.Port{Node: "write"}, Kind: wire.ToPart}}}
	d.Env = append(d.Env, "GORACE=atexit_sleep_ms=0")
	return d
}

// An outcome is all that a user sees of an attempt.
type outcome struct {
	failure  *desc.Failure
	files    []string
	counters map[string]int64
}

func (f *fixture) outcomeOf(d *desc.Description) (o outcome) {
	d.Attempt++
	st.Must(f, os.RemoveAll(d.Dir))
	var r *desc.Result
	if r, o.failure = f.runner.Run(f.Context(), d, new(meter.Meter)); r != nil {
		o.counters = r.Counters
		for _, file := range r.Files {
			o.files = append(o.files, f.read(r, file))
		}
	}
	return o
}

func TestBlocksChangeNoOutcome(t *testing.T) {
	long := strings.Repeat("x", 60_000)
	for format, c := range map[spec.InputFormat]struct{ top, row, blank, alone, malformed, malformedAlone string }{
		spec.JSONLines: {"\ufeff", "{\"word\":%q}\n", "\n \n\u00a0\n", "{\"word\":\"cr\"}\r\n", "{oops\n", "[\r\n"},
		spec.CSV:       {"n,word\n", "1,%s\n", "\n, \n", "2,\"a,\nb\"\n", "1,2,3\n", "\"1\"x,2\n"},
	} {
		t.Run(string(format), func(t *testing.T) {
			f := newFixture(t)
			code, random := f.typedMapper(), rand.New(rand.NewPCG(1, 2))
			row := func(word string) string { return fmt.Sprintf(c.row, word) }
			for _, want := range []struct {
				odd     []string // between runs of plain rows
				maySkip int64
				failure string
			}{
				{[]string{c.blank, c.alone, c.blank}, 0, ""},
				{[]string{c.malformed + c.malformedAlone}, 0, "the record "},
				{[]string{c.malformed + c.malformedAlone, c.blank, c.malformed}, 3, ""},
				{[]string{c.malformed, c.malformed + c.malformedAlone}, 1, "the record "},
				{[]string{c.malformed + row(long)}, 0, "the record "},
				{[]string{c.blank, row(long)}, 0, "max_record"},
				{[]string{row("error")}, 0, "bad word"},
				{[]string{row("error"), row("error")}, 2, ""},
				{[]string{row("exit")}, 0, "exited with status 3"},
			} {
				text := c.top
				for _, odd := range append(want.odd, strings.TrimSpace(row("last"))) {
					text += strings.Repeat(row("plain"), 2000+random.IntN(8000)) + odd
				}
				d := f.typedMapOf(code, format, text)
				d.MaySkip = want.maySkip
				inBlocks := f.outcomeOf(d)
				d.Reads[0].Records = math.MaxInt32 // to count them, the host must find each record itself
				if single := f.outcomeOf(d); !reflect.DeepEqual(inBlocks, single) {
					t.Errorf("%.40q: in blocks %s, %v\nand one by one %s, %v", want.odd, asJSON(inBlocks.failure), inBlocks.counters, asJSON(single.failure), single.counters)
				}
				if failure := inBlocks.failure; (failure == nil) != (want.failure == "") || failure != nil && !strings.Contains(failure.Error(), want.failure) {
					t.Errorf("%.40q: got %v, want %q", want.odd, failure, want.failure)
				}
			}
		})
	}
}

func TestARunnerKeepsItsPluginUntilAFailureOrASwap(t *testing.T) {
	f := newFixture(t)
	code := f.typedMapper()
	pid := func(params string) string {
		d := f.typedMapOf(code, spec.CSV, "word\npid\n")
		d.Code.Params = params
		r := f.succeed(d)
		return f.read(r, r.File(desc.PartFile))
	}
	first := pid("")
	if again := pid(""); again != first {
		t.Errorf("process %q, and then %q", first, again)
	}
	failure := f.fail(f.typedMapOf(code, spec.CSV, "word\nfine\nexit\n"), desc.Transient)
	if failure.Record == nil || failure.Record.Offset != 10 || !strings.HasPrefix(failure.Step, "check (") {
		t.Errorf("got %#v", failure)
	}
	second := pid("")
	if swapped := pid("a = 1"); second == first || swapped == second {
		t.Errorf("processes %q, %q and %q", first, second, swapped)
	}
}

func asJSON(f *desc.Failure) []byte {
	text, _ := json.Marshal(f) // it has no value that JSON lacks
	return text
}
