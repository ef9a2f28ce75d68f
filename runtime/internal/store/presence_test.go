package store

import (
	"errors"
	"os"
	"testing"
	"time"
)

func TestJobOnAnotherMachineRunsThoughItsLockSeemsFree(t *testing.T) {
	j, err := Store{Dir: t.TempDir()}.Create(t.Context(), JobRecord{})
	if err != nil {
		t.Fatal(err)
	}
	defer j.Discard()
	host, _ := os.Hostname()
	if shown, _ := os.ReadFile(j.Path("lock")); string(shown) != host+"\n" {
		t.Errorf("a running job shows %q", shown)
	}
	j.Release()
	if shown, _ := os.ReadFile(j.Path("lock")); len(shown) > 0 {
		t.Errorf("a job that has ended shows %q", shown)
	}
	for _, c := range []struct {
		host    string
		age     time.Duration
		running bool
	}{{"elsewhere", 30 * time.Second, true}, {"elsewhere", 2 * time.Minute, false}, {host, 0, false}} {
		if err := errors.Join(os.WriteFile(j.Path("lock"), []byte(c.host+"\n"), 0o666), os.Chtimes(j.Path("lock"), time.Time{}, time.Now().Add(-c.age))); err != nil {
			t.Fatal(err)
		}
		if j.Running() != c.running {
			t.Errorf("last seen on %s, %v ago: running is %v", c.host, c.age, !c.running)
		}
	}
}
