package code

import "testing"

func TestAScriptInMemoryIsNoDevice(t *testing.T) {
	for path, want := range map[string]bool{"/dev/stdin": true, "/proc/self/status": true, "/dev/shm/job/map.sh": false} {
		if got := isDevice(path); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}
