package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	st "github.com/mrt/mrt/runtime/internal/spill/spilltest"
	"github.com/mrt/mrt/runtime/spec"
)

// planBeside plans a spec beside the file "in", which holds the text and then zeros up to the size.
func planBeside(t *testing.T, text string, size int64, toml string, sets ...string) (*Plan, error) {
	t.Setenv("MRT_CONFIG", os.DevNull)
	dir := t.TempDir()
	st.Must(t, os.WriteFile(filepath.Join(dir, "in"), []byte(text), 0o666))
	st.Must(t, os.Truncate(filepath.Join(dir, "in"), max(size, int64(len(text)))))
	st.Must(t, os.WriteFile(filepath.Join(dir, "job.toml"), []byte("output.path='out'\n"+toml), 0o666))
	s, err := spec.Load(filepath.Join(dir, "job.toml"), sets...)
	st.Must(t, err)
	return planOf(t, s)
}

func TestTooManyTasksAreRefusedWithTheMemoryThatWouldDo(t *testing.T) {
	lines := strings.Repeat("x\n", 20_000)
	for _, setting := range []string{"input.block_size", "input.split_lines"} {
		toml := "input.paths=['in']\n" + setting + "=1"
		_, err := planBeside(t, lines, 0, toml, "runtime.memory=32MiB")
		enough := regexp.MustCompile(`at least (\d+MiB).*` + setting).FindStringSubmatch(fmt.Sprint(err))
		if enough == nil {
			t.Fatalf("%s: error = %v", setting, err)
		}
		p, err := planBeside(t, lines, 0, toml, "runtime.memory="+enough[1])
		st.Must(t, err)
		_, err = p.Budget(Machine{Cores: 1, OpenFiles: 1024})
		st.Must(t, err)
	}
	if _, err := planBeside(t, "", 64<<30, "input={paths=['in'],block_size=1}"); !strings.Contains(fmt.Sprint(err), "68,719,47") {
		t.Errorf("error = %v, want the count of tasks", err)
	}
}

func TestOnlyRoundsThatMultiplyStopAddingReduceTasks(t *testing.T) {
	for other, want := range map[string][]int{"the last": {1, 2, 4, 4, 4, 4}, "the first": {1, 2, 4, 4, 8, 8}} {
		toml := "[[stage]]\nname='s0'\ninput.paths=['in']\n"
		for i := range 5 {
			second := map[string]int{"the last": i}[other]
			toml += fmt.Sprintf("[[stage]]\nname='s%d'\ninput=[{tag='a',stage='s%d'},{tag='b',stage='s%d'}]\n", i+1, i, second)
		}
		p, err := planBeside(t, "", 64*mib, toml)
		st.Must(t, err)
		var got []int
		for _, s := range p.Stages {
			got = append(got, s.Reduces)
		}
		if !slices.Equal(got, want) {
			t.Errorf("joining each stage with %s: got %v, want %v", other, got, want)
		}
	}
}
