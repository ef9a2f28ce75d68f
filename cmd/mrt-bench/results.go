package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"
)

// results is what the JSON file holds.
type results struct {
	Suites []suite `json:"suites"`
}

// A suite is the figures of one run of a suite. Its times can be compared only with each other.
type suite struct {
	Name         string            `json:"name"`
	Date         string            `json:"date"`
	CPU          string            `json:"cpu"`
	Cores        int               `json:"cores"`
	System       string            `json:"system"`
	Versions     map[string]string `json:"versions"`
	Megabytes    int               `json:"megabytes"`
	Memory       int64             `json:"memory,omitempty"`
	Seed         uint64            `json:"seed"`
	Measurements []measurement     `json:"measurements"`
	Ratios       []ratio           `json:"ratios"`
	Groups       []groupSummary    `json:"groups,omitempty"`
	Missing      []string          `json:"missing,omitempty"` // programs
	Failed       []string          `json:"failed,omitempty"`  // cases
}

// A measurement is all the runs of one trial. Sizes are in bytes.
type measurement struct {
	Case        string    `json:"case"`
	Label       string    `json:"label"`
	InputBytes  int64     `json:"input_bytes"`
	Memory      int64     `json:"memory"`
	Seconds     []float64 `json:"seconds"`
	Median      float64   `json:"median_seconds"`
	CPU         float64   `json:"cpu_seconds,omitempty"` // the mean, with that of child processes
	PeakMemory  int64     `json:"peak_memory,omitempty"` // absent if not measured
	PeakScratch int64     `json:"peak_scratch,omitempty"`
	Spills      int64     `json:"spills,omitempty"`
	StoreCPU    float64   `json:"store_cpu_seconds,omitempty"` // the mean, with the proxy's
	Start       float64   `json:"start_seconds,omitempty"`     // the mean time until a first attempt began on a cluster
	Serial      float64   `json:"serial_share,omitempty"`      // of the last run
}

func (m *measurement) add(run time.Duration) {
	m.Seconds = append(m.Seconds, float64(run.Microseconds())/1e6)
	sorted := slices.Sorted(slices.Values(m.Seconds))
	m.Median = (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// A ratio is a figure, with its target if it has one.
type ratio struct {
	Case    string  `json:"case"`
	Measure string  `json:"measure"`
	Value   float64 `json:"value"`
	Target  string  `json:"target,omitempty"`
	Verdict string  `json:"verdict,omitempty"` // met or missed
}

// A groupSummary sums up the time ratios of a group of cases.
type groupSummary struct {
	Name      string  `json:"name"`
	Cases     int     `json:"cases"`
	Measured  int     `json:"measured"` // fewer than Cases if some failed or were not asked for
	Mean      float64 `json:"geometric_mean"`
	Worst     float64 `json:"worst"`
	WorstCase string  `json:"worst_case"`
}

func timeRatio(of, to measurement) ratio {
	return ratio{Case: of.Case, Measure: fmt.Sprintf("time, %s / %s", of.Label, to.Label), Value: of.Median / to.Median}
}

// atMost sets the target, unless limit is 0.
func (r ratio) atMost(limit float64) ratio {
	if limit == 0 {
		return r
	}
	return r.judged(fmt.Sprint("at most ", limit), r.Value <= limit)
}

func (r ratio) atLeast(limit float64) ratio {
	return r.judged(fmt.Sprint("at least ", limit), r.Value >= limit)
}

func (r ratio) judged(target string, met bool) ratio {
	r.Target, r.Verdict = target, "missed"
	if met {
		r.Verdict = "met"
	}
	return r
}

// mergeResults reads the files in order. A suite replaces an earlier one of the same name, size and memory.
func mergeResults(paths []string) (merged results, err error) {
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return merged, err
		}
		var r results
		if err := json.Unmarshal(content, &r); err != nil || len(r.Suites) == 0 {
			return merged, fmt.Errorf("%s holds no results: name a file that mrt-bench --json wrote", path)
		}
		for _, s := range r.Suites {
			if i := slices.IndexFunc(merged.Suites, func(old suite) bool {
				return old.Name == s.Name && old.Megabytes == s.Megabytes && old.Memory == s.Memory
			}); i >= 0 {
				merged.Suites[i] = s
			} else {
				merged.Suites = append(merged.Suites, s)
			}
		}
	}
	return merged, nil
}

func (r results) save(path string) error {
	content, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(content, '\n'), 0o666)
}
