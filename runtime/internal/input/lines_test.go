package input

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/internal/desc"

	st "github.com/mrt/mrt/runtime/internal/spill/spilltest"
	"github.com/mrt/mrt/runtime/spec"
)

func TestSplitByRecords(t *testing.T) {
	for name, c := range map[string]struct {
		text    string
		options desc.ReadOptions
		n       int
		want    []string
		refusal string
	}{
		"lines":            {text: "a\nb\n\nd\ne", n: 2, want: []string{"a|b", "|d", "e"}},
		"line ends":        {text: "\r\nb\r\nc\rd\n", n: 1, want: []string{"", "b", "c", "d"}},
		"empty first line": {text: "\nb\nc\n", n: 1, want: []string{"|b", "c"}},
		"empty file":       {n: 1},
		"delimiter":        {text: "xaaayaaaaz\naa", options: desc.ReadOptions{Delimiter: "aa"}, n: 1, want: []string{"x", "ay", "", "z\n"}},
		"JSON":             {text: "1\n\n2\n\n\n3\n\n", options: desc.ReadOptions{Format: spec.JSONLines}, n: 2, want: []string{"1|2", "3"}},
		"CSV":              {text: "k,v\r\na,\"1\n2\"\r\n\r\nb,3\r\nc,4\r\n", options: desc.ReadOptions{Format: spec.CSV, Header: true}, n: 1, want: []string{"a,\"1\n2\"", "b,3", "c,4"}},
		"short UTF-16":     {text: "\xff\xfea\x00\n\x00b\x00", n: 2, want: []string{"a|b"}},
		"long UTF-16":      {text: "\xff\xfea\x00\n\x00b\x00", n: 1, refusal: "store it as plain UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			st.Must(t, os.WriteFile(filepath.Join(dir, "in"), []byte(c.text), 0o666))
			files, err := listFiles(t.Context(), spec.Input{Dir: dir, Paths: []string{dir}}, t.TempDir())
			st.Must(t, err)
			var splits []*desc.Split
			r := NewReader(t.Context(), c.options)
			err = r.SplitByRecords(&files[0], c.n, func(s desc.Split) { splits = append(splits, &s) })
			if (err != nil) != (c.refusal != "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Fatalf("error = %v, want %q", err, c.refusal)
			}
			if c.options.Format == spec.CSV {
				st.Must(t, Align(t.Context(), splits, c.options, 1, false))
			}
			var got []string
			for _, s := range splits {
				st.Must(t, r.Open(*s))
				var records []string
				for r.Next() {
					records = append(records, string(r.Raw))
				}
				st.Must(t, r.Err())
				got = append(got, strings.Join(records, "|"))
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
