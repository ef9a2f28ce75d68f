// Package serve is the plugin's end of the protocol. Both package sdk's roles and package flow's pipelines run on it.
package serve

import (
	"fmt"
	"os"
	"sync"

	"github.com/mrt/mrt/internal/call"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/mrt/mrt/internal/wire"
)

func startedByHost() bool {
	return os.Getenv(wire.Handshake.MagicCookieKey) == wire.Handshake.MagicCookieValue
}

// The greeting is printed before the job's own initialization runs, so that the host can tell a slow plugin from
// another program.
func init() {
	if startedByHost() {
		fmt.Printf("\n%s\n", wire.Greeting)
	}
}

// Code is the user's code, as one of the APIs serves it.
type Code interface {
	Describe(*wire.Question) wire.PluginDescription
	// Role returns the function that does a run's work, and whether the process may serve another run after it.
	Role(*wire.Start) (run func(*Session) error, reusable bool, err error)
}

// Main runs the plugin for mrt, and returns when mrt is done with it.
func Main(code Code) {
	s := &server{code: code, stdout: os.Stdout, stderr: os.Stderr}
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
	code           Code
	stdout, stderr *os.File
	running        sync.Mutex
	shared         sharedMemory
}

// restoreStreams undoes go-plugin's rerouting of stdout and stderr, which loses what is printed just before an exit.
func (s *server) restoreStreams() { os.Stdout, os.Stderr = s.stdout, s.stderr }

func (s *server) Describe(q *wire.Question) wire.PluginDescription {
	s.restoreStreams()
	return s.code.Describe(q)
}

func (s *server) Run(stream wire.Stream) error {
	s.running.Lock()
	defer s.running.Unlock()
	s.restoreStreams()
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	start := first.Start
	if start == nil {
		return wire.ErrMalformed
	}
	role, reusable, err := s.code.Role(start)
	if err != nil {
		return err
	}
	host, err := s.shared.openLink(stream, start)
	if err != nil {
		return err
	}
	session := NewSession(host, call.NewTask(call.Config{
		Start: start, Context: stream.Context(), Port: host,
		Logger: hclog.New(&hclog.LoggerOptions{Name: string(start.Role), Level: hclog.Debug, Output: os.Stderr}),
		Buffer: host.mapping.Output(0), Activity: host.mapping.Activity(), Mapped: host.mapping.Memory(),
	}))
	host.stopProfile, err = startProfile(string(start.Profile))
	if err != nil {
		return err
	}
	if succeeded, err := session.Run(role); !succeeded {
		return err
	}
	return host.finish(session, reusable)
}
