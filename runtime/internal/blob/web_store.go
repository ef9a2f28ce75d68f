package blob

import (
	"context"
	"io"
	"io/fs"
	"iter"
	"path"
	"strings"

	"github.com/mrt/mrt/runtime/internal/blob/s3"
	"github.com/mrt/mrt/runtime/internal/blob/web"
)

// IsWeb reports whether a path is an http:// or https:// URL.
func IsWeb(path string) bool { return web.Is(path) }

// WithoutQuery returns a path up to the end of its file's name. Only on the web can anything follow that.
func WithoutQuery(path string) string {
	if IsWeb(path) {
		return web.WithoutQuery(path)
	}
	return path
}

// IsReliableVersion reports whether a version is reliable, so that a later job can tell by it that the file is unchanged.
func IsReliableVersion(version string) bool { return web.IsReliableVersion(version) }

// UnexpectedHTML says what is wrong with a file of which [IsUnexpectedHTML] is true, and the remedy.
const UnexpectedHTML = "is a web page, such as a sign-in or an index, and no data; give the URL that downloads the file (on Hugging Face, with /resolve/ in place of /blob/)"

// IsUnexpectedHTML reports whether a server has answered with HTML for a URL whose name does not promise that.
func IsUnexpectedHTML(url string, info fs.FileInfo) bool {
	found, _ := info.Sys().(web.Info)
	suffix := strings.ToLower(path.Ext(WithoutQuery(url)))
	return found.IsPage && suffix != ".html" && suffix != ".htm"
}

// webStore is the Store of the web, which has no folders and cannot be written.
type webStore struct {
	ctx   context.Context
	ahead *readAhead
}

// A webEntry is a file on the web, as package fs describes files.
type webEntry struct {
	objectEntry
	info web.Info
}

func (e webEntry) Sys() any { return e.info }

func (s webStore) Stat(url string) (fs.FileInfo, error) {
	info, err := web.Stat(s.ctx, url)
	if err != nil {
		return nil, err
	}
	return webEntry{objectEntry{object: s3.Object{Size: info.Size}, name: path.Base(WithoutQuery(url))}, info}, nil
}

func (s webStore) Lookup(url string) (Ref, error) {
	info, err := s.Stat(url)
	if err != nil {
		return Ref{}, err
	}
	return RefOf(url, info), nil
}

func (s webStore) Open(ref Ref) (File, error) {
	file, err := web.Open(ref.Path, web.Info{Size: ref.Size, Version: ref.Version, Sequential: ref.Sequential, Unsized: ref.Unsized})
	switch {
	case err != nil:
		return nil, err
	case ref.Sequential:
		return &download{Ref: ref, stream: file.Stream(s.ctx)}, nil
	}
	return s.ahead.openObject(ref, file.ReadAt), nil
}

func (s webStore) Copy(to io.Writer, url string, span Span) error {
	ref, err := s.Lookup(url)
	if err != nil {
		return err
	}
	file, err := s.Open(ref)
	if err != nil {
		return err
	}
	defer file.Release()
	file.ExpectStream(span)
	_, err = io.CopyN(to, io.NewSectionReader(file, span.Start, span.End-span.Start), span.End-span.Start)
	return err
}

func errUnlistable(url string) error {
	return &Error{URL: url, Problem: "a web server cannot be listed; name each file", Lasting: true}
}

func errReadOnly(url string) error {
	return &Error{URL: url, Problem: "mrt only reads the web; write to a disk or to an s3:// URL", Lasting: true}
}

func (webStore) ReadDir(url string, _ Want) ([]fs.DirEntry, error) { return nil, errUnlistable(url) }

func (webStore) Walk(url string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) { yield(Entry{}, errUnlistable(url)) }
}

func (webStore) Put(url string, _ io.ReaderAt, _ int64) error { return errReadOnly(url) }
func (webStore) Sweep(url string) error                       { return errReadOnly(url) }
func (webStore) Claim(url string, _ bool) (*Claim, error)     { return nil, errReadOnly(url) }
func (webStore) Recover(url string) error                     { return errReadOnly(url) }

func (webStore) Delete(urls ...string) error {
	if len(urls) == 0 {
		return nil
	}
	return errReadOnly(urls[0])
}
