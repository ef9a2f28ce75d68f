package report

import "github.com/mrt/mrt/runtime/job"

// A timeline is the data that timeline.js draws.
type timeline struct {
	Seconds float64      `json:"seconds"`
	Marks   []attemptBar `json:"marks"`
	Swaps   []swap       `json:"swaps"`
}

type attemptBar struct {
	job.Attempt
	Task   string `json:"task"`
	Kind   string `json:"kind"`
	Size   string `json:"size,omitempty"`
	Retry  bool   `json:"retry,omitempty"`
	Number int    `json:"number"`
	Error  string `json:"error,omitempty"`
}

type swap struct {
	Seconds float64 `json:"seconds"`
	Effect  string  `json:"effect"`
}

func timelineOf(m *job.Manifest) timeline {
	line := timeline{Seconds: m.Seconds, Swaps: []swap{}}
	for _, t := range m.Tasks {
		for i, a := range t.History {
			k := attemptBar{Attempt: a, Task: job.Printable(t.ID), Kind: t.Kind, Number: i + 1, Retry: i > 0 && t.History[i-1].Failure != nil}
			if t.Bytes > 0 {
				k.Size = size(t.Bytes)
			}
			if a.Failure != nil {
				k.Error, k.Failure = job.Printable(firstLine(a.Failure.Message)), nil
			}
			if a.Outcome == "running" && t.State == job.Killed { // its driver died
				k.Outcome = "cancelled"
			}
			line.Marks, line.Seconds = append(line.Marks, k), max(line.Seconds, a.End)
		}
	}
	for _, s := range m.Swaps {
		line.Swaps = append(line.Swaps, swap{s.Seconds, job.Printable(s.Effect)})
	}
	return line
}
