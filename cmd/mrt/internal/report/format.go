package report

import (
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/mrt/mrt/runtime/job"
)

var formats = template.FuncMap{
	"text": job.Printable, "firstLine": firstLine, "size": size, "duration": duration,
	"memory": func(n int64) string { return humanize.IBytes(uint64(n)) },
	"number": humanize.Comma, "count": count[int], "share": share[int64],
	"pixels":  func(length float64) string { return fmt.Sprintf("%.1f", length) },
	"records": func(n int64) string { return count(n, "record") },
}

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

func count[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), noun, "")
}

func duration(seconds float64) string {
	switch {
	case seconds < 1:
		return fmt.Sprintf("%.0f ms", 1000*seconds)
	case seconds < 60:
		return fmt.Sprintf("%.1f s", seconds)
	}
	return time.Duration(seconds * float64(time.Second)).Round(time.Second).String()
}

// share returns a percentage, which is 0 if the whole is 0.
func share[N int64 | float64](part, whole N) float64 {
	if whole <= 0 {
		return 0
	}
	return 100 * float64(part) / float64(whole)
}

func firstLine(text string) string {
	const longest = 300
	line, _, _ := strings.Cut(text, "\n")
	if runes := []rune(line); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return line
}
