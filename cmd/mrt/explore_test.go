package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/mrt/mrt/cmd/mrt/internal/scaffold"
	"github.com/mrt/mrt/internal/programtest"
	"github.com/mrt/mrt/runtime/job"
)

// A valueMaker gives one kind of value as JSON that a job must write again unchanged. In CSV, a string loses its quotes.
type valueMaker func(r *rand.Rand) string

func oneOf(values ...string) valueMaker {
	return func(r *rand.Rand) string { return values[r.IntN(len(values))] }
}

var flatValues = []valueMaker{
	func(r *rand.Rand) string { return fmt.Sprint(r.Int64() - r.Int64()) },
	func(r *rand.Rand) string { return fmt.Sprint(r.NormFloat64()) },
	func(r *rand.Rand) string { return fmt.Sprintf("%d.%02d", r.IntN(1000), r.IntN(100)) },
	func(r *rand.Rand) string { return fmt.Sprintf("0.1%d%d", r.Uint64(), r.Uint64()) },
	func(r *rand.Rand) string { return fmt.Sprintf(`"%05d"`, r.IntN(12_000)) },
	func(r *rand.Rand) string { return fmt.Sprintf(`"9%019d"`, r.Int64()) },
	func(r *rand.Rand) string { return fmt.Sprintf(`"2026-03-%02dT09:30:00+05:30"`, 1+r.IntN(28)) },
	func(r *rand.Rand) string { return fmt.Sprintf(`"%02d/03/2026"`, 1+r.IntN(28)) },
	func(r *rand.Rand) string { return fmt.Sprintf(`"%02d/03/2026"`, 1+r.IntN(12)) },
	oneOf("true", "false"),
	oneOf("9007199254740993", "0.5"),
	oneOf(`"NA"`, `"DE"`, `"two\nlines"`, `"a \"b\", c"`, `"東京"`, `" padded "`),
	oneOf(`"12"`, `"7"`, `"unknown"`),
	oneOf(`"192.168.100.200"`, `"110.120.130.140"`),
	oneOf("null"),
}

var awkwardNames = []string{"id", "ID", "user_id", "User ID", "a.b", "a", "type", "time", "row", "Rest", "2019", "名前", "we`ird", `q"t`, "-", "_id", `back\slash`, "%"}

// objectOf gives objects whose members are each of one kind, and some of which are null at times.
func objectOf(r *rand.Rand, depth int) valueMaker {
	var members []valueMaker
	for _, at := range r.Perm(len(awkwardNames))[:2+r.IntN(4+4*depth)] {
		value, nulls := valueOf(r, depth), r.IntN(2)*r.IntN(5)
		members = append(members, func(r *rand.Rand) string {
			if r.IntN(10) < nulls {
				return strconv.Quote(awkwardNames[at]) + ":null"
			}
			return strconv.Quote(awkwardNames[at]) + ":" + value(r)
		})
	}
	return func(r *rand.Rand) string {
		var texts []string
		for _, member := range members {
			texts = append(texts, member(r))
		}
		return "{" + strings.Join(texts, ",") + "}"
	}
}

func valueOf(r *rand.Rand, depth int) valueMaker {
	if depth == 0 || r.IntN(2) == 0 {
		return flatValues[r.IntN(len(flatValues))]
	}
	inner := valueOf(r, depth-1)
	return []valueMaker{
		objectOf(r, depth-1),
		func(r *rand.Rand) string { return "[" + inner(r) + "," + inner(r) + "]" },
		func(r *rand.Rand) string { return fmt.Sprintf(`{"%d":%s}`, r.IntN(1000), inner(r)) },
		oneOf("1", `"one"`, `[1]`, `{"n":1}`),
	}[r.IntN(4)]
}

// decodeLoosely reads JSON with each number as its exact value, and without the nulls and empty collections that Go does not tell apart.
func decodeLoosely(t *testing.T, text string) any {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return loosen(value)
}

type exactNumber string

func loosen(value any) any {
	switch v := value.(type) {
	case json.Number:
		return exactNumber(decimal.RequireFromString(string(v)).String())
	case []any:
		for i := range v {
			v[i] = loosen(v[i])
		}
		if len(v) == 0 {
			return nil
		}
	case map[string]any:
		for name := range v {
			if v[name] = loosen(v[name]); v[name] == nil {
				delete(v, name)
			}
		}
		if len(v) == 0 {
			return nil
		}
	}
	return value
}

func asCSV(t *testing.T, records []string, separator rune) string {
	var text strings.Builder
	out := csv.NewWriter(&text)
	out.Comma = separator
	var header []string
	for i, record := range records {
		var members map[string]json.RawMessage
		if err := json.Unmarshal([]byte(record), &members); err != nil {
			t.Fatal(err)
		}
		for _, name := range append([]string{"n"}, awkwardNames...) {
			if i == 0 && members[name] != nil {
				header = append(header, name)
			}
		}
		if i == 0 {
			_ = out.Write(header) // a Builder cannot fail
		}
		var cells []string
		for _, name := range header {
			var cell string
			if json.Unmarshal(members[name], &cell) != nil {
				cell = string(members[name])
			}
			cells = append(cells, cell)
		}
		_ = out.Write(cells)
	}
	out.Flush()
	return text.String()
}

func writeText(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

// writeRandomData writes a file with no suffix, in a format that follows from the seed, and returns its records.
func writeRandomData(t *testing.T, path string, seed int) (records []string) {
	r := rand.New(rand.NewPCG(uint64(seed), 1))
	isCSV := seed%2 == 0
	record := objectOf(r, 2)
	if isCSV {
		record = objectOf(r, 0)
	}
	for range 40 {
		records = append(records, `{"n":1,`+record(r)[1:])
	}
	switch {
	case isCSV:
		writeText(t, path, asCSV(t, records, []rune(",;\t|")[seed/2%4]))
	case seed%4 == 1:
		writeText(t, path, strings.Join(records, "\n"))
	default:
		writeText(t, path, `{"data": [`+strings.Join(records, ",\n")+"]}")
	}
	return records
}

// TestProposedStructsLoseNothing has a real job copy each of many data sets through the struct that was proposed for it. One plugin has them all.
func TestProposedStructsLoseNothing(t *testing.T) {
	const dataSets = 32
	t.Setenv("MRT_CONFIG", os.DevNull)
	dir := filepath.Join(t.TempDir(), "copy")
	if _, err := scaffold.Create(dir, scaffold.Typed); err != nil {
		t.Fatal(err)
	}
	var wanted [dataSets][]string
	var imports, copiers string
	for seed := range dataSets {
		name := fmt.Sprint("set", seed)
		path := filepath.Join(dir, name, "data")
		wanted[seed] = writeRandomData(t, path, seed)
		schema, err := job.Describe(t.Context(), job.Data{Paths: []string{path}})
		if err != nil || schema.BadRecords != nil {
			t.Fatalf("seed %d: %v, %+v", seed, err, schema)
		}
		types, needs, err := schema.Go()
		if err != nil {
			t.Fatal(err)
		}
		source := fmt.Sprintf("package %s\nimport pipes %q\n", name, "github.com/mrt/mrt/plugin-sdk/flow")
		for _, need := range needs {
			source += fmt.Sprintf("import %q\n", need)
		}
		writeText(t, filepath.Join(dir, name, "copy.go"), source+types+"func Copy(p *pipes.Pipeline) { pipes.Write(pipes.Read[row](p)) }\n")
		spec := fmt.Sprintf("pipeline.plugin = '../plugin'\nparams.seed = %d\noutput = { path = 'out.jsonl', single_file = true }\n", seed)
		for _, s := range schema.SettingsIn(filepath.Join(dir, name)) {
			spec += s.Key + " = " + s.Value + "\n"
		}
		writeText(t, filepath.Join(dir, name, "job.toml"), spec)
		imports, copiers = imports+fmt.Sprintf("import \"example.com/copy/%s\"\n", name), copiers+name+".Copy,"
	}
	writeText(t, filepath.Join(dir, "main.go"), "package main\nimport \"github.com/mrt/mrt/plugin-sdk/flow\"\n"+imports+
		"func main() { flow.Serve(func(p *flow.Pipeline) { var params struct{ Seed int }; p.Params(&params); []func(*flow.Pipeline){"+copiers+"}[params.Seed](p) }) }\n")
	runIn(t, dir, "go", append(append([]string{"build", "-o", "plugin"}, programtest.BuildFlags...), ".")...)
	for seed, records := range wanted {
		own := filepath.Join(dir, fmt.Sprint("set", seed))
		runIn(t, own, "mrt", "submit", "--quiet")
		lines := strings.Split(strings.TrimSpace(readText(t, filepath.Join(own, "out.jsonl"))), "\n")
		if len(lines) != len(records) {
			t.Fatalf("seed %d: %d rows, want %d", seed, len(lines), len(records))
		}
		for i, line := range lines {
			if !reflect.DeepEqual(decodeLoosely(t, line), decodeLoosely(t, records[i])) {
				t.Fatalf("seed %d: the record\n%s\nbecame\n%s\nin\n%s", seed, records[i], line, readText(t, filepath.Join(own, "copy.go")))
			}
		}
	}
}

func runIn(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	c := exec.CommandContext(t.Context(), program, args...)
	c.Dir = dir
	if out, err := c.CombinedOutput(); err != nil {
		t.Fatalf("%s in %s: %v\n%s", program, dir, err, out)
	}
}
