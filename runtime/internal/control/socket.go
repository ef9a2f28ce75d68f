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

// serve answers requests at path, whose directory must be private, until stop is called. The
// context of a request ends when its caller hangs up. Stop lets the answers under way go out.
func serve(path string, answer func(context.Context, request) response) (stop func(), err error) {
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
				time.Sleep(10 * time.Millisecond) // the process is probably out of descriptors for a moment
			}
		}
	})
	return func() {
		cancel()
		_ = listener.Close()
		handlers.Wait()
	}, nil
}

func handle(serving context.Context, conn net.Conn, answer func(context.Context, request) response) {
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(serving, func() { _ = conn.SetDeadline(time.Now().Add(200 * time.Millisecond)) })()
	var r request
	if gob.NewDecoder(conn).Decode(&r) != nil {
		return
	}
	ctx, cancel := context.WithCancel(serving)
	go func() {
		_, _ = conn.Read(make([]byte, 1))
		cancel()
	}()
	_ = gob.NewEncoder(conn).Encode(answer(ctx, r)) // a caller that left needs no answer
}

// send sends one request to the socket at path.
func send(ctx context.Context, path string, r request) (answer response, err error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return answer, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := gob.NewEncoder(conn).Encode(r); err != nil {
		return answer, err
	}
	err = gob.NewDecoder(conn).Decode(&answer)
	return answer, err
}
