package job_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/driver"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// troubleVariable makes the test binary a host. Its plugins inherit it.
const troubleVariable = "MRT_TEST_TROUBLE"

// A trouble is one submission and what befalls it. Zero means never.
type trouble struct {
	Dir                      string
	Seed                     uint64
	Workers                  int
	BatchRows                int // of a pipeline; zero leaves the spec's
	Overwrite                bool
	KillAt, FailAt, DamageAt int64 // file operations
	Lasting                  bool  // every operation from FailAt on fails
	KillAfter                time.Duration
	PluginDeaths             int
	KillInCommit             int64 // file operations from the commit's first
	FailSpill                int64 // writes to spills
}

// run submits the job in this process, and counts its file operations.
func (tr trouble) run() (operations int64, err error) {
	settings := []string{fmt.Sprint("runtime.workers=", tr.Workers)}
	if tr.BatchRows > 0 {
		settings = append(settings, fmt.Sprint("pipeline.batch_rows=", tr.BatchRows))
	}
	s, err := spec.Load(filepath.Join(tr.Dir, "job.toml"), settings...)
	if err != nil {
		return 0, err
	}
	var count, inCommit, spillWrites atomic.Int64
	var damaged atomic.Bool
	fault := func(op, path string) error {
		if op == "read" && strings.Contains(path, "/bin/") {
			return nil // hashing the plugin would take most of the numbers
		}
		n := count.Add(1)
		if n == tr.KillAt {
			killSelf()
		}
		committing := inCommit.Load() > 0 || op == "mkdir" && strings.HasSuffix(path, ".mrt-staging")
		if committing && inCommit.Add(1) == tr.KillInCommit {
			killSelf()
		}
		if op == "write" && strings.Contains(path, "/spill-") && spillWrites.Add(1) == tr.FailSpill {
			return syscall.EFBIG
		}
		// Only while a task writes: no check can see what happens to a part after the commit's last look.
		if tr.DamageAt > 0 && n >= tr.DamageAt && op == "write" && strings.Contains(path, "/results/") && !damaged.Swap(true) {
			damage(rand.New(rand.NewPCG(tr.Seed, 0)), s.Runtime.WorkDir, true)
		}
		if n == tr.FailAt || tr.Lasting && tr.FailAt > 0 && n > tr.FailAt {
			return syscall.EIO
		}
		return nil
	}
	j, err := driver.Submit(context.Background(), s, driver.Options{Overwrite: tr.Overwrite, FS: disk.FS{Fault: fault}})
	if err == nil {
		if m := j.Wait(); m.State != manifest.Succeeded {
			err = fmt.Errorf("the job is %s: %s", m.State, m.Error)
		}
	}
	return count.Load(), err
}

func killSelf() {
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	time.Sleep(time.Hour)
}

func parseTrouble(orders string) (tr trouble) {
	orExit(orders, json.Unmarshal([]byte(orders), &tr))
	return tr
}

// hostChaos is the main of a host. It exits with 1 if the job fails.
func hostChaos(orders string) {
	tr := parseTrouble(orders)
	if tr.KillAfter > 0 {
		time.AfterFunc(tr.KillAfter, killSelf)
	}
	if _, err := tr.run(); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

// joinChaos makes a plugin of such a host hold a lock for as long as it lives, and perhaps die.
func joinChaos() {
	orders := os.Getenv(troubleVariable)
	if orders == "" {
		return
	}
	tr := parseTrouble(orders)
	fd, err := syscall.Open(filepath.Join(tr.Dir, "alive"), syscall.O_RDONLY, 0)
	orExit("", err)
	orExit("", syscall.Flock(fd, syscall.LOCK_SH))
	r := rand.New(rand.NewPCG(tr.Seed, uint64(os.Getpid())))
	if tr.PluginDeaths > 0 && r.IntN(2) == 0 {
		time.AfterFunc(time.Duration(r.Int64N(int64(12*time.Millisecond))), func() {
			for death := range tr.PluginDeaths {
				if os.Mkdir(filepath.Join(tr.Dir, "deaths", fmt.Sprint(tr.Seed, "-", death)), 0o777) == nil {
					killSelf()
				}
			}
		})
	}
}

// damage deletes, shortens or alters a few files. It ignores errors, as a running job's files come and go.
func damage(r *rand.Rand, workDir string, running bool) {
	var files []string
	_ = filepath.WalkDir(workDir, func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			files = append(files, path)
		}
		return nil
	})
	r.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
	for _, path := range files[:min(len(files), 1+r.IntN(8))] {
		content, _ := os.ReadFile(path)
		_, unfinished := os.Stat(filepath.Join(filepath.Dir(path), "result"))
		// An altered program may do anything, and a part is trusted while its own task writes it.
		trusted := strings.Contains(path, "/bin/") || running && unfinished != nil && strings.Contains(path, "/results/")
		how := r.IntN(3)
		switch {
		case how == 0 || len(content) == 0 || trusted:
			_ = os.Remove(path)
		case how == 1:
			_ = os.Truncate(path, int64(r.IntN(len(content))))
		default:
			if f, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
				at := r.IntN(len(content))
				_, _ = f.WriteAt([]byte{content[at] ^ 1<<r.IntN(8)}, int64(at))
				_ = f.Close()
				_ = os.Chtimes(path, time.Time{}, time.Now()) // the file system's own clock is coarse
			}
		}
	}
}
