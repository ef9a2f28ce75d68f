package lookup

import (
	"bytes"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/mrt/mrt/internal/wire"
)

// randomKeys returns keys out of so many. Most have the eight bytes of an integer.
func randomKeys(random *rand.Rand, count, outOf int) []string {
	keys := make([]string, count)
	for i := range keys {
		n := random.IntN(outOf)
		keys[i] = string(le.AppendUint64(nil, uint64(n)))
		if n%16 == 0 {
			keys[i] = fmt.Sprintf("%0*d", n/16%200, n)
		}
	}
	return keys
}

// batchOf gives each key its place as the value, and an order, which a table leaves out.
func batchOf(keys []string) (batch []byte) { return batchFrom(keys, 0) }

func batchFrom(keys []string, first int) (batch []byte) {
	for i, key := range keys {
		batch = wire.Append(batch, []byte(key), []byte{wire.RightRow}, []byte(strconv.Itoa(first+i)))
	}
	return batch
}

// sharesOf deals some keys out to so many shares, and returns the size of their table too.
func sharesOf(keys []string, count int) (shares []Batches, size int64) {
	var bytes int
	for i := range count {
		var batches [][]byte
		first := i * len(keys) / count
		for some := range slices.Chunk(keys[first:(i+1)*len(keys)/count], 2000) {
			batch := batchFrom(some, first)
			batches, first, bytes = append(batches, batch), first+len(some), bytes+len(batch)
		}
		shares = append(shares, func(sink func([]byte) error) (err error) {
			for i := 0; i < len(batches) && err == nil; i++ {
				err = sink(batches[i])
			}
			return err
		})
	}
	return shares, Size(int64(len(keys)), int64(bytes))
}

// build has a share for each thread, and memory that is not zero.
func build(t testing.TB, b Builder, keys []string) (Table, []byte) {
	shares, size := sharesOf(keys, max(b.Threads, 1))
	table, file, err := b.Build(bytes.Repeat([]byte{0xa5}, int(size)), int64(len(keys)), shares...)
	if err != nil {
		t.Fatal(err)
	}
	return table, file
}

// plainTable lays a table out as the package's comment says.
func plainTable(keys []string) []byte {
	buckets := make([][]byte, max(len(keys), 1))
	for i, key := range keys {
		bucket, _ := bits.Mul64(xxhash.Sum64String(key), uint64(len(buckets)))
		buckets[bucket] = wire.Append(buckets[bucket], []byte(key), nil, []byte(strconv.Itoa(i)))
	}
	file, at := le.AppendUint32([]byte("mrtl\x01\x00\x00\x00"), uint32(len(buckets))), 0
	for _, records := range buckets {
		file, at = le.AppendUint32(file, uint32(at)), at+len(records)
	}
	return append(le.AppendUint32(file, uint32(at)), slices.Concat(buckets...)...)
}

func valuesOf(m Matches) (values []string) {
	for value, more := m.Next(); more; value, more = m.Next() {
		values = append(values, string(value))
	}
	return values
}

// Stored tables depend on this.
func TestTheHashIsXXH64(t *testing.T) {
	for _, key := range randomKeys(rand.New(rand.NewPCG(1, 0)), 1000, 1<<62) {
		for _, key := range []string{key, key + "12345678"} {
			if got, want := Hash([]byte(key)), xxhash.Sum64String(key); got != want {
				t.Fatalf("%q has the hash %x, not %x", key, got, want)
			}
		}
	}
}

func TestATableIsTheSameOnAnyNumberOfThreads(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	hot := randomKeys(random, 200_000, 1<<40)
	for i := range hot {
		if turn := i % 3; turn < 2 { // each of two keys crowds a region
			hot[i] = hot[turn]
		}
	}
	for _, keys := range [][]string{nil, {""}, {"a", "b"}, randomKeys(random, 5000, 2000), randomKeys(random, 1<<16, 1<<40), randomKeys(random, 100_001, 50_000), hot} {
		want := plainTable(keys)
		for _, threads := range []int{0, 2, 7} {
			if _, got := build(t, Builder{Threads: threads}, keys); !bytes.Equal(got, want) {
				t.Errorf("the table of %d records is wrong on %d threads", len(keys), threads)
			}
		}
	}
}

func TestAProberFindsEachValueInItsFirstOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	keys, want := randomKeys(random, 3000, 4000), map[string][]string{}
	for i, key := range keys {
		want[key] = append(want[key], strconv.Itoa(i))
	}
	table, _ := build(t, Builder{}, keys)
	for _, room := range []int{0, 1 << 20} {
		p := Prober{Table: table, Room: room}
		for round := range 200 {
			asked := randomKeys(random, random.IntN(300), 8000)
			if round < 50 || round > 150 { // stretches of equal keys
				asked = slices.Repeat(asked, 3)
				slices.Sort(asked)
			}
			got := make([][]string, len(asked))
			for _, h := range p.FindAll(asked) {
				got[h.Index] = valuesOf(p.Matches(asked[h.Index], h))
			}
			for i, key := range asked {
				if !slices.Equal(got[i], want[key]) {
					t.Fatalf("%q has the values %q, not %q", key, got[i], want[key])
				}
			}
		}
		if len(p.Filter) > 0 != (room > 0) {
			t.Errorf("with room for %d bytes, the filter has %d words", room, len(p.Filter))
		}
	}
}

func TestMarksOfSeveralProbersCountEachMatchedRecordOnce(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 7))
		keys := append(randomKeys(random, 1+random.IntN(3000), 1+random.IntN(3000)), "", "", "a")
		table, _ := build(t, Builder{}, keys)
		var all Marks
		asked := map[string]bool{}
		for range 3 {
			p, some := Prober{Table: table, Marks: new(Marks)}, append(randomKeys(random, random.IntN(1000), 3000), keys[len(keys)-1-random.IntN(4)])
			p.FindAll(some)
			if err := all.Merge(p.Marks.Bytes()); err != nil {
				t.Fatal(err)
			}
			for _, key := range some {
				asked[key] = true
			}
		}
		if want := len(slices.DeleteFunc(keys, func(key string) bool { return !asked[key] })); all.Count() != int64(want) {
			t.Errorf("seed %d: %d records are marked, want %d", seed, all.Count(), want)
		}
	}
	for _, damaged := range []string{"\x00short", "\xff\xff\xff\xff\xff\xff\xff\x7f12345678"} {
		if err := new(Marks).Merge([]byte(damaged)); err == nil {
			t.Errorf("%q passes for marks", damaged)
		}
	}
}

func TestAKeySetPassesEachKeyOnce(t *testing.T) {
	var set KeySet
	var got, want []string
	seen := map[string]bool{}
	for keys := range slices.Chunk(randomKeys(rand.New(rand.NewPCG(4, 0)), 20_000, 10_000), 700) {
		for _, key := range keys {
			if !seen[key] {
				seen[key], want = true, append(want, key)
			}
		}
		if err := set.AddAll(batchOf(keys), func(key []byte) error { got = append(got, string(key)); return nil }); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("it passed %d keys, and %d are different", len(got), len(want))
	}
}

// BenchmarkProbe looks up 1,024 keys, of which a fifth are in a table that is larger than the cache.
func BenchmarkProbe(b *testing.B) {
	const records, batch = 2_000_000, 1024
	random := rand.New(rand.NewPCG(5, 0))
	table, _ := build(b, Builder{}, randomKeys(random, records, 4*records))
	batches := slices.Collect(slices.Chunk(randomKeys(random, 1024*batch, 4*records), batch))
	b.Run("all at once", func(b *testing.B) {
		p := Prober{Table: table, Room: 8 << 20}
		for i := 0; b.Loop(); i++ {
			p.FindAll(batches[i%len(batches)])
		}
	})
	b.Run("with marks", func(b *testing.B) {
		p := Prober{Table: table, Room: 8 << 20}
		for i := 0; b.Loop(); i++ {
			if i%len(batches) == 0 { // as in a new task
				p.Marks = new(Marks)
			}
			p.FindAll(batches[i%len(batches)])
		}
	})
	b.Run("one by one", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			for _, key := range batches[i%len(batches)] {
				m := table.Find(view(key))
				m.Next()
			}
		}
	})
}

// BenchmarkBuild makes tables of the size of a join's partition, and of one that is far larger than the cache.
func BenchmarkBuild(b *testing.B) {
	for _, records := range []int{200_000, 2_000_000} {
		keys := randomKeys(rand.New(rand.NewPCG(6, 0)), records, 4*records)
		for _, threads := range []int{1, 2} {
			b.Run(fmt.Sprintf("%d records on %d threads", records, threads), func(b *testing.B) {
				shares, size := sharesOf(keys, threads)
				memory := make([]byte, size)
				for b.Loop() {
					if _, _, err := (Builder{Threads: threads}).Build(memory, int64(records), shares...); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
