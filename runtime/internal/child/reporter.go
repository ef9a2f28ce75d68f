package child

import (
	"bufio"
	"bytes"
	"strconv"
	"strings"

	"github.com/mrt/mrt/internal/wire"
)

const longestReport = 16 << 10

// reportPieces splits after each LF or CR, and within a line that is too long to be a report.
func reportPieces(data []byte, atEOF bool) (int, []byte, error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
		return end + 1, data[:end+1], nil
	}
	if len(data) >= longestReport || atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// readReports reads stderr, and takes counters from its reporter: lines. As in Hadoop, a line ends at LF, CRLF or CR.
func (r *commandProcess) readReports(e *execution) (failed error) {
	pieces := bufio.NewScanner(countingReader{e.stderr, &e.reported})
	pieces.Buffer(make([]byte, longestReport), longestReport)
	pieces.Split(reportPieces)
	midLine, counterEndedInCR := false, false
	for pieces.Scan() {
		line := pieces.Bytes()
		last := line[len(line)-1]
		report, isReport := bytes.CutPrefix(line, []byte("reporter:"))
		name, amount, isCounter := parseCounter(report)
		isReport = isReport && !midLine
		switch {
		case counterEndedInCR && line[0] == '\n':
		case isReport && isCounter:
			if _, known := r.counters[name]; !known && failed == nil {
				failed = wire.CheckCounter(name, len(r.counters))
			}
			if failed == nil {
				r.counters[name] += amount
			}
		case isReport && !bytes.HasPrefix(report, []byte("status:")):
			_, _ = e.tail.Write(append([]byte("mrt: not reporter:counter:GROUP,NAME,AMOUNT, so ignored: "), line...))
		default:
			_, _ = e.tail.Write(line)
		}
		midLine, counterEndedInCR = last != '\n' && last != '\r', isReport && isCounter && last == '\r'
	}
	return failed
}

// parseCounter reads "counter:GROUP,NAME,AMOUNT" as the counter GROUP.NAME.
func parseCounter(report []byte) (name string, amount int64, ok bool) {
	report, ok = bytes.CutPrefix(report, []byte("counter:"))
	if !ok {
		return "", 0, false
	}
	parts := strings.Split(strings.TrimSpace(string(report)), ",")
	if len(parts) != 3 {
		return "", 0, false
	}
	amount, err := strconv.ParseInt(parts[2], 10, 64)
	return parts[0] + "." + parts[1], amount, err == nil
}
