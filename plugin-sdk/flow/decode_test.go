package flow_test

import (
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

func TestDecodeMayReadAheadAndReuseItsBuffer(t *testing.T) {
	content := strings.Repeat("abcdefg", 30_000)
	got, err := flowtest.Run(func(p *flow.Pipeline) {
		flow.Write(flow.Decode(p, func(file *flow.File, emit func(struct{ Bytes []byte })) error {
			ahead, w := io.Pipe()
			go func() { _, err := io.Copy(w, file); w.CloseWithError(err) }()
			for buffer := make([]byte, 3); ; emit(struct{ Bytes []byte }{buffer}) {
				if _, err := io.ReadFull(ahead, buffer); errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					return err
				}
			}
		}))
	}, flowtest.Bytes([]byte(content)))
	if err != nil {
		t.Fatal(err)
	}
	var joined []byte
	for _, row := range flowtest.RowsOf[struct{ Bytes []byte }](got) {
		joined = append(joined, row.Bytes...)
	}
	if string(joined) != content {
		t.Errorf("got %d bytes that start with %.20q", len(joined), joined)
	}
}

func TestDecodeKnowsItsFileAndMayLeaveItUnread(t *testing.T) {
	got, err := flowtest.Run(func(p *flow.Pipeline) {
		flow.Write(flow.Decode(p, func(file *flow.File, emit func(string)) error { emit(file.Tag + " " + file.Path); return nil }, "own"))
	}, flowtest.Bytes([]byte("unread")).At("a").Tagged("own"), flowtest.Bytes(nil).At("b").Tagged("own"), flowtest.Rows("given").Tagged("own"))
	if want := "own a\nown b\ngiven\n"; err != nil || got.Text != want {
		t.Errorf("got %v, %v; want %q", got, err, want)
	}
}

func TestDecodeFailsAtItsRow(t *testing.T) {
	for want, end := range map[string]func(emit func(int)) error{
		"at row 2001: torn":                     func(func(int)) error { return errors.New("torn") },
		"at row 2001: panic: torn":              func(func(int)) error { panic("torn") },
		"at row 2001: it called runtime.Goexit": func(func(int)) error { runtime.Goexit(); return nil },
		"at row 2001: negative":                 func(emit func(int)) error { emit(-1); return errors.New("torn") },
	} {
		_, err := flowtest.Run(func(p *flow.Pipeline) {
			numbers := flow.Decode(p, func(_ *flow.File, emit func(int)) error {
				for i := range 2000 {
					emit(i)
				}
				return end(emit)
			})
			flow.Write(flow.Map(numbers, func(n *int) (int, error) { return *n, map[bool]error{true: errors.New("negative")}[*n < 0] }))
		}, flowtest.Bytes(nil))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
