package slurm

import (
	"errors"
	"reflect"
	"strings"
	"testing"
)

func describedBy(variables string, hostnames func(string) (string, error)) (allocation, error) {
	set := variablesIn("SLURM_JOB_ID=7 " + variables)
	return allocationOf(func(name string) string { return set[name] }, hostnames)
}

func atCommas(list string) (string, error) { return strings.ReplaceAll(list, ",", "\n"), nil }

func TestAllocationFitsItsLeastNode(t *testing.T) {
	for _, c := range []struct {
		variables string
		cpus      int
		memory    int64
	}{
		{"SLURM_JOB_CPUS_PER_NODE=4(x3) SLURM_MEM_PER_NODE= SLURM_MEM_PER_CPU=", 4, 0},
		{"SLURM_JOB_CPUS_PER_NODE=72(x2),36 SLURM_MEM_PER_CPU=100", 36, 3600 << 20},
		{"SLURM_JOB_CPUS_PER_NODE=2,8(x2) SLURM_MEM_PER_CPU=100 SLURM_MEM_PER_NODE=8192", 2, 8 << 30},
	} {
		got, err := describedBy("SLURM_JOB_NODELIST=a,b,c "+c.variables, atCommas)
		if want := (allocation{id: "7", queueID: "7", nodes: []string{"a", "b", "c"}, cpus: c.cpus, memory: c.memory}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", c.variables, got, err, want)
		}
	}
}

func TestAllocationWithoutNodesIsRefused(t *testing.T) {
	for _, variables := range []string{"", "SLURM_JOB_NODELIST=a", "SLURM_JOB_CPUS_PER_NODE=2", "SLURM_JOB_NODELIST=a SLURM_JOB_CPUS_PER_NODE=many"} {
		if _, err := describedBy(variables, atCommas); err == nil || !strings.Contains(err.Error(), "unset it") {
			t.Errorf("%q: got %v", variables, err)
		}
	}
	bad := errors.New("invalid hostlist")
	if _, err := describedBy("SLURM_JOB_NODELIST=a[", func(string) (string, error) { return "", bad }); !errors.Is(err, bad) {
		t.Errorf("got %v, want %v", err, bad)
	}
}

func TestOnlyHopelessWaitsAreRefused(t *testing.T) {
	for reason, want := range map[string]bool{
		"PartitionNodeLimit": true, "PartitionTimeLimit": true, "QOSMaxWallDurationPerJobLimit": true, "AssocMaxCpuPerJobLimit": true,
		"Resources": false, "Priority": false, "PartitionDown": false, "QOSMaxJobsPerUserLimit": false, "AssocGrpCpuLimit": false, "Dependency": false,
	} {
		if permanentReason.MatchString(reason) != want {
			t.Errorf("%s: permanent should be %v", reason, want)
		}
	}
}
