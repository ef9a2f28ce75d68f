package input

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/escape"
	"github.com/mrt/mrt/runtime/internal/pattern"
)

var (
	// In a host or a query, a bracket is no wildcard.
	wildcardInURL = regexp.MustCompile(`^\w+://[^/?#]*/(?:[^?#\\]|\\.)*?[*[]`)
	bracket       = regexp.MustCompile(`\\?([][])`)
	// In a query with no value, the ? was most likely meant as a wildcard.
	bareQuery = regexp.MustCompile(`\?[^=]*$`)
)

// addURLs adds what an element of input.paths names on the web. Nothing there can be listed, so each URL that its braces give is looked up.
func (l *lister) addURLs(typed string) error {
	urls, err := l.urlsOf(typed)
	if err != nil {
		return err
	}
	type urlLookup struct {
		url  string
		info fs.FileInfo // nil if it does not exist
	}
	urls = l.chooseURLs(urls)
	lookups := make([]*urlLookup, len(urls))
	for i, url := range urls {
		lookups[i] = &urlLookup{url: url}
	}
	if err := blob.Each(l.ctx, lookups, func(ctx context.Context, u *urlLookup) (err error) {
		if u.info, err = blob.At(ctx, l.disk, u.url).Stat(u.url); err != nil && !isMissing(err) {
			return accessError(u.url, err)
		}
		return nil
	}); err != nil {
		return cmp.Or(l.ctx.Err(), err)
	}
	var missing []string
	for _, u := range lookups {
		switch {
		case u.info == nil:
			missing = append(missing, escape.Name(u.url))
		case blob.IsUnexpectedHTML(u.url, u.info) && !l.rawFiles:
			return fault(u.url, blob.UnexpectedHTML+", or set input.raw_files = true to read the page")
		default:
			l.addFile(newFile(u.url, u.info), fileIdentity{path: u.url})
		}
	}
	switch {
	case len(missing) == 0, l.partial:
	case len(urls) == 1 && bareQuery.MatchString(urls[0]):
		return fault(urls[0], "does not exist; on the web ? starts a query and is no wildcard, so name the files with braces, as in {0..9}")
	case len(urls) == 1:
		return fault(urls[0], "does not exist; correct input.paths")
	case len(missing) == len(urls):
		return fault(typed, fmt.Sprintf("matches no files: the server has none of its %d URLs, such as %s; correct input.paths", len(urls), missing[0]))
	default:
		l.warnings = append(l.warnings, fmt.Sprintf("input %s: the server lacks %d of its %d URLs: %s", escape.Name(typed), len(missing), len(urls), firstOf(missing, maxWarnings)))
	}
	return nil
}

// urlsOf returns the URLs of a pattern that are neither excluded nor outside a range, sorted as any pattern's matches are.
func (l *lister) urlsOf(typed string) (urls []string, _ error) {
	if wildcardInURL.MatchString(typed) {
		return nil, fault(typed, "has a wildcard, but a web server cannot be listed; name the files with braces, as in {a,b} or {01..31}, or write the sign itself as %2A or %5B")
	}
	all, err := pattern.Texts(bracket.ReplaceAllString(typed, `\$1`))
	if err != nil {
		return nil, fault(typed, err.Error()+" in input.paths")
	}
	slices.Sort(all)
	for _, url := range slices.Compact(all) {
		file := blob.WithoutQuery(url)
		switch {
		case l.ranges.skips(blob.Dir(file)):
		case l.exclude.coversNamed(file), l.exclude.coversNamed(url):
			l.excluded = cmp.Or(l.excluded, url)
		default:
			if err := l.ranges.refuseUnpartitioned(url); err != nil {
				return nil, err
			}
			urls = append(urls, url)
		}
	}
	return urls, nil
}

// warnOfUnversioned warns that no result can be reused, if a server gives no reliable version of a file.
func (l *lister) warnOfUnversioned() {
	var urls []string
	for i := range l.files {
		if f := &l.files[i]; !blob.IsReliableVersion(f.Version) {
			urls = append(urls, escape.Name(f.Path))
		}
	}
	if urls != nil {
		l.warnings = append(l.warnings, fmt.Sprintf("input %s: the server gives no strong ETag, and no past Last-Modified with a length, so no result is reused; download it to have that", firstOf(urls, 1)))
	}
}
