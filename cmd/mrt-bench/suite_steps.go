package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"time"
)

//go:embed peers/steps_peer.py
var stepsSource string

// callsInFlight is the limit in conf/enrich.toml, and callTime is the delay of the service that it calls here.
const (
	callsInFlight = 32
	callTime      = 50 * time.Millisecond
)

// stepsSuite measures the steps that call a service or a command, beside plain Python.
func (b *bench) stepsSuite() (err error) {
	if b.suite.Versions["python"], err = firstLine("python3", "--version"); err != nil {
		return fmt.Errorf("the steps suite needs python3 on PATH: %w", err)
	}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(callTime)
		fmt.Fprint(w, len(r.URL.Path))
	}))
	defer service.Close()
	b.measureCalls("calls, one gzip file", service.URL, func(d *dataset) { d.suffixes = []string{".gz"} })
	b.measureCalls("calls, 32 files", service.URL, func(d *dataset) { d.seeds, d.lines = 32, d.lines/32 })

	score := workload{name: "score", spec: "conf/score.toml", unsorted: weighScored, inputs: []input{{documentsKind, "input.paths", func(d *dataset) { d.size /= 4 }}}}
	mrt := b.mrt("mrt", score, fmt.Sprint("commands.score.processes=", b.suite.Cores))
	if m := b.measure("python", mrt, b.python("multiprocessing", mrt, "score", filepath.Join(b.repository, "jobs", "score"))); m != nil {
		b.record(timeRatio(m[0], m[1]).atMost(1.2))
	}
	return nil
}

func (b *bench) measureCalls(name, url string, shape func(*dataset)) {
	calls := max(b.megabytes/5, 1) * callsInFlight
	enrich := workload{name: "enrich", spec: "conf/enrich.toml", unsorted: hash, inputs: []input{{textKind, "input.paths", func(d *dataset) {
		d.size, d.lines = 1e9, calls
		shape(d)
	}}}}
	mrt := b.mrt("mrt", enrich, "params.url="+url+"/", "input.pack=false")
	if m := b.measure(name, mrt, b.python("threads", mrt, "calls", url)); m != nil {
		allowed := callsInFlight / callTime.Seconds()
		b.record(ratio{Case: name, Measure: "% of the calls a second that 32 in flight allow", Value: 100 * float64(calls) / m[0].Median / allowed}.atLeast(90))
		b.record(timeRatio(m[0], m[1]))
	}
}

func (b *bench) python(label string, mrt trial, job, argument string) trial {
	return b.against(mrt, installedPeer{peer{name: "Python's " + label}, func(e trial) []string {
		return []string{"python3", "-c", stepsSource, job, e.inputs[0].dir(), outputDir, argument}
	}})
}

// weighScored weighs a document's decoded values, since the engines format their JSON differently.
func weighScored(line []byte) uint64 {
	var document map[string]any
	if json.Unmarshal(line, &document) != nil {
		return hash(line)
	}
	return hash(fmt.Append(nil, document))
}
