package call

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/mrt/mrt/internal/wire"
)

type port struct {
	buffer, sent []byte
}

func (p *port) Send(out wire.Output) ([]byte, error) {
	p.sent = append(p.sent, p.buffer[:out.Length]...)
	return p.buffer, nil
}

// newMapper returns a task that takes the fast path for keys inside mapped.
func newMapper(mapped []byte, bufferSize, maxRecord int) (*Task, *port) {
	p := &port{buffer: make([]byte, bufferSize)}
	start := &wire.Start{Role: wire.Map, MaxRecord: maxRecord}
	return NewTask(Config{Start: start, Port: p, Buffer: p.buffer, Activity: &wire.Activity{}, Mapped: mapped}), p
}

func TestEmitIntIsTheSameOnBothPaths(t *testing.T) {
	input := make([]byte, 100)
	for i := range input {
		input[i] = byte(i + 100)
	}
	for _, bufferSize := range []int{20, fastRoom, fastRoom + 1, 100, 4096} {
		for name, mapped := range map[string][]byte{"fast": input, "plain": nil} {
			task, p := newMapper(mapped, bufferSize, 1000)
			var want []byte
			for from := range input {
				for to := from; to <= min(from+shortKey+2, len(input)); to++ {
					for _, n := range []int64{0, 9, 10, -1, math.MaxInt64, math.MinInt64} {
						task.EmitInt(input[from:to], n)
						want = wire.Append(want, input[from:to], nil, strconv.AppendInt(nil, n, 10))
					}
				}
			}
			task.Flush()
			if task.Err() != nil || !bytes.Equal(p.sent, want) {
				t.Errorf("the %s path with a buffer of %d sent other records; error: %v", name, bufferSize, task.Err())
			}
		}
	}
}

func TestEmitIntKeepsToMaxRecord(t *testing.T) {
	input := make([]byte, 100)
	task, p := newMapper(input, 4096, 10)
	task.EmitInt(input[:9], 10)
	task.EmitInt(input[:1], 1)
	task.Flush()
	if task.Err() == nil || len(p.sent) > 0 {
		t.Errorf("it sent %q, with error %v; want nothing and an error", p.sent, task.Err())
	}
}

func BenchmarkEmitInt(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 0))
	input, keys := make([]byte, 1<<17), make([][]byte, 1<<16)
	for i := range keys {
		keys[i] = input[i:][:1+random.IntN(12)]
	}
	for name, mapped := range map[string][]byte{"fast": input, "plain": nil} {
		b.Run(name, func(b *testing.B) {
			task, p := newMapper(mapped, 128<<10, 1000)
			for i := 0; b.Loop(); i++ {
				task.EmitInt(keys[uint16(i)], 1)
				p.sent = p.sent[:0]
			}
		})
	}
}
