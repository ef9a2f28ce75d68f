package web

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// Info is what a server has said of a file.
type Info struct {
	Size int64
	// Version changes when the file does. If the server gives no reliable version, every lookup returns a different one.
	Version string
	// Sequential says that the file must be read from its start: the server has no ranges, or two ranges might come
	// from different versions.
	Sequential bool
	// Unsized says that Size is a guess. Such a file is sequential too.
	Unsized bool
	// IsPage says that it is HTML, which is what servers give for a folder, a sign-in or a file's description.
	IsPage bool
}

const (
	headSize = 512 // enough to recognize HTML
	// A file of unknown length is measured up to longestMeasured. A longer one is assumed to have guessedSize, which
	// earns it a task of its own.
	longestMeasured, guessedSize = 1 << 20, 64 << 20
)

// Stat looks up a file by asking for its first bytes.
func Stat(ctx context.Context, url string) (info Info, err error) {
	f, err := Open(url, Info{})
	if err != nil {
		return info, err
	}
	err = f.host.withSlot(ctx, func() error {
		return f.retry(ctx, func(try *request.Try) error {
			info, err = f.probe(ctx, try, fmt.Sprint("0-", headSize-1))
			if errors.Is(err, errNoRange) {
				info, err = f.probe(ctx, try, "")
			}
			return err
		})
	})
	return info, err
}

func (f *File) probe(ctx context.Context, try *request.Try, span string) (Info, error) {
	r, err := f.get(ctx, try, span)
	if err != nil {
		return Info{}, err
	}
	defer discard(r.Response)
	if r.isPart && (r.size < 0 || r.gzipped) {
		return Info{}, errNoRange
	}
	info := Info{Size: r.size, Version: r.version(), Unsized: r.size < 0 || r.gzipped}
	info.Sequential = !r.isPart || !IsReliableVersion(info.Version)
	content, err := r.content()
	if err != nil {
		return info, err
	}
	saysPage, wanted := strings.HasPrefix(r.Header.Get("Content-Type"), "text/html"), int64(0)
	if info.Unsized {
		wanted = longestMeasured
	} else if saysPage {
		wanted = headSize
	}
	head, err := io.ReadAll(io.LimitReader(content, wanted))
	// A script that sets no type has its data labelled as HTML too, so the content is checked.
	info.IsPage = saysPage && strings.HasPrefix(http.DetectContentType(head), "text/html")
	if info.Unsized {
		info.Size = int64(len(head))
	}
	if len(head) == longestMeasured {
		info.Size = max(r.size, guessedSize)
	}
	return info, err
}

// A version starts with a prefix that says what it was made from.
const byTag, byTime, byRandom = "etag ", "modified ", "unknown "

// IsReliableVersion reports whether a version comes from the server, so that a later job can find the file unchanged.
func IsReliableVersion(version string) bool { return !strings.HasPrefix(version, byRandom) }

// version does not trust a weak ETag alone, since that may stay while the bytes change. Nor does it trust a time that equals the
// server's current time: scripts send that, and a file may change again within the same second.
func (r reply) version() string {
	modified, err := http.ParseTime(r.Header.Get("Last-Modified"))
	switch tag := r.Header.Get("ETag"); {
	case tag != "" && !strings.HasPrefix(tag, "W/"):
		return r.versionByTag()
	case err == nil && r.size >= 0 && modified.Unix() > 0 && serverTime(r.Header).Sub(modified) >= time.Second:
		return r.versionByTime()
	}
	return byRandom + rand.Text()
}

func (r reply) versionByTag() string { return byTag + r.Header.Get("ETag") }

func (r reply) versionByTime() string {
	return fmt.Sprintf("%s%s %d %s", byTime, r.Header.Get("Last-Modified"), r.size, r.Header.Get("ETag"))
}

// isOf reports whether a reply is of the file that was looked up, as far as that can be told. It is checked here, and not by
// If-Match, because a server that redirects has other tags than the one that holds the file.
func (r reply) isOf(info Info) bool {
	switch {
	case strings.HasPrefix(info.Version, byTime):
		return r.versionByTime() == info.Version
	case strings.HasPrefix(info.Version, byTag) && r.versionByTag() != info.Version:
		return false
	case info.Unsized:
		return true
	case r.gzipped:
		return false
	case r.size < 0:
		return IsReliableVersion(info.Version)
	}
	// The listed size may be smaller, if the listing left an unfinished last line off a file that has ranges.
	return r.size == info.Size || r.size > info.Size && !info.Sequential
}
