package job_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"iter"
	"path/filepath"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

// The code of TestRandomJobsMatchSdktest's jobs.
var (
	decodes = serveWithPartitioner(sdk.Job{Name: "decodes", Mapper: &decoder{}})
	locates = serveWithPartitioner(sdk.Job{Name: "locates", Mapper: sdk.MapFunc(locate)})
	counts  = serveWithPartitioner(sdk.Job{Name: "counts", Mapper: sdk.MapFunc(countKey)})

	passes    = serveReducer("passes", sdk.ReduceFunc(pass))
	joins     = serveReducer("joins", sdk.ReduceFunc(join))
	sums      = serveReducer("sums", sdktest.Sum)
	takesOne  = serveReducer("takes-one", sdktest.First)
	takesNone = serveReducer("takes-none", sdk.ReduceFunc(takeNone))
	lists     = serveReducer("lists", &lister{})
)

func serveReducer(name string, r sdk.Reducer) string {
	return serveWithPartitioner(sdk.Job{Name: name, Combiner: r, Reducer: r})
}

func serveWithPartitioner(j sdk.Job) string {
	j.Partitioner = sdk.PartitionFunc(byChecksum)
	return serve(j)
}

func byChecksum(key []byte, partitions int) int { return int(crc32.ChecksumIEEE(key)>>1) % partitions }

// A decoder emits the records that a line spells as words of "key,order,value" in hexadecimal.
type decoder struct{ records int64 }

func (d *decoder) Map(t *sdk.Task, r *sdk.Record) (err error) {
	for word := range sdk.Words(r.Value) {
		fields := bytes.Split(word, []byte(","))
		for i := range fields {
			if fields[i], err = hex.AppendDecode(nil, fields[i]); err != nil {
				return err
			}
		}
		t.EmitOrdered(fields[0], fields[1], fields[2])
		d.records++
	}
	return nil
}

func (d *decoder) Cleanup(t *sdk.Task) error {
	t.Counter("decoded").Add(d.records)
	return nil
}

func locate(t *sdk.Task, r *sdk.Record) error {
	t.Emit(r.Key, fmt.Appendf(nil, "%s:%d:%s", filepath.Base(r.File()), r.Offset, r.Value))
	return nil
}

// countKey takes EmitInt's fast path, as its key lies in the input.
func countKey(t *sdk.Task, r *sdk.Record) error {
	t.EmitInt(r.Key, r.Offset%23-3)
	return nil
}

func pass(t *sdk.Task, key []byte, values iter.Seq[[]byte]) error {
	for value := range values {
		t.Emit(key, value)
	}
	return nil
}

// join joins the values of each order. It is associative but not commutative, so it shows any value out of place.
func join(t *sdk.Task, key []byte, values iter.Seq[[]byte]) error {
	var order []byte
	var run [][]byte
	flush := func() { t.EmitOrdered(key, order, bytes.Join(run, []byte("+"))) }
	for value := range values {
		if run != nil && !bytes.Equal(order, t.Order()) {
			flush()
			run = nil
		}
		order, run = append(order[:0], t.Order()...), append(run, bytes.Clone(value))
	}
	flush()
	return nil
}

func takeNone(t *sdk.Task, key []byte, _ iter.Seq[[]byte]) error {
	t.Counter("keys").Add(1)
	t.Emit(nil, key)
	return nil
}

// A lister shows the first params.most values of each key with their orders.
type lister struct {
	Most int `toml:"most"`
}

func (l *lister) Setup(t *sdk.Task) error { return t.Params(l) }

func (l *lister) Reduce(t *sdk.Task, key []byte, values iter.Seq[[]byte]) error {
	n := 0
	for value := range values {
		t.Emit(key, fmt.Appendf(nil, "%s/%s", t.Order(), value))
		n++
		if n == l.Most {
			break
		}
	}
	return nil
}
