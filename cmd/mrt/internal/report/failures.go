package report

import (
	"slices"

	"github.com/mrt/mrt/runtime/job"
)

type failures struct {
	Shown   []failure // the fatal ones first
	Omitted int
}

// A failure stands for a task's consecutive attempts that failed in the same way, and is the last of them.
type failure struct {
	*job.Failure
	Task             string
	Times            int
	Fatal, Recovered bool
}

func failuresOf(m *job.Manifest) failures {
	const mostShown = 100
	var fatal, others []failure
	for _, t := range m.Tasks {
		own := failuresOfTask(t)
		if last := len(own) - 1; last >= 0 && t.State == job.Failed {
			own[last].Fatal = true
			fatal, own = append(fatal, own[last]), own[:last]
		}
		others = append(others, own...)
	}
	all := slices.Concat(fatal, others)
	shown := min(len(all), mostShown)
	return failures{all[:shown], len(all) - shown}
}

func failuresOfTask(t job.Task) (list []failure) {
	for _, a := range t.History {
		if a.Failure == nil {
			continue
		}
		if last := len(list) - 1; last >= 0 && alike(list[last].Failure, a.Failure) {
			list[last].Failure = a.Failure
			list[last].Times++
		} else {
			list = append(list, failure{Failure: a.Failure, Task: t.ID, Times: 1, Recovered: t.State == job.Succeeded})
		}
	}
	return list
}

func alike(a, b *job.Failure) bool {
	return a.Message == b.Message && a.Step == b.Step && a.File == b.File && a.Record == b.Record && a.Key == b.Key
}
