package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"sync/atomic"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// A File is one version of what a URL leads to. Its reads fail with [request.ErrChanged] if they find another
// version. It is safe for concurrent use.
type File struct {
	name   string // the URL as it was given
	info   Info
	url    *url.URL
	found  atomic.Pointer[url.URL] // where its redirects last ended
	client *client
	host   *serverState
}

// Open returns the File at a URL. It makes no request.
func Open(name string, info Info) (*File, error) {
	c, err := connect()
	if err != nil {
		return nil, &request.Error{URL: name, Problem: err.Error(), Lasting: true}
	}
	u, err := parse(name)
	if err != nil || u.Host == "" {
		return nil, &request.Error{URL: name, Problem: "it is not a valid URL; check its host and port, and write a % that starts no escape as %25", Lasting: true}
	}
	return c.newFile(name, u, info), nil
}

func (c *client) newFile(name string, u *url.URL, info Info) *File {
	f := &File{name: name, info: info, url: u, client: c, host: c.hostOf(u)}
	f.found.Store(u)
	return f
}

// ReadAt fills p from an offset. The file must not be sequential, and must hold the whole range. A broken read resumes where it stopped.
func (f *File) ReadAt(ctx context.Context, p []byte, offset int64) error {
	return f.host.withSlot(ctx, func() error {
		return f.retry(ctx, func(try *request.Try) error {
			for len(p) > 0 {
				n, err := f.readPart(ctx, try, p, offset)
				p, offset, try.Progressed = p[n:], offset+int64(n), try.Progressed || n > 0
				if err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// readPart fills as much of p as one reply allows. A server may send less than it was asked for, and a cache that
// lacks the file may send all of it.
func (f *File) readPart(ctx context.Context, try *request.Try, p []byte, offset int64) (int, error) {
	r, err := f.get(ctx, try, fmt.Sprintf("%d-%d", offset, offset+int64(len(p))-1))
	if errors.Is(err, errNoRange) {
		return 0, errChanged()
	} else if err != nil {
		return 0, err
	}
	defer discard(r.Response)
	switch {
	case !r.isOf(f.info):
		return 0, errChanged()
	case r.isPart && (r.start > offset || r.end <= offset):
		return 0, refusal("the server sends other bytes than it is asked for; download the file")
	case r.isPart:
		p = p[:min(int64(len(p)), r.end-offset)]
	}
	if _, err := io.CopyN(io.Discard, r.Body, offset-r.start); err != nil {
		return 0, err
	}
	return io.ReadFull(r.Body, p)
}
