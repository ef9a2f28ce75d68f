package main

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"os"
	"slices"
)

// The chart has its own background, so that it is legible on a page whose theme is not the system's.
const chartStyle = `text{font:13px system-ui,sans-serif;fill:#1f2328}.head{font-weight:600}.page{fill:#fff}.peer{fill:#9aa4af}.mrt{fill:#0969da}
@media (prefers-color-scheme:dark){text{fill:#e6edf3}.page{fill:#0d1117}.peer{fill:#656f7a}.mrt{fill:#4493f8}}`

// saveChart draws the times of the first peers suite as bars, all on one scale.
func (r results) saveChart(path string) error {
	i := slices.IndexFunc(r.Suites, func(s suite) bool { return s.Name == "peers" && len(s.Measurements) > 0 })
	if i < 0 {
		return errors.New("the chart shows the peers suite, and these results have none: add its JSON file")
	}
	const width, left, longestBar, row = 720, 100, 460, 20
	s, slowest := r.Suites[i], 0.0
	for _, m := range s.Measurements {
		slowest = max(slowest, m.Median)
	}
	var body bytes.Buffer
	y, lastCase := 26, ""
	for _, m := range s.Measurements {
		if m.Case != lastCase {
			y, lastCase = y+row+10, m.Case
			fmt.Fprintf(&body, "<text class='head' x='16' y='%d'>%s</text>\n", y, html.EscapeString(m.Case))
		}
		y += row
		class, note, bar := "peer", m.timeText(), max(1, longestBar*m.Median/slowest)
		if m.Label == "mrt" {
			class = "mrt"
		}
		if m.PeakMemory > 0 {
			note += ", " + m.peakText()
		}
		fmt.Fprintf(&body, "<text x='%d' y='%d' text-anchor='end'>%s</text><rect class='%s' x='%d' y='%d' width='%.1f' height='14'/><text x='%.1f' y='%d'>%s</text>\n",
			left-8, y, html.EscapeString(m.Label), class, left, y-12, bar, left+bar+6, y, note)
	}
	title := fmt.Sprintf("Time and peak memory on %s, with %d cores and a memory setting of %d MiB. Shorter is faster.",
		decimalSize(s.Megabytes), s.Cores, s.Measurements[0].Memory/mib)
	return os.WriteFile(path, fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>%[3]s</title>
<style>%[4]s</style>
<rect class="page" width="%[1]d" height="%[2]d" rx="6"/>
<text x="16" y="26">%[3]s</text>
%[5]s</svg>
`, width, y+row, title, chartStyle, &body), 0o666)
}
