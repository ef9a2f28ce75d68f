package store

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestJobOnAnotherMachineRunsThoughItsLockSeemsFree(t *testing.T) {
	j, err := WorkDir{Dir: t.TempDir()}.Create(t.Context(), JobRecord{})
	if err != nil {
		t.Fatal(err)
	}
	defer j.Discard()
	host, _ := os.Hostname()
	if shown, _ := os.ReadFile(j.Path("lock")); !strings.HasPrefix(string(shown), host+"\n") {
		t.Errorf("a running job shows %q", shown)
	}
	j.Release()
	if shown, _ := os.ReadFile(j.Path("lock")); len(shown) > 0 {
		t.Errorf("a job that has ended shows %q", shown)
	}
	for _, c := range []struct {
		note    string
		age     time.Duration
		running bool
	}{
		{noteOf("elsewhere"), 30 * time.Second, true},
		{noteOf("elsewhere") + "the end of a longer note\n", 30 * time.Second, true},
		{"elsewhere\n", 30 * time.Second, true},
		{noteOf("elsewhere"), 2 * time.Minute, false},
		{noteOf(host), 0, false},
	} {
		if err := errors.Join(os.WriteFile(j.Path("lock"), []byte(c.note), 0o666), os.Chtimes(j.Path("lock"), time.Time{}, time.Now().Add(-c.age))); err != nil {
			t.Fatal(err)
		}
		if j.Running() != c.running {
			t.Errorf("%q, written %v ago: running is %v", c.note, c.age, !c.running)
		}
	}
}

func noteOf(host string) string {
	return fmt.Sprintf("%s\ncrc32 %08x\n", host, crc32.ChecksumIEEE([]byte(host)))
}

func TestADamagedLockDoesNotMoveADeadJobToAnotherMachine(t *testing.T) {
	j := runningJob(t, newStore(t))
	note, err := os.ReadFile(j.Path("lock"))
	must(t, err)
	j.Release()
	for at := range note {
		damaged := [][]byte{note[:at]}
		for bit := range 8 {
			flipped := slices.Clone(note)
			flipped[at] ^= 1 << bit
			damaged = append(damaged, flipped)
		}
		for _, content := range damaged {
			write(t, j.Path("lock"), string(content))
			if j.Running() {
				t.Errorf("the job runs, since its lock holds %q", content)
			}
		}
	}
}
