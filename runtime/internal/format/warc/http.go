package warc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// longestHTTPHeader is how much of a block is searched for the end of an HTTP message's headers.
const longestHTTPHeader = 256 << 10

const gzipMagic = "\x1f\x8b"

// A message is the HTTP request or response in a record's block.
type message struct {
	parsed  bool
	status  int // 0 unless it is a response
	headers headers
	sent    []byte // the body as it was sent, or the whole block if that is no message

	// These are reused from one message to the next.
	joined []byte
	gzip   gzip.Reader
	zstd   *zstd.Decoder
}

// message parses the block when a field first asks for a part of it.
func (r *record) message() *message {
	m := &r.http
	if m.parsed {
		return m
	}
	m.parsed, m.status, m.headers, m.sent = true, 0, m.headers[:0], r.block
	if !r.holdsHTTP() {
		return m
	}
	m.parseHead()
	for m.status/100 == 1 && bytes.HasPrefix(m.sent, []byte("HTTP/")) { // such as 100 Continue, which the real response follows
		m.parseHead()
	}
	return m
}

// parseHead takes the first line and the headers off what was sent, if that starts as a message does.
func (m *message) parseHead() {
	start := m.sent[:min(len(m.sent), longestHTTPHeader)]
	first, _, _ := bytes.Cut(start, []byte("\n"))
	isResponse := bytes.HasPrefix(first, []byte("HTTP/"))
	if !isResponse && !bytes.Contains(first, []byte(" HTTP/")) {
		return
	}
	size := headerSize(start)
	if size < 0 {
		size = len(start)
	}
	m.headers.parse(start[len(first):size]) // a malformed line from a server does not make the record bad
	m.sent, m.status = m.sent[size:], 0
	if words := bytes.Fields(first); isResponse && len(words) > 1 {
		m.status, _ = strconv.Atoi(string(words[1])) // 0 stands for none
	}
}

func (r *record) holdsHTTP() bool {
	kind, _ := r.headers.get("WARC-Type")
	return slices.ContainsFunc([]string{"response", "request", "revisit"}, func(name string) bool { return strings.EqualFold(string(kind), name) })
}

// body returns the message's body with its chunking and compression undone. Some crawlers undo those but keep the headers that
// announce them, so a body that does not even start as its headers say is taken as it is.
func (r *record) body() (body []byte, err error) {
	m := r.message()
	_, isTruncated := r.headers.get("WARC-Truncated")
	transfer, _ := m.headers.get("Transfer-Encoding")
	content, _ := m.headers.get("Content-Encoding")
	body = m.sent
	for _, coding := range slices.Backward(strings.Split(strings.ToLower(string(content)+","+string(transfer)), ",")) {
		if coding = strings.TrimSpace(coding); coding == "chunked" {
			body, err = m.joinChunks(body)
		} else if len(body) > 0 {
			body, err = m.decompress(coding, body, r.maxBody)
		}
		switch {
		case len(body) > r.maxBody:
			return nil, fmt.Errorf("has an HTTP body that unpacks to more than runtime.max_record (%d bytes); raise that", r.maxBody)
		case err != nil && !isTruncated:
			return nil, fmt.Errorf("has an HTTP body whose %s data is damaged (%w); the field Payload takes it as it was sent", coding, err)
		}
	}
	return body, nil
}

// joinChunks returns the chunks before any error. It leaves alone a body that does not start with a chunk's size.
func (m *message) joinChunks(body []byte) ([]byte, error) {
	m.joined = m.joined[:0]
	// A text may start with a line such as "2024". Unlike a chunk's size, that seldom ends in CRLF.
	first, _, _ := bytes.Cut(body, []byte("\n"))
	mayBeText := !bytes.HasSuffix(first, []byte("\r"))
	for rest := body; len(rest) > 0; {
		line, after, isLine := bytes.Cut(rest, []byte("\n"))
		digits, _, _ := bytes.Cut(line, []byte(";"))
		size, err := strconv.ParseUint(string(trim(digits)), 16, 31)
		switch isSize := err == nil; {
		case len(rest) == len(body) && (!isSize || !isLine):
			return body, nil
		case mayBeText && (!isSize || int(size) > len(after) || size == 0 && len(rest) == len(body) && len(trim(after)) > 0):
			return body, nil
		case !isSize:
			return m.joined, errors.New("a chunk does not start with its size")
		case size == 0:
			return m.joined, nil
		}
		m.joined = append(m.joined, after[:min(int(size), len(after))]...)
		if int(size) > len(after) {
			return m.joined, io.ErrUnexpectedEOF
		}
		rest = bytes.TrimPrefix(bytes.TrimPrefix(after[size:], []byte("\r")), []byte("\n"))
	}
	return m.joined, nil
}

// decompress returns what it could decode before any error, and stops one byte past the limit.
func (m *message) decompress(coding string, packed []byte, limit int) (_ []byte, err error) {
	var decoder io.Reader
	source, hasMagic := bytes.NewReader(packed), true
	switch {
	case (coding == "gzip" || coding == "x-gzip") && bytes.HasPrefix(packed, []byte(gzipMagic)):
		decoder, err = &gzipMembers{&m.gzip, source}, m.gzip.Reset(source)
		m.gzip.Multistream(false)
	case coding == "zstd" && bytes.HasPrefix(packed, []byte("\x28\xb5\x2f\xfd")):
		decoder, err = m.openZstd(source)
	case coding == "deflate" && len(packed) > 1 && packed[0]&0x8f == 8 && (int(packed[0])<<8|int(packed[1]))%31 == 0:
		decoder, err = zlib.NewReader(source)
	case coding == "deflate": // some servers leave out zlib's wrapping
		decoder, hasMagic = flate.NewReader(source), false
	case coding == "br":
		decoder, hasMagic = brotli.NewReader(source), false
	default:
		return packed, nil
	}
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(decoder, int64(limit)+1))
	// Plain text often decodes to a few bytes in such a coding before it fails, and compressed bytes are almost never valid UTF-8.
	if err != nil && !hasMagic && (len(body) == 0 || utf8.Valid(packed)) {
		return packed, nil
	}
	return body, err
}

// gzipMembers reads the members of a body and, as browsers do, ignores whatever follows the last.
type gzipMembers struct {
	member *gzip.Reader
	source *bytes.Reader
}

func (g *gzipMembers) Read(into []byte) (int, error) {
	n, err := g.member.Read(into)
	var next [len(gzipMagic)]byte
	_, _ = g.source.ReadAt(next[:], g.source.Size()-int64(g.source.Len())) // a short read simply fails to match the magic number
	if errors.Is(err, io.EOF) && string(next[:]) == gzipMagic {
		err = g.member.Reset(g.source)
		g.member.Multistream(false)
	}
	return n, err
}

func (m *message) openZstd(source io.Reader) (_ io.Reader, err error) {
	const longestWindow = 8 << 20 // the most that HTTP allows
	if m.zstd == nil {
		// With a concurrency of 1 it starts no goroutine, so it needs no closing.
		m.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(longestWindow))
		if err != nil {
			return nil, err
		}
	}
	return m.zstd, m.zstd.Reset(source)
}
