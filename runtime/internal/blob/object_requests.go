package blob

import (
	"context"
	"io"
	"iter"
	"strings"

	"github.com/mrt/mrt/runtime/internal/blob/s3"
)

func (s *objectStore) Lookup(path string) (Ref, error) {
	o, err := s3.Head(s.ctx, path)
	return Ref{Path: path, Size: o.Size, Version: o.ETag}, err
}

func (s *objectStore) Walk(dir string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		listed, err := s3.List(s.ctx, dir+"/", s3.AllLevels)
		if err != nil {
			yield(Entry{}, err)
			return
		}
		for _, o := range listed {
			e := Entry{Name: strings.TrimPrefix(o.URL, dir+"/"), Size: o.Size}
			if IsFolderMark(o.URL) || o.Size == 0 && strings.HasSuffix(o.URL, "/") {
				e.Kind = Folder
			}
			if !yield(e, nil) {
				return
			}
		}
	}
}

func (s *objectStore) Copy(to io.Writer, path string, span Span) error {
	return s3.Copy(s.ctx, to, path, span.Start, span.End-span.Start)
}

func (s *objectStore) Put(path string, from io.ReaderAt, size int64) error {
	return s3.Put(s.ctx, path, from, size)
}

func (s *objectStore) Delete(paths ...string) error { return s3.Delete(s.ctx, paths...) }

func (s *objectStore) Sweep(dir string) error { return abortUploads(s.ctx, dir+"/") }

// abortUploads aborts the uploads of a key, or of all keys below a URL that ends in a slash.
func abortUploads(ctx context.Context, url string) error {
	uploads, err := s3.Uploads(ctx, url)
	if err != nil {
		return err
	}
	return Each(ctx, uploads, func(ctx context.Context, u s3.Upload) error { return u.Abort(ctx) })
}
