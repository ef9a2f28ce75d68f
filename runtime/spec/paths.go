package spec

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"github.com/mrt/mrt/runtime/internal/pattern"
)

var (
	windowsDrive = regexp.MustCompile(`^[A-Za-z]:[\\/]`)
	scheme       = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+)://`)
	bucketName   = regexp.MustCompile(`^s3://[A-Za-z0-9][A-Za-z0-9._-]*(/|$)`)
	// Braces may stand in a host and in a port.
	webAddress      = regexp.MustCompile(`^https?://([^/?#@:]+|\[[[:xdigit:]:.]+\])(:[\d{},.]+)?([/?#]|$)`)
	secretParameter = regexp.MustCompile(`(?i)[?&;#]([\w.-]*(?:token|secret|passw|signature|credential|(?:api|access|auth)[_-]?key)[\w.-]*|sig|key|auth|authorization|jwt|pwd|hmac)=`)
	globSpecial     = regexp.MustCompile(`[*?\[\]{}\\]`)
)

const objectScheme = "s3://"

// location reads a path on this machine, and refuses a URL.
func location(field *string) valueParser {
	return func(n *tomlNode) (string, error) {
		if path, err := pathText(n); err == nil && isURL(path) {
			return "", n.errorf("cannot be in %s, as only data can; give a path on a file system that this machine has mounted", scheme.FindString(path))
		}
		return dataLocation(field)(n)
	}
}

// objectLocation reads an s3:// URL, and refuses a path.
func objectLocation(field *string) valueParser {
	return func(n *tomlNode) (string, error) {
		if path, err := pathText(n); err == nil && !isWeb(path) && (!isObject(path) || strings.Count(strings.TrimRight(path, "/"), "//") > 1) {
			return "", n.mismatch(`a URL such as "s3://bucket/mrt"; a folder on a disk goes in runtime.work_dir`)
		}
		return dataLocation(field)(n)
	}
}

func isObject(path string) bool { return strings.HasPrefix(path, objectScheme) }

func isWeb(path string) bool {
	return strings.HasPrefix(path, "https://") || strings.HasPrefix(path, "http://")
}

func isURL(path string) bool { return isObject(path) || isWeb(path) }

// dataLocation reads a location that mrt can write: a path or an s3:// URL.
func dataLocation(field *string) valueParser {
	return func(n *tomlNode) (string, error) {
		if isWeb(n.word()) {
			return "", n.errorf("cannot be on the web, which mrt only reads; for a store that speaks S3, give an s3:// URL and set AWS_ENDPOINT_URL")
		}
		return sourceLocation(field)(n)
	}
}

// sourceLocation reads a location that mrt can read: a path, an s3:// URL or a web URL.
func sourceLocation(field *string) valueParser {
	return func(n *tomlNode) (string, error) {
		path, err := pathText(n)
		if err != nil {
			return "", err
		}
		*field = n.layer.resolve(path)
		if isObject(path) {
			*field = strings.TrimRight(path, "/")
		}
		return quote(*field), nil
	}
}

// patterns reads a list of patterns that are only matched against paths, and so are not made absolute.
func patterns(field *[]string) valueParser {
	return func(n *tomlNode) (string, error) {
		resolved, err := pathList(field)(n)
		if err != nil {
			return "", err
		}
		for _, item := range n.items {
			if _, err := pattern.Alternatives(item.word()); errors.Is(err, pattern.ErrTooMany) {
				return "", item.errorf("%s %v", quote(shorten(item.word())), err)
			}
		}
		return resolved, nil
	}
}

func pathList(field *[]string) valueParser {
	return func(n *tomlNode) (string, error) {
		if n.items == nil {
			return "", n.mismatch(`an array of strings, such as ["books", "logs/*.gz"]`)
		}
		for _, item := range n.items {
			path, err := pathText(item)
			if err != nil {
				return "", err
			}
			*field = append(*field, path)
		}
		return quoteAll(*field), nil
	}
}

func inputPaths(field *[]string, dir *string) valueParser {
	return func(n *tomlNode) (string, error) {
		if _, err := pathList(field)(n); err != nil {
			return "", err
		}
		if len(*field) == 0 {
			return "", n.errorf("is empty; name at least one file, directory or pattern")
		}
		*dir = n.layer.dir
		resolved := make([]string, len(*field))
		for i, path := range *field {
			resolved[i] = n.layer.resolvePattern(path)
		}
		return quoteAll(resolved), nil
	}
}

// pathText refuses what cannot be a path, and what is almost surely not the path that was meant.
func pathText(n *tomlNode) (string, error) {
	path, ok := n.text()
	var mistake string
	switch {
	case !ok:
		return "", n.mismatch(`a path in "quotes"`)
	case path == "":
		return "", n.errorf("a path is empty; name a file or directory")
	case strings.Contains(path, "\x00"):
		return "", n.mismatch("a path without NUL")
	case strings.HasPrefix(path, "file://"):
		return "", n.errorf("%s is a URL; give the path alone, without file://", quote(shorten(path)))
	case isObject(path) && !bucketName.MatchString(path):
		// The URL may hold a password, so neither this message nor the next shows it.
		return "", n.errorf("%s must be followed by a bucket's name alone, as in s3://bucket/prefix; credentials and the endpoint come from the AWS variables", objectScheme)
	case isWeb(path) && !webAddress.MatchString(path):
		return "", n.errorf(`%s must be followed by a host alone, with no user or password, since a job's settings are stored and shown; set MRT_HTTP_TOKENS="HOST=TOKEN", or "HOST=Basic BASE64" for a password`, scheme.FindString(path))
	case isWeb(path) && secretParameter.MatchString(path):
		return "", n.errorf(`a URL has %s= in its query, which looks like a secret, and a job's settings are stored and shown; move that part of the query to the environment, as in MRT_HTTP_TOKENS="HOST=?%[1]s=…"`, secretParameter.FindStringSubmatch(path)[1])
	case !isURL(path) && scheme.MatchString(path):
		return "", n.errorf("mrt does not know the scheme %s; give an s3:// URL, an https:// URL, or a path on a file system that this machine has mounted", scheme.FindString(path))
	case n.bare == nil && strings.ContainsFunc(path, unicode.IsControl):
		mistake = "has a control character; " + backslashRemedy
	case strings.HasPrefix(path, "s3:/") && !isObject(path):
		mistake = "lacks a slash; write s3://bucket/prefix"
	case (strings.HasPrefix(path, "http:/") || strings.HasPrefix(path, "https:/")) && !isWeb(path) && !exists(n.layer.resolve(path)):
		return "", n.errorf("a URL lacks a slash; write https://host/file")
	case windowsDrive.MatchString(path):
		mistake = "is a Windows path; give the path that this machine uses, with forward slashes"
	case path == "~" || strings.HasPrefix(path, "~/"):
		mistake = "starts with ~, which only a shell expands; write the home directory out"
	}
	if mistake != "" && !exists(n.layer.resolve(path)) {
		return "", n.errorf("%s %s", quote(shorten(path)), mistake)
	}
	return path, nil
}

func (l *layer) resolve(path string) string {
	if isURL(path) {
		return path
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(l.dir, path)
}

// resolvePattern makes a pattern absolute without letting the directory's name become part of it.
func (l *layer) resolvePattern(text string) string {
	if literal := l.resolve(text); filepath.IsAbs(text) || isURL(text) || exists(literal) {
		return literal
	} else if text == StandardStream {
		return text
	}
	return filepath.Join(globSpecial.ReplaceAllString(l.dir, `\$0`), text)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
