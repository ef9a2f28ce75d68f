package spill_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/spill"
	st "github.com/mrt/mrt/runtime/internal/spill/spilltest"
)

func noise(n int) string {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return string(b)
}

func TestBytesOnDisk(t *testing.T) {
	t.Parallel()
	crc := func(at uint32, item string) uint32 {
		return crc32.Update(at, crc32.MakeTable(crc32.Castagnoli), []byte(item))
	}
	u32 := func(n uint32) string { return string(binary.LittleEndian.AppendUint32(nil, n)) }
	u64 := func(n uint64) string { return string(binary.LittleEndian.AppendUint64(nil, n)) }
	sealed := func(at uint32, item string) string { return item + u32(crc(at, item)) }
	const record = "\x02\x00\x01hi1"
	sum := crc(92, u32(6)+u32(6)+record)
	digest := uint64(sum) * 0x9e3779b97f4a7c15
	want := sealed(0, "mrtr"+u32(1)+u32(2)+u32(6)+u64(1)+u64(digest)) +
		sealed(36, u64(0)+u64(0)+u64(0)) + sealed(64, u64(92)+u64(18)+u64(1)) +
		u32(6) + u32(6) + u32(sum) + record

	path := filepath.Join(t.TempDir(), "run")
	summary := st.Write(t, path, true, nil, []byte(record))
	got, err := os.ReadFile(path)
	if err != nil || string(got) != want || summary != (spill.Summary{Size: 110, Records: 1, Digest: digest}) {
		t.Fatalf("got %x, %+v, %v\nwant %x", got, summary, err, want)
	}
}

func TestLongRecordsComeBack(t *testing.T) {
	t.Parallel()
	var want []st.Record
	for _, size := range []int{0, spill.BlockSize - 7, spill.BlockSize - 6, spill.BlockSize - 5, 1, 2*spill.BlockSize - 6, 1 << 20, 2} {
		want = append(want, st.Record{Key: "k", Value: strings.Repeat("x", size)}, st.Record{Key: noise(size), Order: "o"})
	}
	for _, compress := range []bool{false, true} {
		path := filepath.Join(t.TempDir(), "run")
		st.Write(t, path, compress, st.Encode(want...), nil, st.Encode(want...))
		got, err := st.Read(path, 3)
		st.Must(t, err)
		st.Equal(t, got[0], want)
		st.Equal(t, got[1], nil)
		st.Equal(t, got[2], want)
	}
}

// smallRun has a stored block, an empty partition, and a record of two compressed blocks.
func smallRun(t testing.TB) []byte {
	path := filepath.Join(t.TempDir(), "run")
	st.Write(t, path, true, st.Encode(st.Record{Key: "a", Value: "1"}), nil, st.Encode(st.Record{Key: strings.Repeat("b", spill.BlockSize+50)}))
	run, err := os.ReadFile(path)
	st.Must(t, err)
	return run
}

func TestAllDamageIsNoticed(t *testing.T) {
	t.Parallel()
	run, path := smallRun(t), filepath.Join(t.TempDir(), "run")
	check := func(what string, at int) {
		_, err := st.Read(path, 3)
		if damage, ok := errors.AsType[*spill.DamageError](err); !ok || damage.Path != path {
			t.Fatalf("%s at byte %d: got %v", what, at, err)
		}
	}
	check("missing", 0)
	file, err := os.Create(path)
	st.Must(t, err)
	put := func(at int, b byte) {
		_, err := file.WriteAt([]byte{b}, int64(at))
		st.Must(t, err)
	}
	for at, b := range run {
		check("cut", at)
		put(at, b)
	}
	for at, b := range run {
		for bit := range 8 {
			put(at, b^1<<bit)
			check("flip", at)
		}
		put(at, b)
	}
	st.Must(t, file.Close())
	_, err = st.Read(path, 3)
	st.Must(t, err)
}

func TestWriterRefusesMalformedBatch(t *testing.T) {
	t.Parallel()
	w, err := spill.Create(disk.FS{}, filepath.Join(t.TempDir(), "run"), 1, spill.Compression{LZ4: true}, new(meter.Meter))
	st.Must(t, err)
	defer w.Release()
	if err := w.Write([]byte("\x05\x00\x00abc")); !errors.Is(err, wire.ErrMalformed) {
		t.Fatalf("got %v", err)
	}
}

func FuzzReader(f *testing.F) {
	run := smallRun(f)
	f.Add(run)
	f.Add(run[:len(run)/2])
	f.Fuzz(func(t *testing.T, data []byte) {
		path := filepath.Join(t.TempDir(), "run")
		st.Must(t, os.WriteFile(path, data, 0o600))
		_, err := st.Read(path, 3)
		if _, damaged := errors.AsType[*spill.DamageError](err); err != nil && (!damaged || bytes.Equal(data, run)) {
			t.Fatal(err)
		}
	})
}

func BenchmarkWrite(b *testing.B) {
	for name, text := range map[string]string{"compressible": strings.Repeat("the mill by the river ", 200_000), "incompressible": noise(4 << 20)} {
		var batch []byte
		for value := range slices.Chunk([]byte(text), 100) {
			batch = wire.Append(batch, nil, nil, value)
		}
		for _, compress := range []bool{false, true} {
			b.Run(fmt.Sprint(name, "/lz4=", compress), func(b *testing.B) {
				path := filepath.Join(b.TempDir(), "run")
				b.SetBytes(int64(len(batch)))
				for b.Loop() {
					b.ReportMetric(float64(st.Write(b, path, compress, batch).Size)/float64(len(batch)), "stored/raw")
					st.Must(b, os.Remove(path))
				}
			})
		}
	}
}
