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

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/proc"
	"github.com/mrt/mrt/runtime/spec"
)

func TestSettingsAreEmptyByDefault(t *testing.T) {
	role := spec.Role{KeyFields: 2, Separator: ",", InputSeparator: ",", InputTerminator: "\n", Env: map[string]string{}}
	if got := desc.CommandOf(role, []string{"cat"}).Settings(); got != nil {
		t.Errorf("got %q", got)
	}
	role = spec.Role{InputKey: spec.OffsetKey, InputTerminator: "\x00", KeepLineBreaks: true, Env: map[string]string{"B": "2", "A": "1"}}
	want := []string{"input_key=offset", "input_terminator=\x00", "keep_line_breaks", "env.A=1", "env.B=2"}
	if got := desc.CommandOf(role, nil).Settings(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoRecordIsCut(t *testing.T) {
	for _, c := range []struct {
		command          desc.Command
		key, value, want string // nothing is wanted of a record that is refused
	}{
		{desc.Command{}, "k", "v\r", "k\tv\r\n"},
		{desc.Command{}, "k", "a\nb", ""},
		{desc.Command{}, "k", "a\rb", ""},
		{desc.Command{}, "k\r", "v", ""},
		{desc.Command{InputKey: spec.NoKey}, "k\n", "v", "v\n"},
		{desc.Command{InputKey: spec.OffsetKey}, "k", "v", "7\tk\tv\n"},
		{desc.Command{KeepLineBreaks: true}, "k", "a\nb", "k\ta\nb\n"},
		{desc.Command{InputTerminator: "\x00"}, "k", "a\nb", "k\ta\nb\x00"},
		{desc.Command{InputTerminator: "\x00"}, "k\x00", "v", ""},
		{desc.Command{InputTerminator: "\n\n"}, "k", "v\n", ""},
	} {
		var skipped *desc.Record
		c.command.InputSeparator = "\t"
		r := commandProcess{
			config: Config{Role: wire.Map, Command: &c.command, Skip: func(f *desc.Failure) error { skipped = f.Record; return nil }},
			format: lineFormat{Command: &c.command, role: wire.Map, keyed: true},
		}
		got, err := r.lines(framed(wire.AppendInput(nil, []byte(c.key), nil, []byte(c.value), 7), "f"))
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
			key, value := (&lineFormat{Command: &desc.Command{KeyFields: int(fields) + 1}}).cut(lines.Bytes(), []byte(separator))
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
	r := commandProcess{counters: map[string]int64{}}
	_ = r.readReports(&execution{stderr: io.NopCloser(stderr), tail: proc.Tail{Log: &written}})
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
