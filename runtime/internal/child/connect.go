package child

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/inherit"
	"github.com/mrt/mrt/runtime/internal/opened"
	"github.com/mrt/mrt/runtime/internal/proc"
)

const (
	// gracePeriod is how long a process has to end by itself.
	gracePeriod = 500 * time.Millisecond
	// greetingLimit is how long a program that looks like no plugin has to show that it is one.
	greetingLimit = 5 * time.Second

	notAPlugin = "a plugin is a Go program whose main calls sdk.Serve"
)

// A connection is a plugin process that has completed go-plugin's handshake. It also implements that library's runner.Runner, because
// the built-in one can neither keep stderr away from the library's parser nor end a process group.
type connection struct {
	wire.Client
	config  Config          // that of the current run
	ctx     context.Context // that under which the process was started
	binary  string
	probing bool
	opened  *opened.Log           // the files opened in all its runs, since it may keep what it has read
	client  plugin.ClientProtocol // nil until go-plugin has connected

	group       *proc.Group // nil if attached
	pipe        *proc.Pipe  // nil if attached, and otherwise the same as output
	output      io.ReadCloser
	tail        *proc.Tail
	greeted     chan struct{}
	handshake   chan string
	outputEnded chan struct{} // closed at the end of the output, after which tail may be read
	line        string        // the handshake
	env         []string
	socketDir   string // a directory for this plugin alone
}

func connect(ctx context.Context, c Config, probing bool) (*connection, error) {
	conn := &connection{
		config: c, ctx: ctx, binary: c.Binary, probing: probing, opened: opened.NewLog(c.Traced), tail: &proc.Tail{Log: c.Log},
		greeted: make(chan struct{}, 1), handshake: make(chan string, 1), outputEnded: make(chan struct{}),
	}
	library := plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig: wire.Handshake, Plugins: wire.Plugins(nil), AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		SkipHostEnv: true, UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: c.SocketDir},
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Off}),
		GRPCDialOptions: []grpc.DialOption{grpc.WithStaticStreamWindowSize(1 << 20), grpc.WithStaticConnWindowSize(1 << 20)},
		RunnerFunc: func(_ hclog.Logger, cmd *exec.Cmd, socketDir string) (runner.Runner, error) {
			conn.env, conn.socketDir = cmd.Env, socketDir
			return conn, nil
		},
	})
	protocol, err := library.Client()
	if err == nil {
		conn.client = protocol
		conn.Client, err = wire.Dispense(protocol)
	}
	if err != nil {
		conn.close()
		if conn.line != "" && ctx.Err() == nil {
			err = conn.failure("did not answer as an mrt plugin: %v; %s", err, notAPlugin)
		}
		return nil, err
	}
	return conn, nil
}

// Probe starts a plugin, and asks what it serves. The question is for a pipeline, and may be nil.
func Probe(ctx context.Context, c Config, q *wire.Question) (wire.PluginDescription, error) {
	conn, err := connect(ctx, c, true)
	if err != nil {
		return wire.PluginDescription{}, err
	}
	asking, cancel := context.WithTimeout(ctx, greetingLimit)
	defer cancel()
	d, err := conn.Describe(asking, q)
	conn.close()
	switch {
	case err == nil || ctx.Err() != nil:
	case q != nil:
		err = conn.failure("did not describe its pipeline: %v; the function that flow.Serve calls must return, and quickly", err)
	default:
		err = conn.failure("did not answer as an mrt plugin: %v; %s", err, notAPlugin)
	}
	return d, err
}

func (c *connection) failure(format string, args ...any) *desc.Failure {
	f := &desc.Failure{Role: c.config.Role, InPipeline: c.config.Work != nil, Message: fmt.Sprintf(format, args...)}
	if c.output != nil {
		c.kill()
		f.Detail = c.tail.Explain()
	}
	return f
}

// Start implements runner.Runner. It returns once the handshake has been printed.
func (c *connection) Start(context.Context) (err error) {
	if c.config.Attach != nil {
		c.output, err = c.config.Attach(c.ctx, wire.Attachment{Env: slices.Concat(c.config.Env, c.env), Dir: []byte(c.config.Dir)})
	} else {
		cmd := exec.Command(c.config.Binary)
		cmd.Dir, cmd.Env = c.config.Dir, slices.Concat(inherit.Environ(), []string{"PWD=" + c.config.Dir}, c.config.Env, c.env)
		if c.group, c.pipe, err = proc.StartThrough(c.opened.Start, cmd, "KILL"); err == nil {
			c.output = c.pipe
		}
	}
	pathErr, _ := errors.AsType[*fs.PathError](err)
	switch ours := pathErr != nil && pathErr.Path == c.config.Binary; {
	case ours && errors.Is(err, syscall.ENOEXEC):
		return c.failure("is not a program for this system; %s", notAPlugin)
	// The snapshot of the binary has just been made, so the missing file must be its interpreter or loader.
	case ours && c.probing && errors.Is(err, fs.ErrNotExist):
		return c.failure("cannot be started, for this machine lacks its interpreter or dynamic loader: build it here, or with CGO_ENABLED=0")
	case ours && errors.Is(err, fs.ErrPermission):
		return c.failure("cannot be started from the work directory (%v): move runtime.work_dir to a file system that lets programs run", pathErr.Err)
	case err != nil:
		return err
	}
	go c.readOutput()
	return c.awaitHandshake()
}

func (c *connection) awaitHandshake() error {
	timeout := c.config.Timeout
	if timeout == 0 {
		timeout = math.MaxInt64
	}
	// The timeout is for user code, and a very short one must not refuse a plugin on a busy machine.
	timeout = max(timeout, greetingLimit)
	limit, greeted := time.NewTimer(timeout), false
	defer limit.Stop()
	unlikely := c.probing && !mayBePlugin(c.config.Binary)
	if unlikely {
		limit.Reset(greetingLimit)
	}
	for {
		select {
		case <-c.greeted:
			greeted = true
			limit.Reset(timeout)
		case line := <-c.handshake:
			if err := checkProtocol(line); err != nil {
				return c.failure("%v", err)
			}
			c.line = line
			return nil
		case <-c.outputEnded:
			if greeted || len(c.greeted) > 0 || !c.probing {
				return c.failure("%s before it called sdk.Serve", c.awaitEnd())
			}
			return c.failure("is not an mrt plugin (it %s without a handshake); %s", c.awaitEnd(), notAPlugin)
		case <-limit.C:
			if !greeted && unlikely {
				return c.failure("is not an mrt plugin (no handshake in %v); %s", greetingLimit, notAPlugin)
			}
			c.dumpStacks()
			return c.failure("hung before it called sdk.Serve: mend it, or raise runtime.timeout")
		case <-c.ctx.Done():
			c.kill()
			return c.ctx.Err()
		}
	}
}

// readOutput picks the greeting and the handshake out of whatever else the plugin prints as it starts.
func (c *connection) readOutput() {
	defer close(c.outputEnded)
	r := bufio.NewReaderSize(c.output, 32<<10)
	blank := false // the previous line was empty
	for {
		line, err := r.ReadSlice('\n')
		switch {
		case string(line) == wire.Greeting+"\n":
			select {
			case c.greeted <- struct{}{}:
			default:
			}
		case err == nil && handshakeLine.Match(line):
			c.forwardOutput(string(line), r)
			return
		default:
			// The SDK prints an empty line before the greeting and before the handshake. An empty line is held
			// back until the next shows that it is not one of those.
			if blank {
				_, _ = c.tail.Write([]byte{'\n'})
			}
			if string(line) != "\n" {
				_, _ = c.tail.Write(line)
			}
		}
		blank = string(line) == "\n"
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

// forwardOutput passes on the handshake, and all that follows it in r.
func (c *connection) forwardOutput(handshake string, r *bufio.Reader) {
	if c.pipe == nil {
		c.handshake <- handshake
		_, _ = r.WriteTo(c.tail)
		return
	}
	_, _ = io.CopyN(c.tail, r, int64(r.Buffered()))
	c.pipe.Redirect(c.tail)
	c.handshake <- handshake
	c.pipe.Forward()
}

// awaitEnd waits for the process to end, and describes how it ended.
func (c *connection) awaitEnd() string {
	if c.group == nil {
		return "ended"
	}
	c.group.EndWithin(4 * gracePeriod) // a crash takes a moment to print
	const goCrashStatus = 2
	<-c.outputEnded
	if c.group.State().ExitCode() == goCrashStatus && c.tail.HasGoCrash() {
		return "crashed"
	}
	return proc.HowEnded(c.group.State())
}

// dumpStacks makes a Go program print its stacks and exit.
func (c *connection) dumpStacks() {
	c.group.Signal(syscall.SIGQUIT)
	c.group.Signal(syscall.SIGCONT) // in case it is stopped
	c.group.EndWithin(10 * gracePeriod)
}

// kill returns when the process is gone and its output has been read.
func (c *connection) kill() {
	if c.group != nil {
		c.group.EndWithin(0)
	} else {
		_ = c.output.Close()
	}
	<-c.outputEnded
}

// close asks the plugin to end, and kills it if it is slow to do so. It avoids go-plugin's Kill, which syncs the host's standard
// error, and so takes milliseconds if that is a file. The library's goroutines end with the process.
func (c *connection) close() {
	if c.output != nil {
		timer := time.AfterFunc(gracePeriod, c.kill) // the request has no deadline
		if c.client != nil && c.client.Close() == nil {
			_ = c.Wait(context.Background())
		}
		timer.Stop()
		c.kill()
		_ = c.output.Close()
	}
	_ = os.RemoveAll(c.socketDir) // if this fails, it goes with the job's temporary directory
}

func (c *connection) Stdout() io.ReadCloser           { return io.NopCloser(strings.NewReader(c.line)) }
func (c *connection) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }
func (c *connection) Name() string                    { return c.binary }
func (c *connection) ID() string                      { return "plugin" }
func (c *connection) Diagnose(context.Context) string { return "" }

func (c *connection) Wait(context.Context) error {
	if c.group != nil {
		<-c.group.Exited()
	} else {
		<-c.outputEnded
	}
	return nil
}

func (c *connection) Kill(context.Context) error {
	if c.output != nil {
		c.kill()
	}
	return nil
}

func (c *connection) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (c *connection) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
