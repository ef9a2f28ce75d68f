package cachekey

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/internal/desc"
)

func TestOnlyVariablesThatCanMatterAreRecorded(t *testing.T) {
	environ := []string{"DAY=mon", "PWD=/a", "SLURM_JOB_ID=1", "SLURM_ARRAY_TASK_ID=2", "ENVIRONMENT=prod", "SET=by the spec", "TERMS=agreed"}
	got := slices.Sorted(maps.Keys(Variables(environ, map[string]string{"SET": ""})))
	if want := []string{"DAY", "ENVIRONMENT", "SLURM_ARRAY_TASK_ID", "TERMS"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAChangedVariableIsNamed(t *testing.T) {
	of := func(environ string) *desc.Conditions {
		return &desc.Conditions{Variables: Variables(strings.Fields(environ), nil)}
	}
	for now, want := range map[string]string{
		"A=1 CI_JOB=2": "", "A=1": "", "A=2 CI_JOB=1": "variable A changed", "CI_JOB=1": "variable A changed", "A=1 B= CI_JOB=1": "variable B changed",
	} {
		got := CodeChange(of("A=1 CI_JOB=1"), of(now), []string{"CI_*"})
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("with %s: got %q, want %q", now, got, want)
		}
	}
}

func TestTheManualListsTheIncidentalVariables(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/recovery.md")
	if err != nil {
		t.Fatal(err)
	}
	_, listed, _ := strings.Cut(string(manual), "```text\n")
	listed, _, _ = strings.Cut(listed, "```")
	if got := strings.Fields(listed); !slices.Equal(got, incidental) {
		t.Errorf("the manual has %q", got)
	}
}
