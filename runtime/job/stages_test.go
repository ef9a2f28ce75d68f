package job_test

import (
	"encoding/hex"
	"fmt"
	"iter"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/spec"
)

var (
	fromHex = serve(sdk.Job{Name: "from-hex", Mapper: sdk.MapFunc(func(t *sdk.Task, r *sdk.Record) error {
		key, err := hex.AppendDecode(nil, r.Key)
		if err != nil {
			return err
		}
		value, err := hex.AppendDecode(nil, r.Value)
		t.Emit(key, value)
		return err
	})})
	toHex = serve(sdk.Job{
		Name: "to-hex",
		Mapper: sdk.MapFunc(func(t *sdk.Task, r *sdk.Record) error {
			t.Emit(r.Key, r.Value)
			t.EmitTo("mapped", hex.AppendEncode(nil, r.Key), hex.AppendEncode(nil, r.Value))
			return nil
		}),
		Reducer: sdk.ReduceFunc(func(t *sdk.Task, key []byte, values iter.Seq[[]byte]) error {
			for value := range values {
				t.Emit(hex.AppendEncode(nil, key), hex.AppendEncode(nil, value))
				t.EmitTo("reduced", hex.AppendEncode(nil, key), hex.AppendEncode(nil, value))
			}
			return nil
		}),
	})
)

// stagedSpec loads the text as a spec in dir. PLUGIN stands for the tests' plugin.
func stagedSpec(t *testing.T, dir, text string) *spec.Spec {
	t.Helper()
	path := filepath.Join(dir, "job.toml")
	writeFile(t, path, "output.path = 'out'\nruntime.attempts = 1\n"+strings.ReplaceAll(text, "PLUGIN", fmt.Sprintf("%q", testPlugin())))
	s, err := spec.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// folderText joins the parts of one folder of the output.
func folderText(t *testing.T, m *job.Manifest, folder string) string {
	t.Helper()
	var text strings.Builder
	for _, p := range m.Parts {
		if filepath.Dir(p.Name) == folder {
			text.WriteString(readFile(t, filepath.Join(m.Output, p.Name)))
		}
	}
	return text.String()
}

// hexRecords returns lines of random keys and values, a few of them empty or large.
func hexRecords(n int) (lines []string) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	text := func(size int) string {
		b := make([]byte, size)
		_, _ = source.Read(b)
		return hex.EncodeToString(b)
	}
	for range n {
		lines = append(lines, text(random.IntN(4))+"\t"+text(random.IntN(40))+"\n")
	}
	return append(lines, "\t\n", text(2)+"\t"+text(1<<20)+"\n", text(300<<10)+"\t\n")
}

func sortedByKey(lines []string) string {
	return strings.Join(slices.SortedStableFunc(slices.Values(lines), func(a, b string) int {
		return strings.Compare(a[:strings.IndexByte(a, '\t')], b[:strings.IndexByte(b, '\t')])
	}), "")
}

func TestStagesKeepAnyBytes(t *testing.T) {
	t.Parallel()
	dir, lines := t.TempDir(), hexRecords(20_000)
	writeFile(t, filepath.Join(dir, "in"), strings.Join(lines, ""))
	m := succeed(t, stagedSpec(t, dir, `
		output.named = ["mapped", "reduced"]
		runtime.memory = "128MiB"
		[[stage]]
		name = "decode"
		input = {paths = ["in"], format = "keyvalue", split_max = "1MiB"}
		map = {plugin = PLUGIN, entry = "`+fromHex+`"}
		reduce.tasks = 0
		[[stage]]
		name = "scatter"
		reduce.tasks = 3
		[[stage]]
		name = "copy"
		reduce.tasks = 0
		[[stage]]
		name = "encode"
		map = {plugin = PLUGIN, entry = "`+toHex+`"}
		reduce = {plugin = PLUGIN, entry = "`+toHex+`", tasks = 4}
		shuffle.partitioner = "range"`))
	want := sortedByKey(lines)
	for folder, got := range map[string]string{
		".": folderText(t, m, "."), "reduced": folderText(t, m, "reduced"),
		"mapped": sortedByKey(slices.Collect(strings.Lines(folderText(t, m, "mapped")))),
	} {
		if got != want {
			t.Errorf("%s: %s", folder, difference(got, want))
		}
	}
	for _, p := range m.Parts {
		if filepath.Dir(p.Name) == "." && p.Records > int64(len(lines))*2/5 {
			t.Errorf("%s has %d of %d records", p.Name, p.Records, len(lines))
		}
	}
}

func TestAwkwardKeysAreRouted(t *testing.T) {
	t.Parallel()
	keys := []string{"..", ".", "/", "", "_x", "_SUCCESS", "\x00", "../x", strings.Repeat("k", 254), strings.Repeat("k", 255)}
	var input strings.Builder
	for i, key := range keys {
		fmt.Fprintf(&input, "%x\t%x\n", key, fmt.Sprint(i))
	}
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "in"), input.String())
	for _, tasks := range []int{0, 2} { // the second job replaces the first one's folders
		s := newSpec("in")
		s["input"]["format"], s["map"], s["reduce"]["tasks"] = "keyvalue", plugin(fromHex), tasks
		s["output"]["folder"] = "{key}"
		m := submit(t, writeSpec(t, dir, s), job.Options{Overwrite: true}).Wait()
		if m.State != job.Succeeded {
			t.Fatalf("the job is %s: %s", m.State, m.Error)
		}
		var got []string
		for _, name := range fileNames(t, m.Output) {
			if name[0] != '_' {
				got = append(got, folderText(t, m, name))
			}
		}
		for i, key := range keys {
			if !slices.Contains(got, fmt.Sprintf("%s\t%d\n", key, i)) {
				t.Errorf("with %d reduce tasks, no folder holds just %.20q", tasks, key)
			}
		}
	}
}

func TestCompressedPartsDoNotDependOnMemory(t *testing.T) {
	t.Parallel()
	in := filepath.Join(t.TempDir(), "in")
	writeFile(t, in, strings.Join(hexRecords(10_000), ""))
	for _, codec := range []string{"gzip", "zstd", "lz4"} {
		var parts [][]job.Part
		for memory, buffer := range map[string]string{"128MiB": "64KiB", "1GiB": "32MiB"} {
			s := newSpec(in)
			s["input"]["format"], s["map"], s["reduce"] = "keyvalue", plugin(fromHex), plugin(toHex)
			s["output"]["compression"], s["output"]["named"] = codec, []string{"reduced"}
			s["runtime"]["memory"], s["shuffle"]["sort_buffer"] = memory, buffer
			parts = append(parts, succeed(t, writeSpec(t, t.TempDir(), s)).Parts)
		}
		if !slices.Equal(parts[0], parts[1]) {
			t.Errorf("%s: %v, then %v", codec, parts[0], parts[1])
		}
	}
}
