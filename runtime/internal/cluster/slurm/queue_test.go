package slurm

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/internal/cluster"
)

// fakeQueue puts an squeue on PATH that runs a script.
func fakeQueue(t *testing.T, script string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "squeue"), []byte("#!/bin/sh\n"+script), 0o777); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
}

func allocationWith(t *testing.T, variables ...string) allocation {
	all := variablesIn("SLURM_JOB_ID=36 SLURM_JOB_NODELIST=n1 SLURM_JOB_CPUS_PER_NODE=1 " + strings.Join(variables, " "))
	a, err := allocationOf(func(name string) string { return all[name] }, func(list string) (string, error) { return list, nil })
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestOwnStateIsFoundInTheQueue(t *testing.T) {
	const other, unknown = "SLURM_WORKING_CLUSTER=other:host:1:2 SLURM_CLUSTER_NAME=other", `echo "Invalid job id specified" >&2; exit 1`
	for name, c := range map[string]struct{ variables, squeue, want string }{
		"a task of an array":         {"SLURM_ARRAY_JOB_ID=36 SLURM_ARRAY_TASK_ID=3", `case $* in *36_3*) ;; *) echo COMPLETED;; esac; echo RUNNING`, "<nil>"},
		"another cluster":            {other, `case $* in *--clusters=other*) echo "CLUSTER: other"; echo RUNNING;; *) ` + unknown + `;; esac`, "<nil>"},
		"a cluster with no database": {other, `case $* in *--clusters*) exit 1;; esac; echo TIMEOUT`, "its state is TIMEOUT"},
		"suspended":                  {"", "echo SUSPENDED", cluster.ErrSuspended.Error()},
		"forgotten":                  {"", unknown, "no longer knows it"},
	} {
		fakeQueue(t, c.squeue)
		if got := fmt.Sprint(allocationWith(t, c.variables).check(t.Context())); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOnePartitionsVerdictIsNotTheJobs(t *testing.T) {
	for partitions, permanent := range map[string]bool{"short": true, "long,short": false} {
		fakeQueue(t, "echo 'PartitionTimeLimit|"+partitions+"'")
		if _, err := waitReason(t.Context(), "", "36"); (err != nil) != permanent {
			t.Errorf("in %s: %v", partitions, err)
		}
	}
}

func TestStepKeepsWhatIsNoOption(t *testing.T) {
	for _, name := range []string{"SLURM_ARRAY_TASK_ID", "SLURM_SUBMIT_DIR", "SLURM_NTASKS", "SRUN_CPUS_PER_TASK"} {
		t.Setenv(name, "3")
	}
	env := (&launcher{allocation: allocationWith(t, "SLURM_WORKING_CLUSTER=3")}).Command("n1", "mrt").Env
	for name, kept := range map[string]bool{"SLURM_ARRAY_TASK_ID": true, "SLURM_SUBMIT_DIR": true, "SLURM_WORKING_CLUSTER": true, "SLURM_NTASKS": false, "SRUN_CPUS_PER_TASK": false} {
		if slices.Contains(env, name+"=3") != kept {
			t.Errorf("%s is kept: %v", name, !kept)
		}
	}
}
