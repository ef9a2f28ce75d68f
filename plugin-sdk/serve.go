package sdk

import (
	"fmt"
	"os"
	"sync"

	"github.com/mrt/mrt/plugin-sdk/internal/call"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/mrt/mrt/internal/wire"
)

func startedByHost() bool {
	return os.Getenv(wire.Handshake.MagicCookieKey) == wire.Handshake.MagicCookieValue
}

// This runs before the job's own initialization, so that the host can tell a slow plugin from another program.
func init() {
	if startedByHost() {
		fmt.Printf("\n%s\n", wire.Greeting)
	}
}

// Serve runs the plugin for mrt, and returns when mrt is done with it. Call it from main.
// Several jobs need distinct names.
func Serve(jobs ...Job) {
	s := &server{jobs: jobs, stdout: os.Stdout, stderr: os.Stderr}
	if socket := os.Getenv(wire.AttachEnv); socket != "" && !startedByHost() {
		if err := attach(socket); err != nil {
			fmt.Fprintf(os.Stderr, "Cannot attach to mrt: %v. Is mrt replay --attach still waiting?\n", err)
			os.Exit(2)
		}
	}
	if !startedByHost() {
		fmt.Fprintln(os.Stderr, "This program is an mrt plugin. Name it in a job's spec, and run: mrt submit job.toml")
		os.Exit(2)
	}
	dumpStacksOnQuit(s.stderr)
	fmt.Println() // the handshake needs a line of its own
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: wire.Handshake,
		Plugins:         wire.Plugins(s),
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Error, Output: os.Stderr}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			// A fixed window turns off gRPC's probing of the bandwidth, which doubles the messages.
			return grpc.NewServer(append(options, grpc.StaticStreamWindowSize(1<<20), grpc.StaticConnWindowSize(1<<20))...)
		},
	})
	s.running.Lock() // lets a cancelled call finish
	defer s.running.Unlock()
	s.restoreStreams()
}

type server struct {
	jobs           []Job
	stdout, stderr *os.File
	running        sync.Mutex
}

// restoreStreams undoes go-plugin's rerouting, which loses what is printed just before an exit.
func (s *server) restoreStreams() { os.Stdout, os.Stderr = s.stdout, s.stderr }

// pipeline returns what a typed plugin serves, or nil.
func (s *server) pipeline() call.Pipeline {
	if len(s.jobs) != 1 {
		return nil
	}
	typed, _ := s.jobs[0].Mapper.(call.Pipeline)
	return typed
}

func (s *server) Pipeline(q wire.Question) wire.Pipeline {
	s.restoreStreams()
	if typed := s.pipeline(); typed != nil {
		return typed.DescribePipeline(call.IdleTask(&wire.Start{Params: q.Params, Work: &wire.Work{Formats: q.Formats}}))
	}
	return wire.Pipeline{Error: "the plugin does not call flow.Serve"}
}

func (s *server) Describe() (d wire.Description) {
	d.Blocks, d.Typed, d.ChecksJSON = true, s.pipeline() != nil, s.pipeline() == nil
	if d.Typed {
		return d
	}
	for _, job := range s.jobs {
		described := wire.Job{Name: job.Name}
		for role, has := range map[wire.Role]bool{
			wire.Map: job.Mapper != nil, wire.Combine: job.Combiner != nil,
			wire.Reduce: job.Reducer != nil, wire.Partition: job.Partitioner != nil,
		} {
			if has {
				described.Roles = append(described.Roles, role)
			}
		}
		d.Jobs = append(d.Jobs, described)
	}
	return d
}

func (s *server) Run(stream wire.Stream) error {
	s.running.Lock()
	defer s.running.Unlock()
	s.restoreStreams()
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if first.Start == nil {
		return wire.ErrMalformed
	}
	chosen := 0
	if s.pipeline() == nil {
		if chosen, err = s.Describe().Pick(first.Start.Role, first.Start.Entry); err != nil {
			return err
		}
	}
	run, err := newSession(stream, first.Start)
	if err != nil {
		return err
	}
	return run.serve(s.jobs[chosen])
}
