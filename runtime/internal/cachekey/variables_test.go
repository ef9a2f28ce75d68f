package cachekey

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/opened"
)

func TestOnlyVariablesThatCanMatterAreRecorded(t *testing.T) {
	environ := []string{"DAY=mon", "PWD=/a", "SLURM_JOB_ID=1", "SLURM_ARRAY_TASK_ID=2", "ENVIRONMENT=prod", "SET=by the spec", "TERMS=agreed",
		"WINDOW=30", "LINES=5", "TERM=xterm-256color", "TERM_MONTHS=12", "SSH_HOST=db", "SSH_AUTH_SOCK=/a"}
	got := slices.Sorted(maps.Keys(Variables(environ, map[string]string{"SET": ""})))
	if want := []string{"DAY", "ENVIRONMENT", "LINES", "SLURM_ARRAY_TASK_ID", "SSH_HOST", "TERMS", "TERM_MONTHS", "WINDOW"}; !slices.Equal(got, want) {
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
		got := CodeChange(of("A=1 CI_JOB=1"), of(now), new(opened.Checker), []string{"CI_*"})
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("with %s: got %q, want %q", now, got, want)
		}
	}
}
