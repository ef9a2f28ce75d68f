package web

import (
	"context"
	"errors"
	"io"

	"github.com/cespare/xxhash/v2"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// A Stream reads a file from its start with one request. If the request breaks, it starts again and skips the bytes that it has
// already returned, checking that they are the same. So even a file with no version is never a mix of two.
type Stream struct {
	ctx     context.Context
	file    *File
	body    io.Closer
	content io.Reader // nil between requests
	given   int64
	sum     *xxhash.Digest // the hash of the bytes returned so far
	ended   bool
}

// Stream returns a Stream of the file, which makes no request until it is read.
func (f *File) Stream(ctx context.Context) *Stream {
	return &Stream{ctx: ctx, file: f, sum: xxhash.New()}
}

func (s *Stream) Read(p []byte) (n int, err error) {
	if s.ended {
		return 0, io.EOF
	}
	err = s.file.retry(s.ctx, func(try *request.Try) (err error) {
		if s.content == nil {
			err = s.start(try, io.Discard)
		}
		if err == nil {
			n, err = s.content.Read(p)
			// A reply with no length that is cut short looks as if it had ended.
			s.ended = errors.Is(err, io.EOF) && (s.file.info.Unsized || s.given+int64(n) >= s.file.info.Size)
		}
		if err != nil {
			s.Stop()
		}
		if n > 0 || s.ended {
			return nil
		}
		return err
	})
	_, _ = s.sum.Write(p[:n]) // a hash never fails
	s.given += int64(n)
	return n, err
}

// Repeat downloads again the bytes that the stream has returned, and writes them at the start of a file.
func (s *Stream) Repeat(to io.WriterAt) error {
	return s.file.retry(s.ctx, func(try *request.Try) error {
		s.Stop()
		return s.start(try, io.NewOffsetWriter(to, 0))
	})
}

// start makes a request, and copies the bytes that the stream has already returned to a writer.
func (s *Stream) start(try *request.Try, given io.Writer) error {
	r, err := s.file.get(s.ctx, try, "")
	if err != nil {
		return err
	}
	s.body = r.Body
	if !r.isOf(s.file.info) {
		return errChanged()
	}
	if s.content, err = r.content(); err != nil {
		return err
	}
	again := xxhash.New()
	if _, err := io.Copy(io.MultiWriter(again, given), io.LimitReader(s.content, s.given)); err != nil {
		return err
	} else if again.Sum64() != s.sum.Sum64() {
		return errChanged()
	}
	return nil
}

// Stop ends the request, if there is one.
func (s *Stream) Stop() {
	if s.body != nil {
		_ = s.body.Close() // closing after a read can lose nothing
	}
	s.body, s.content = nil, nil
}
