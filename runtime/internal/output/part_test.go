package output

import (
	"encoding/json"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/spec"
)

// Where Hadoop has a null key or value, mrt has an output format that leaves it out.
func TestPartFormatsAreHadoops(t *testing.T) {
	t.Parallel()
	var vectors struct {
		Cases []struct {
			Key, Value *string
			Written    string
		} `json:"text_output"`
	}
	data, err := os.ReadFile("../../../testdata/hadoop/runtime.json")
	mustSucceed(t, errors.Join(err, json.Unmarshal(data, &vectors)))
	if len(vectors.Cases) == 0 {
		t.Fatal("no cases")
	}
	for _, c := range vectors.Cases {
		style := desc.OutputStyle{Format: spec.Text, Separator: "\t"}
		switch {
		case c.Key == nil && c.Value == nil: // mrt has no such record
			continue
		case c.Key == nil:
			style.Format, c.Key = spec.Values, new("unseen")
		case c.Value == nil:
			style.Format, c.Value = spec.Keys, new("unseen")
		}
		if got := NewWriter(disk.FS{}, style, RowFormat{}, nil).AppendLine(nil, []byte(*c.Key), []byte(*c.Value)); string(got) != c.Written {
			t.Errorf("got %q, want %q", got, c.Written)
		}
	}
}

func TestPartIsDescribedAsWritten(t *testing.T) {
	t.Parallel()
	path, value := filepath.Join(t.TempDir(), "part"), strings.Repeat("\xff", 100_000)
	w := NewWriter(disk.FS{}, desc.OutputStyle{Format: spec.Text, Separator: " => "}, RowFormat{}, new(meter.Meter))
	mustSucceed(t, w.Begin(path))
	defer w.Release()
	for range 50 {
		mustSucceed(t, w.Write(wire.Append(nil, []byte("k"), nil, []byte(value))))
	}
	written, err := w.Finish()
	mustSucceed(t, err)
	got, err := os.ReadFile(path)
	mustSucceed(t, err)
	if string(got) != strings.Repeat("k => "+value+"\n", 50) || written[0] != (Written{Path: path, Size: int64(len(got)), Records: 50, CRC: crc32.Checksum(got, Castagnoli)}) {
		t.Errorf("%d bytes, described as %+v", len(got), written)
	}
}
