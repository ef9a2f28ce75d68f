package spec

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheNameOfASingleFile(t *testing.T) {
	const typed, command, plugin = "pipeline.plugin = 'p'", "map.command = ['cat']", "map.plugin = 'p'"
	for _, c := range []struct{ code, site, output, want string }{
		{typed, "", "path = 'a.csv'", `csv "," none`},
		{typed, "", "path = 'a.NDJSON.zst'", `jsonl "\t" zstd`},
		{typed, "", "path = 'a.parquet', compression = 'gzip'", `parquet "\t" gzip`},
		{typed, "", "path = 'a.tsv.lz4'", `text "\t" lz4`},
		{typed, "", "path = 'a.tsv', format = 'csv', separator = '\t'", `csv "\t" none`},
		{typed, "", "path = 'a.gz', format = 'jsonl'", `jsonl "\t" gzip`},
		{typed, "", "path = 'a.txt', format = 'csv', compression = 'gzip'", `csv "," gzip`},
		{typed, "output = {format = 'jsonl', compression = 'zstd'}", "path = 'a.csv'", `csv "," none`},
		{typed, "", "path = 'a.csv', format = 'text'", `output.format: is "text", and output.path ends in .csv`},
		{typed, "", "path = 'a.tsv', format = 'csv'", `output.format: is "csv"`},
		{typed, "", "path = 'a.csv', compression = 'gzip'", `output.compression: is "gzip"`},
		{typed, "", "path = 'a.gz', compression = 'none'", `output.compression: is "none"`},
		{typed, "", "path = 'a.parquet.gz'", "Parquet compresses its own pages"},
		{typed, "", "path = 'a.gz', format = 'parquet'", "Parquet compresses its own pages"},
		{typed, "", "path = 'a.csv.bz2'", "which mrt does not write"},
		{command, "", "path = 'a.jsonl'", `set output.format: use "keys"`},
		{plugin, "", "path = 'a.jsonl'", `set output.format: use "values"`},
		{command, "", "path = 'a.jsonl.gz', format = 'keys'", `keys "\t" gzip`},
		{command, "", "path = 'a.csv', separator = ','", `text "," none`},
		{command, "", "path = 'a.csv', format = 'text'", "a key, a tab and a value"},
		{command, "", "path = 'a.parquet'", "needs the typed rows"},
	} {
		s, err := tryLoad(t, c.site, fmt.Sprintf("input.paths = ['in']\n%s\noutput = {single_file = true, %s}", c.code, c.output))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %q %s", s.Output.Format, s.Output.Separator, s.Output.Compression)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestNoVariablesValueIsPublic(t *testing.T) {
	s := load(t, "", `output.path = "out"
env = {A = "secret-1", "B C" = "secret-2"}
params.env.shown = "plain"
[[stage]]
name = "env"
input = [{tag = "a", paths = ["a"], map = {command = ["cat"], env.D = "secret-3"}}, {tag = "b", paths = ["b"]}]
reduce = {command = ["cat"], env.E = "secret\n4"}`)
	public, values := HideVariables(string(s.TOML()))
	equal(t, values, []string{"secret-3", "secret\n4", "secret-1", "secret-2"})
	for _, setting := range s.Settings() {
		public += setting.Public().Value
	}
	if strings.Contains(public, "secret") || strings.Count(public, "plain") != 2 {
		t.Errorf("got %s", public)
	}
}
