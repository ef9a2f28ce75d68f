package plan

import (
	"testing"
	"testing/fstest"
)

func TestCgroupLimit(t *testing.T) {
	root := fstest.MapFS{}
	for path, limit := range map[string]string{
		"a/memory.max": "300\n", "a/b/memory.max": "max\n", "a/c/memory.max": "200\n", "big/memory.max": "5000\n",
		"memory/old/memory.limit_in_bytes": "400\n",
	} {
		root["sys/fs/cgroup/"+path] = &fstest.MapFile{Data: []byte(limit)}
	}
	for groups, want := range map[string]int64{
		"": 1000, "nonsense": 1000, "0::/\n": 1000, "0::/big\n": 1000, "0::/a/b\n": 300, "0::/a/c\n": 200, "0::/../..\n": 1000,
		"5:cpu:/a\n4:memory:/old/gone\n": 400, "4:hugetlb,memory:/old\n": 400,
	} {
		root["proc/self/cgroup"] = &fstest.MapFile{Data: []byte(groups)}
		if got := cgroupLimit(root, 1000); got != want {
			t.Errorf("%q: got %d, want %d", groups, got, want)
		}
	}
}
