package report

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/job"
)

// without returns a copy of a manifest whose failures do not quote some values, as a program's last words may.
func without(secrets []string, m *job.Manifest) (*job.Manifest, error) {
	const shortest = 4 // a value such as "1" would be found everywhere, and is no secret
	var pairs []string
	for _, value := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) }) {
		if len(value) >= shortest {
			pairs = append(pairs, value, "(hidden)")
		}
	}
	if len(pairs) == 0 {
		return m, nil
	}
	own, hide := new(job.Manifest), strings.NewReplacer(pairs...).Replace
	if err := json.Unmarshal(m.JSON(), own); err != nil {
		return nil, err
	}
	own.Error = hide(own.Error)
	for i := range own.Warnings {
		own.Warnings[i] = hide(own.Warnings[i])
	}
	for _, t := range own.Tasks {
		for _, a := range t.History {
			if f := a.Failure; f != nil {
				f.Message, f.Stack = hide(f.Message), hide(f.Stack)
			}
		}
	}
	return own, nil
}
