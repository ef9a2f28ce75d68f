// Package control is the socket through which another process reaches a running job.
// A connection carries one request and one response, each a gob.
package control

import (
	"context"
	"encoding/gob"
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

// Serve answers requests at path, whose directory must be private, until stop is called. The
// context of a request ends when its caller hangs up. Stop lets the answers under way go out.
func Serve[Request, Response any](path string, answer func(context.Context, Request) Response) (stop func(), err error) {
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	serving, cancel := context.WithCancel(context.Background())
	var handlers sync.WaitGroup
	handlers.Go(func() {
		for serving.Err() == nil {
			if conn, err := listener.Accept(); err == nil {
				handlers.Go(func() { handle(serving, conn, answer) })
			} else if !errors.Is(err, net.ErrClosed) {
				time.Sleep(10 * time.Millisecond) // out of descriptors, which passes
			}
		}
	})
	return func() {
		cancel()
		_ = listener.Close()
		handlers.Wait()
	}, nil
}

func handle[Request, Response any](serving context.Context, conn net.Conn, answer func(context.Context, Request) Response) {
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(serving, func() { _ = conn.SetDeadline(time.Now().Add(200 * time.Millisecond)) })()
	var request Request
	if gob.NewDecoder(conn).Decode(&request) != nil {
		return
	}
	ctx, cancel := context.WithCancel(serving)
	go func() {
		_, _ = conn.Read(make([]byte, 1))
		cancel()
	}()
	_ = gob.NewEncoder(conn).Encode(answer(ctx, request)) // a caller that left needs no answer
}

// Call sends one request to the socket at path.
func Call[Request, Response any](ctx context.Context, path string, request Request) (response Response, err error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return response, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := gob.NewEncoder(conn).Encode(request); err != nil {
		return response, err
	}
	err = gob.NewDecoder(conn).Decode(&response)
	return response, err
}
