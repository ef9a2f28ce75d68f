package input

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

func warcRecord(block string, headers ...string) string {
	return fmt.Sprintf("WARC/1.1\r\n%s\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", strings.Join(headers, "\r\n"), len(block), block)
}

func warcFields(fields ...string) desc.ReadOptions {
	o := desc.ReadOptions{Format: spec.WARC}
	for _, name := range fields {
		o.Fields = append(o.Fields, names.Name{Path: strings.Split(name, ".")})
	}
	return o
}

func packedBy[W io.WriteCloser](t *testing.T, open func(io.Writer) W, text string) string {
	var packed bytes.Buffer
	w := open(&packed)
	_, err := io.WriteString(w, text)
	must(t, err)
	must(t, w.Close())
	return packed.String()
}

func TestWARCRecordsAreFoundByTheirLengths(t *testing.T) {
	records := []string{
		warcRecord("software: x\r\n", "WARC-Type: warcinfo"),
		warcRecord("\r\n\r\n"+warcRecord("inner", "WARC-Type: inner")+"\xff\x00", "warc-type:resource", "WARC-TARGET-URI: <http://a/>"),
		warcRecord("", "WARC-Type: revisit", "WARC-Target-URI:", "  http://b/"),
		"WARC/1.0\nContent-Length: 2\nWARC-Type: conversion\n\nhi\n\n\n",
	}
	second, third := len(records[0]), len(records[0])+len(records[1])
	want := []string{
		`f@0 {"type":"warcinfo","target_uri":null,"payload":"software: x...`,
		fmt.Sprintf(`f@%d {"type":"resource","target_uri":"http://a/","payload":"\\x0D\\x0A\\x0D\\x0AWARC/1.1...inner\\x0D\\x0A\\x0D\\x0A\\xFF\\x00"}`, second),
		fmt.Sprintf(`f@%d {"type":"revisit","target_uri":"http://b/","payload":""}`, third),
		fmt.Sprintf(`f@%d {"type":"conversion","target_uri":null,"payload":"hi"}`, third+len(records[2])),
	}
	o := warcFields("type", "target_uri", "payload")
	wantEvents(t, listed(t, "f", strings.Join(records, "")), o, want...)
	var members string
	for _, record := range records {
		members += packedBy(t, gzip.NewWriter, record)
	}
	wantEvents(t, listed(t, "f", members), o, want...)
}

func TestWARCHeaders(t *testing.T) {
	files := listed(t, "f", warcRecord("x", "WARC-Concurrent-To: <urn:a>", "X-Note: one", "\ttwo", "warc-concurrent-to: <urn:b>", "Content-Length: 1"))
	wantEvents(t, files, warcFields("concurrent_to", "X-Note", "headers.x-note", "content_length"),
		`f@0 {"concurrent_to":"<urn:a>, <urn:b>","X-Note":"one two","headers.x-note":"one two","content_length":1}`)
	wantEvents(t, files, warcFields(),
		`f@0 {"type":null,"record_id":null,"date":null,"target_uri":null,"content_type":null,"content_length":1,`+
			`"headers":{"warc-concurrent-to":"<urn:a>, <urn:b>","x-note":"one two","content-length":"1"},"payload":"x"}`)
}

func TestWARCFaults(t *testing.T) {
	good := warcRecord("twelve bytes", "WARC-Type: resource")
	withLength := func(length string) string { return strings.Replace(good, ": 12", length, 1) + good }
	for content, want := range map[string]string{
		"<html>\n":                         "f damaged: it does not start with a line such as...",
		withLength(": 11"):                 "f damaged: the WARC record does not end after the 11 bytes...",
		withLength(": 14"):                 "f damaged: the WARC record does not end after the 14 bytes...",
		withLength(": 99999999999"):        "f damaged: the file ends inside this WARC record...",
		withLength(": -1"):                 `f damaged: the WARC record's Content-Length is "-1"...`,
		withLength("-Not: 12"):             "f damaged: the WARC record has no Content-Length",
		withLength(": 0"):                  "f damaged: the WARC record is followed by no other at offset 52...",
		warcRecord("", "no header") + good: `f@0 bad: has a header with no colon: "no header"|f@46 {"payload":"twelve bytes"}`,
	} {
		wantEvents(t, listed(t, "f", content), warcFields("payload"), want)
	}
	wantEvents(t, listed(t, "f", "WARC/1.0\r\n"+strings.Repeat("a: b\r\n", 20_000)), warcFields("type"), "f damaged: the WARC record's headers do not end...")
	for length := 1; length < len(good); length++ {
		wantEvents(t, listed(t, "f", good+good[:length]), warcFields("payload"), "f damaged: the file ends inside this WARC record...")
	}
}

func TestWARCRecordBeyondMaxRecord(t *testing.T) {
	files := listed(t, "f", warcRecord("HTTP/1.1 200 OK\n\n"+strings.Repeat("x", 300_000-17), "WARC-Type: response")+warcRecord("next", "WARC-Type: resource"))
	o := warcFields("content_length")
	o.MaxRecord = 1000
	wantEvents(t, files, o, `f@0 {"content_length":300000}`, `f@... {"content_length":4}`)
	o.Fields = warcFields("status").Fields
	wantEvents(t, files, o, `f@0 {"status":200}`, `f@... {"status":null}`)
	o.Fields = warcFields("payload").Fields
	wantEvents(t, files, o, "f@0 bad: has a payload of 300000 bytes, which is longer than runtime.max_record...", `f@... {"payload":"next"}`)
}

func TestWARCBodyOfHTTP(t *testing.T) {
	const page, ok = "<p>a page</p>", `f@0 {"status":200,"http.content_type":"text/html","body":"<p>a page</p>"}`
	zipped := packedBy(t, gzip.NewWriter, page)
	chunks := func(body string) string {
		return fmt.Sprintf("4;x=y\r\n%s\r\n%X\r\n%s\r\n0\r\nTrailer: z\r\n\r\n", body[:4], len(body)-4, body[4:])
	}
	bare := func(w io.Writer) *flate.Writer { packer, _ := flate.NewWriter(w, 6); return packer }
	zstandard := func(w io.Writer) *zstd.Encoder { packer, _ := zstd.NewWriter(w); return packer }
	for _, c := range []struct{ header, body, want string }{
		{"Server: x", page, ok},
		{"transfer-encoding: Chunked", chunks(page), ok},
		{"Transfer-Encoding: chunked\r\nContent-Encoding: gzip", chunks(zipped), ok},
		{"Transfer-Encoding: chunked\r\nContent-Encoding: gzip", page, ok},
		{"Content-Encoding: deflate", packedBy(t, zlib.NewWriter, page), ok},
		{"Content-Encoding: deflate", packedBy(t, bare, page), ok},
		{"Content-Encoding: br", packedBy(t, brotli.NewWriter, page), ok},
		{"Content-Encoding: br", page, ok},
		{"Content-Encoding: gzip", zipped + "\r\n", ok},
		{"Content-Encoding: gzip", packedBy(t, gzip.NewWriter, page[:3]) + packedBy(t, gzip.NewWriter, page[3:]) + "\n", ok},
		{"Content-Encoding: deflate", "\n<!DOCTYPE html>", strings.Replace(ok, page, `\n<!DOCTYPE html>`, 1)},
		{"Content-Encoding: deflate", `{"a":"hello world","b":1}`, strings.Replace(ok, page, `{\"a\":\"hello world\",\"b\":1}`, 1)},
		{"Transfer-Encoding: chunked", "0\nmore", strings.Replace(ok, page, `0\nmore`, 1)},
		{"Transfer-Encoding: chunked", "2024\nmore", strings.Replace(ok, page, `2024\nmore`, 1)},
		{"Transfer-Encoding: chunked", "d\n" + page + "\n0\n\n", ok},
		{"Content-Encoding: zstd", packedBy(t, zstandard, page), ok},
		{"Content-Encoding: gzip", zipped[:len(zipped)-4], "f@0 bad: has an HTTP body whose gzip data is damaged..."},
		{"Transfer-Encoding: chunked", "20\r\n" + page, "f@0 bad: has an HTTP body whose chunked data is damaged..."},
		{"Content-Encoding: gzip", packedBy(t, gzip.NewWriter, strings.Repeat("x", 5000)), "f@0 bad: has an HTTP body that unpacks to more than..."},
	} {
		o := warcFields("status", "http.content_type", "body")
		o.MaxRecord = 1000
		block := "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n" + c.header + "\r\n\r\n" + c.body
		wantEvents(t, listed(t, "f", warcRecord(block, "WARC-Type: response")), o, c.want)
		if strings.Contains(c.want, "damaged") {
			wantEvents(t, listed(t, "f", warcRecord(block, "WARC-Type: response", "WARC-Truncated: length")), o, ok)
		}
	}
	continued := "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n" + page
	wantEvents(t, listed(t, "f", warcRecord(continued, "WARC-Type: response")), warcFields("status", "http.content_type", "body"), ok)
	wantEvents(t, listed(t, "f", warcRecord("HTTP/1.1 200 is what it said\n\nso", "WARC-Type: conversion")), warcFields("status", "body"),
		`f@0 {"status":null,"body":"HTTP/1.1 200 is what it said\n\nso"}`)
}

func FuzzWARC(f *testing.F) {
	f.Add(warcRecord("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n", "WARC-Type: response")+warcRecord("WARC/1.0\r\n", "A: b", " c"), uint8(7))
	f.Fuzz(func(t *testing.T, content string, size uint8) {
		wantSameAtAnySize(t, content, warcFields("type", "body", "http_headers"), size)
	})
}
