package child

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-plugin"

	"github.com/mrt/mrt/internal/programtest"
	"github.com/mrt/mrt/internal/wire"
	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
)

// pluginVariable makes the test binary a plugin: "sdk", "reusable", or the name of a bad reply.
const pluginVariable = "MRT_TEST_PLUGIN"

func TestMain(m *testing.M) {
	switch kind := os.Getenv(pluginVariable); kind {
	case "":
		programtest.Main{M: m}.Run()
	case "sdk", "reusable":
		sdk.Serve(sdk.Job{Mapper: sdk.MapFunc(echo), Reducer: sdk.ReduceFunc(echoKey), Reusable: kind == "reusable"})
	default:
		plugin.Serve(&plugin.ServeConfig{HandshakeConfig: wire.Handshake, Plugins: wire.Plugins(badServer(kind)), GRPCServer: plugin.DefaultGRPCServer})
	}
}

// echo emits each value as a key, and fails before or after that if the value says so.
func echo(t *sdk.Task, r *sdk.Record) error {
	switch string(r.Value) {
	case "count":
		t.Counter("seen").Add(1)
		fallthrough
	case "refuse":
		return errors.New("bad record")
	}
	t.Emit(r.Value, nil)
	t.Counter("seen").Add(1)
	switch string(r.Value) {
	case "error":
		return errors.New("bad record")
	case "panic":
		panic("bad record")
	case "exit":
		os.Exit(3)
	case "hang":
		time.Sleep(time.Hour)
	case "leak":
		t.Emit(make([]byte, 8*slotSize), nil)
		return errors.New("bad record")
	}
	if text, ok := bytes.CutPrefix(r.Value, []byte("print ")); ok {
		_, _ = os.Stdout.Write(bytes.Repeat(text, printed))
	}
	return nil
}

// printed is enough to fill a pipe.
const printed = 200_000

// echoKey overwrites its values, as a reducer may, and fails on one that says so.
func echoKey(t *sdk.Task, key []byte, values iter.Seq[[]byte]) error {
	for value := range values {
		fails := string(value) == "error"
		clear(value)
		if fails {
			return errors.New("bad value")
		}
	}
	t.Emit(key, nil)
	return nil
}

var badReplies = map[string]wire.Reply{
	"beyond its slot":     {Output: &wire.Output{FilledSlot: wire.FilledSlot{Length: 1 << 30}}},
	"negative length":     {Output: &wire.Output{FilledSlot: wire.FilledSlot{Length: -1}}},
	"beyond max_record":   {Output: &wire.Output{FilledSlot: wire.FilledSlot{Length: 1, More: true, Total: 1 << 30}}},
	"consumed of nothing": {Consumed: true},
}

// A badServer breaks the protocol with one of badReplies.
type badServer string

func (badServer) Describe(*wire.Question) wire.PluginDescription { return wire.PluginDescription{} }

func (s badServer) Run(stream wire.Stream) error {
	if err := stream.Send(new(badReplies[string(s)])); err != nil {
		return err
	}
	<-stream.Context().Done()
	return nil
}

const slotSize = 4 << 10

func pluginConfig(t *testing.T) Config {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	sockets, err := os.MkdirTemp("/tmp", "mrt-test") // t.TempDir may be too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(sockets) })
	return Config{
		Role: wire.Map, Binary: self, Env: []string{pluginVariable + "=sdk", "GORACE=atexit_sleep_ms=0"}, Dir: sockets, SocketDir: sockets,
		SlotSize: slotSize, MaxRecord: 1 << 20, Partitions: 1, Meter: new(meter.Meter),
	}
}

func commandConfig(t *testing.T, script string) Config {
	command := &desc.Command{Args: []string{"sh", "-c", script}, Separator: "\t", InputSeparator: "\t", KeyFields: 1}
	return Config{Role: wire.Map, Command: command, Dir: t.TempDir(), MaxRecord: 1 << 20, Meter: new(meter.Meter)}
}

// eachKind runs a test with a plugin and with a command, both of which echo their input.
func eachKind(t *testing.T, test func(*testing.T, Config)) {
	t.Run("plugin", func(t *testing.T) { test(t, pluginConfig(t)) })
	t.Run("command", func(t *testing.T) { test(t, commandConfig(t, "cat")) })
}

// A running is a process, with the keys that its sink has had.
type running struct {
	Process
	close func()

	mu     sync.Mutex
	keys   []string
	closed bool
}

// start starts a process. Its sink calls before, if that is set, ahead of each batch.
func start(ctx context.Context, t *testing.T, c Config, before func() error) *running {
	t.Helper()
	r := new(running)
	var err error
	r.Process, err = Start(ctx, c, func(batch []byte) error {
		if before != nil {
			if err := before(); err != nil {
				return err
			}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.closed {
			t.Error("the sink was called after Close")
		}
		return wire.Each(batch, func(key, _, _ []byte) error {
			r.keys = append(r.keys, string(key))
			return nil
		})
	})
	if err != nil {
		t.Fatal(err)
	}
	r.close = sync.OnceFunc(func() {
		r.Close()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.closed = true
	})
	t.Cleanup(r.close)
	return r
}

func (r *running) output() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.keys)
}

// run feeds the batches and finishes.
func (r *running) run(all ...Batch) (wire.Done, error) {
	for _, b := range all {
		if err := r.Feed(b); err != nil {
			return wire.Done{}, err
		}
	}
	return r.Finish()
}

// batchOf returns a mapper's batch, whose records lie at offsets 0, 10, 20 and so on of the file "in".
func batchOf(values ...string) Batch {
	var records []byte
	for i, value := range values {
		records = wire.AppendInput(records, nil, nil, []byte(value), int64(10*i))
	}
	return framed(records, "in")
}

func framed(records []byte, file string) Batch {
	return Batch{Records: records, Blocks: []wire.Block{{Length: len(records), Source: &wire.Source{File: []byte(file)}}}}
}

func failureOf(t *testing.T, err error) *desc.Failure {
	t.Helper()
	f, ok := errors.AsType[*desc.Failure](err)
	if !ok {
		t.Fatalf("got %v, want a failure of user code", err)
	}
	return f
}

// ourGoroutines counts those that have code of child, proc or their libraries on the stack.
func ourGoroutines() (n int) {
	stacks := make([]byte, 1<<20)
	for stack := range bytes.SplitSeq(stacks[:runtime.Stack(stacks, true)], []byte("\n\n")) {
		if !bytes.Contains(stack, []byte("testing.")) && (bytes.Contains(stack, []byte("/mrt/")) || bytes.Contains(stack, []byte("grpc")) || bytes.Contains(stack, []byte("go-plugin"))) {
			n++
		}
	}
	return n
}

func openDescriptors(t *testing.T) int {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = dir.Close() }()
	names, err := dir.Readdirnames(0)
	if err != nil {
		t.Fatal(err)
	}
	return len(names)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(30 * time.Second)
	for !holds() {
		if time.Now().After(deadline) {
			t.Fatal("never happened: ", what)
		}
		time.Sleep(time.Millisecond)
	}
}
