//go:build slurm

package main

import (
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestSlurm runs testdata/slurm/*.txtar, one at a time, on the cluster of .ci/with-slurm. They have what
// TestServices' have, a site file that asks for all three nodes with $WORK/node as their own disk and no twins, and:
//
//	crash PIDFILE PART...  SIGKILL the slurmd, slurmstepd or worker above a plugin; set $NODE and write worker.pid
//	revive                 start each slurmd that was killed
//	vacant                 wait until Slurm has no job, and all nodes are idle
//	unreachable FILE       write the cluster's configuration, with a closed port for its controller
func TestSlurm(t *testing.T) {
	if clusterDir == "" {
		t.Fatal("there is no test cluster: run make test-slurm")
	}
	// The nodes run a copy of mrt under another name, which the test binary would not answer to.
	bin := filepath.Dir(buildProgram(t, ".", "mrt"))
	p := withService(t, scriptParams(t))
	p.Dir, p.Cmds = "testdata/slurm", maps.Clone(p.Cmds)
	p.Cmds["crash"] = command("PIDFILE slurmd|slurmstepd|worker...", 2, crash)
	p.Cmds["revive"] = command("nothing", 0, func(ts *testscript.TestScript, _ []string) { ts.Check(revive()) })
	p.Cmds["vacant"] = command("nothing", 0, awaitVacancy)
	p.Cmds["unreachable"] = command("FILE", 1, writeUnreachable)
	var cluster sync.Mutex
	setup := p.Setup
	p.Setup = func(env *testscript.Env) error {
		cluster.Lock()
		env.Defer(func() {
			defer cluster.Unlock()
			// A script that failed must not take the others with it.
			_, _ = exec.Command("scancel", "--partition=test").Run(), revive()
		})
		if err := setup(env); err != nil {
			return err
		}
		env.Setenv("PATH", bin+":"+env.Getenv("PATH"))
		env.Setenv("SLURM_CONF", os.Getenv("SLURM_CONF"))
		return os.WriteFile(env.Getenv("MRT_CONFIG"), []byte("runtime = {executor = 'slurm', speculate = false}\nslurm = {nodes = 3, scratch_dir = 'node'}\n"), 0o666)
	}
	testscript.Run(t, p)
}

var (
	clusterDir = os.Getenv("MRT_TEST_CLUSTER")
	// killedNodes is only touched by the script that has the cluster.
	killedNodes []string
)

func crash(ts *testscript.TestScript, args []string) {
	find := func(pid, file, pattern string) string {
		text := strings.ReplaceAll(ts.ReadFile(filepath.Join("/proc", pid, file)), "\x00", "\n")
		found := regexp.MustCompile("(?m)^" + pattern + "$").FindStringSubmatch(text)
		if found == nil {
			ts.Fatalf("process %s has no %s in its %s", pid, pattern, file)
		}
		return found[1]
	}
	worker := find(ts.ReadFile(args[0]), "status", `PPid:\s+(\d+)`)
	stepd := find(worker, "status", `PPid:\s+(\d+)`)
	find(stepd, "comm", "(slurmstepd)")
	node := find(worker, "environ", `SLURMD_NODENAME=(\w+)`)
	pids := map[string]string{"worker": worker, "slurmstepd": stepd, "slurmd": ts.ReadFile(filepath.Join(clusterDir, node+".pid"))}
	for _, part := range args[1:] {
		pid, err := strconv.Atoi(strings.TrimSpace(pids[part]))
		ts.Check(err)
		ts.Check(syscall.Kill(pid, syscall.SIGKILL))
		if part == "slurmd" {
			killedNodes = append(killedNodes, node)
		}
	}
	ts.Setenv("NODE", node)
	ts.Check(os.WriteFile(ts.MkAbs("worker.pid"), []byte(worker), 0o666))
}

func revive() error {
	for ; len(killedNodes) > 0; killedNodes = killedNodes[1:] {
		if err := exec.Command("slurmd", "-N", killedNodes[0]).Run(); err != nil {
			return err
		}
	}
	return nil
}

func awaitVacancy(ts *testscript.TestScript, _ []string) {
	await(ts, []string{"stdout", `\AJOBID\n\z`, "squeue", "--format=%i"})
	await(ts, []string{"stdout", `^3 idle$`, "sinfo", "--format=%D %t"})
}

func writeUnreachable(ts *testscript.TestScript, args []string) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	ts.Check(err)
	ts.Check(l.Close())
	conf := regexp.MustCompile(`SlurmctldPort=\d+`).ReplaceAll([]byte(ts.ReadFile(os.Getenv("SLURM_CONF"))), fmt.Append(nil, "SlurmctldPort=", l.Addr().(*net.TCPAddr).Port))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), append(conf, "MessageTimeout=2\n"...), 0o666))
}
