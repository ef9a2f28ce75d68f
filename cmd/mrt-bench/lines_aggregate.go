package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
)

var (
	weatherKind       = inputKind{"weather", weather}
	crlfWeatherKind   = inputKind{"weather-crlf", respelt(weather, func(b, line []byte) []byte { return append(append(b, line...), '\r') })}
	quotedWeatherKind = inputKind{"weather-quoted", respelt(weather, func(b, line []byte) []byte {
		name, degrees, _ := bytes.Cut(line, []byte(";"))
		return append(append(append(append(b, '"'), name...), `";`...), degrees...)
	})}
	accessKind = inputKind{"access", access}
	raggedKind = inputKind{"ragged", ragged}
)

// weather makes station;temperature lines, in the shape of the One Billion Row Challenge.
func weather(r *rand.Rand, _ datasetStream) lineMaker {
	stations := make([][]byte, 413)
	for i := range stations {
		stations[i] = fmt.Appendf(appendRandom(nil, r, lower, 1+r.IntN(5)+r.IntN(3)*r.IntN(6)), "%d", i)
	}
	return func(b []byte) []byte {
		i := r.IntN(len(stations))
		degrees := max(-99.9, min(99.9, float64(i%40-5)+10*r.NormFloat64()))
		return strconv.AppendFloat(append(append(b, stations[i]...), ';'), degrees, 'f', 1, 64)
	}
}

// access makes a web server's JSON lines of about 370 bytes, with nested objects and some escapes.
func access(r *rand.Rand, s datasetStream) lineMaker {
	routes := make([][]byte, 300)
	for i := range routes {
		routes[i] = fmt.Appendf(appendRandom([]byte("/api/"), r, lower, 4+r.IntN(8)), "/%d", i)
	}
	agents := []string{
		"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Safari/537.36",
		"Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148",
		`probe/2.1 (\"health\"; caf\u00e9)`,
	}
	popular, users := rand.NewZipf(r, 1.1, 3, uint64(len(routes)-1)), rand.NewZipf(r, 1.05, 20, uint64(s.size/2000+1))
	return func(b []byte) []byte {
		status := 200
		if r.IntN(20) == 0 {
			status = 404 + 99*r.IntN(2)
		}
		b = fmt.Appendf(b, `{"time":"2026-03-%02dT%02d:%02d:%02dZ","trace":"%016x","level":"info",`, 1+r.IntN(7), r.IntN(24), r.IntN(60), r.IntN(60), r.Uint64())
		b = fmt.Appendf(b, `"request":{"method":"GET","route":"%s","query":"page=%d","agent":"%s"},`, routes[popular.Uint64()], r.IntN(100), agents[r.IntN(len(agents))])
		b = fmt.Appendf(b, `"user":{"id":"user-%09d","roles":["reader","beta"]},"host":"web-%02d",`, users.Uint64(), r.IntN(40))
		return fmt.Appendf(b, `"response":{"status":%d,"bytes":%d,"ms":%d}}`, status, r.IntN(100000), 1+int(40*r.ExpFloat64()))
	}
}

// ragged makes the lines of access with their members in a random order, and leaves out some members that no workload
// reads.
func ragged(r *rand.Rand, s datasetStream) lineMaker {
	next := access(r, s)
	var line []byte
	return func(b []byte) []byte {
		line = next(line[:0])
		var members [][]byte
		rest := line[1 : len(line)-1]
		for _, name := range []string{"trace", "level", "request", "user", "host", "response"} {
			end := bytes.Index(rest, []byte(`,"`+name+`":`))
			members, rest = append(members, rest[:end]), rest[end+1:]
		}
		members = append(members, rest)
		b = append(b, '{')
		for _, i := range r.Perm(len(members)) {
			needed := i%3 == 0 // time, request and response
			if needed || r.IntN(4) > 0 {
				b = append(append(b, members[i]...), ',')
			}
		}
		return append(b[:len(b)-1], '}')
	}
}

// respelt makes the same lines as another kind, written in another way.
func respelt(lines func(*rand.Rand, datasetStream) lineMaker, respell func(b, line []byte) []byte) func(*rand.Rand, datasetStream) lineMaker {
	return func(r *rand.Rand, s datasetStream) lineMaker {
		next := lines(r, s)
		var line []byte
		return func(b []byte) []byte {
			line = next(line[:0])
			return respell(b, line)
		}
	}
}
