package child

import (
	"bufio"
	"bytes"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/spec"
)

func TestSettingsAreEmptyByDefault(t *testing.T) {
	role := spec.Role{KeyFields: 2, Separator: ",", InputSeparator: ",", InputTerminator: "\n", Env: map[string]string{}}
	if got := CommandOf(role, []string{"cat"}).Settings(); got != nil {
		t.Errorf("got %q", got)
	}
	role = spec.Role{InputKey: spec.OffsetKey, InputTerminator: "\x00", KeepLineBreaks: true, Env: map[string]string{"B": "2", "A": "1"}}
	want := []string{"input_key=offset", "input_terminator=\x00", "keep_line_breaks", "env.A=1", "env.B=2"}
	if got := CommandOf(role, nil).Settings(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoRecordIsCut(t *testing.T) {
	for _, c := range []struct {
		command          Command
		key, value, want string // nothing is wanted of a record that is refused
	}{
		{Command{}, "k", "v\r", "k\tv\r\n"},
		{Command{}, "k", "a\nb", ""},
		{Command{}, "k", "a\rb", ""},
		{Command{}, "k\r", "v", ""},
		{Command{InputKey: spec.NoKey}, "k\n", "v", "v\n"},
		{Command{InputKey: spec.OffsetKey}, "k", "v", "7\tk\tv\n"},
		{Command{KeepLineBreaks: true}, "k", "a\nb", "k\ta\nb\n"},
		{Command{InputTerminator: "\x00"}, "k", "a\nb", "k\ta\nb\x00"},
		{Command{InputTerminator: "\x00"}, "k\x00", "v", ""},
		{Command{InputTerminator: "\n\n"}, "k", "v\n", ""},
	} {
		var skipped *Record
		c.command.InputSeparator = "\t"
		r := commandRun{
			config: Config{Role: wire.Map, Command: &c.command, Skip: func(f *Failure) error { skipped = f.Record; return nil }},
			format: lineFormat{Command: &c.command, role: wire.Map, keyed: true},
		}
		got, err := r.lines(Batch{Records: wire.AppendInput(nil, []byte(c.key), []byte(c.value), 7), Sources: []wire.Source{{File: []byte("f")}}})
		named := skipped != nil && string(skipped.Source.File) == "f" && skipped.Offset == 7 && string(skipped.Key) == c.key && string(skipped.Value) == c.value
		if err != nil || string(got) != c.want || named != (c.want == "") {
			t.Errorf("%+v: got %q, %v, and skipped %+v", c, got, err, skipped)
		}
	}
}

var lineEnd = regexp.MustCompile("\r\n|\r|\n")

func FuzzOutputLines(f *testing.F) {
	f.Add("a\tb\r\n\rc\t\td\n\ne", "\t", uint8(1))
	f.Fuzz(func(t *testing.T, output, separator string, fields uint8) {
		if separator == "" || len(output) > 32<<10 {
			return
		}
		want := lineEnd.Split(output+".", -1)
		if want[len(want)-1] = strings.TrimSuffix(want[len(want)-1], "."); want[len(want)-1] == "" {
			want = want[:len(want)-1]
		}
		var got []string
		lines := bufio.NewScanner(iotest.OneByteReader(strings.NewReader(output)))
		for lines.Split(anyLineEnd()); lines.Scan(); {
			got = append(got, lines.Text())
			key, value := (&Command{KeyFields: int(fields) + 1}).cut(lines.Bytes(), []byte(separator))
			if string(key) != lines.Text() && string(key)+separator+string(value) != lines.Text() {
				t.Errorf("%q was cut into %q and %q", lines.Text(), key, value)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func reports(stderr io.Reader) (counters map[string]int64, log string) {
	var written bytes.Buffer
	r := commandRun{counters: map[string]int64{}}
	_ = r.readReports(&execution{stderr: io.NopCloser(stderr), tail: Tail{log: &written}})
	return r.counters, written.String()
}

func TestReportsEndAtAnyLineEnd(t *testing.T) {
	const counter = "reporter:counter:g,n,"
	long := strings.Repeat("x", longestReport) + counter + "16\n"
	counters, log := reports(strings.NewReader("50%\r" + counter + "1\r\n" + counter + "2\rdone\r\n" + counter + "4\n" + long + counter + "8"))
	if !maps.Equal(counters, map[string]int64{"g.n": 15}) || log != "50%\rdone\r\n"+long {
		t.Errorf("got %v and %.40q", counters, log)
	}
}

func FuzzReports(f *testing.F) {
	f.Add("reporter:counter:g,n,-3\r\nreporter:status:ok\rreporter:x\nplain")
	f.Fuzz(func(t *testing.T, stderr string) {
		counters, log := reports(strings.NewReader(stderr))
		slowCounters, slowLog := reports(iotest.OneByteReader(strings.NewReader(stderr)))
		if !maps.Equal(counters, slowCounters) || log != slowLog || !strings.Contains(stderr, "reporter:") && log != stderr {
			t.Errorf("got %v and %q, or byte by byte %v and %q", counters, log, slowCounters, slowLog)
		}
	})
}
