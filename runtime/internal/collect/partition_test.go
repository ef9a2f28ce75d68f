package collect

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	st "github.com/mrt/mrt/runtime/internal/spill/spilltest"
)

func partitionOf(t *testing.T, p Partitioner, key string) int {
	batch, got := st.Encode(st.Record{Key: key, Value: "\xff"}), []int{-1}
	st.Must(t, p(batch, []wire.RecordOffsets{wire.Cut(batch, 0)}, got))
	return got[0]
}

func TestHashIsHadoops(t *testing.T) {
	t.Parallel()
	var vectors struct {
		Reducers []int
		Cases    []struct {
			Name, Type, Key string
			KeyHex          string `json:"key_hex"`
			Hash            int32
			Partitions      []int
		}
	}
	data, err := os.ReadFile("../../../testdata/hadoop/partition.json")
	st.Must(t, err)
	st.Must(t, json.Unmarshal(data, &vectors))
	tried := 0
	for _, c := range vectors.Cases {
		if c.Type != "text" {
			continue
		}
		key, err := hex.DecodeString(c.KeyHex)
		st.Must(t, err)
		key, tried = append(key, c.Key...), tried+1
		var got []int
		for _, n := range vectors.Reducers {
			got = append(got, partitionOf(t, ByHash(n), string(key)))
		}
		if Hash(1, key) != c.Hash || !slices.Equal(got, c.Partitions) {
			t.Errorf("%s: got %d %v, want %d %v", c.Name, Hash(1, key), got, c.Hash, c.Partitions)
		}
	}
	if tried == 0 {
		t.Error("no text cases")
	}
}

func TestByRangeCountsBoundariesReached(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for n := range 70 {
		keys := st.Fields(random, 200)
		var boundaries [][]byte
		for _, key := range keys[:n] {
			boundaries = append(boundaries, []byte(key))
		}
		slices.SortFunc(boundaries, bytes.Compare)
		byRange := ByRange(boundaries)
		for _, key := range keys {
			want := 0
			for want < n && string(boundaries[want]) <= key {
				want++
			}
			if got := partitionOf(t, byRange, key); got != want {
				t.Fatalf("%q among %q: got %d, want %d", key, boundaries, got, want)
			}
		}
	}
}

// The hashes are XXH64's published ones. Stored results would be mixed if a key ever moved.
func TestXXHashPartitionsAreFixed(t *testing.T) {
	for key, hash := range map[string]uint64{"": 0xef46db3751d8e999, "a": 0xd24ec4f1a98c6e5b, "abc": 0x44bc2cf5ad770999} {
		batch, got := wire.Append(nil, []byte(key), []byte("order"), []byte("value")), make([]int, 1)
		if err := ByXXHash(1<<16)(batch, []wire.RecordOffsets{wire.Cut(batch, 0)}, got); err != nil || got[0] != int(hash>>48) {
			t.Errorf("%q: got %d and %v, want %d", key, got[0], err, hash>>48)
		}
	}
}
