package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/internal/s3test"
)

// latency is added to each request, to imitate a store in the same region.
const latency = 30 * time.Millisecond

// A bucket is the store of .ci/with-s3, as the benchmark uses it.
type bucket struct {
	*s3test.Store
	endpoint string // the store's own, or a proxy's
	uploaded map[string]bool
}

const bucketURL = "s3://" + s3test.Bucket + "/"

func openBucket() (*bucket, error) {
	store, err := s3test.Connect(context.Background())
	if err != nil {
		return nil, err
	}
	return &bucket{store, store.URL.String(), map[string]bool{}}, nil
}

func (b *bench) s3Suite() error {
	store, err := openBucket()
	if err != nil {
		return err
	}
	proxy, err := store.NewProxy(latency)
	if err != nil {
		return err
	}
	defer proxy.Close()
	store.endpoint = proxy.URL
	installed := b.findPeers(duckDB)
	for _, w := range []workload{wordcount, routes} {
		if !b.wants(w) {
			continue
		}
		trials := []trial{b.mrt("S3", w).in(store), b.mrt("local", w)}
		for _, r := range installed {
			trials = append(trials, b.against(b.mrt("", w), r).in(store))
		}
		m := b.measure(w.name, trials...)
		for i := 1; i < len(m); i++ {
			b.recordNet(m[0], m[i], map[bool]float64{true: 1.3, false: 1}[i == 1])
		}
	}
	if b.wants(wordcount) {
		many := b.mrt("20,000 objects", wordcount).withInputs(func(d *dataset) { d.files = 20_000 })
		if m := b.measure("wordcount, many objects", many.in(store), b.mrt("one object", wordcount).in(store)); m != nil {
			b.recordNet(m[0], m[1], 2)
		}
	}
	return nil
}

// recordNet records a ratio of times, and then the same ratio without the store's CPU time, which is divided among the
// cores. The limit applies to the second.
func (b *bench) recordNet(of, to measurement, limit float64) {
	b.record(timeRatio(of, to))
	of.Median, to.Median = of.Median-of.StoreCPU/float64(b.suite.Cores), to.Median-to.StoreCPU/float64(b.suite.Cores)
	net := timeRatio(of, to)
	net.Measure += ", less the store's CPU"
	b.record(net.atMost(limit))
}

// in returns e with its inputs and its output in a bucket.
func (e trial) in(store *bucket) trial {
	e.bucket = store
	return e.under(append([]string{"env"}, s3test.Variables(store.endpoint)...)...)
}

// locate returns the path or the URL at which the trial's engine finds a path of the data directory.
func (e trial) locate(path string) string {
	if e.bucket != nil {
		return bucketURL + path
	}
	return path
}

// prepare uploads the inputs that the bucket lacks, and deletes the last output.
func (s *bucket) prepare(data string, inputs []dataset) error {
	ctx := context.Background()
	var group errgroup.Group
	group.SetLimit(8)
	for _, d := range inputs {
		if s.uploaded[d.dir()] {
			continue
		}
		s.uploaded[d.dir()] = true
		entries, err := os.ReadDir(filepath.Join(data, d.dir()))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			group.Go(func() error {
				file, err := os.Open(filepath.Join(data, d.dir(), entry.Name()))
				if err != nil {
					return err
				}
				return errors.Join(s.Put(ctx, s3test.Bucket, d.dir()+"/"+entry.Name(), file), file.Close())
			})
		}
	}
	old, err := s.Keys(ctx, outputDir)
	for _, key := range old {
		group.Go(func() error { return s.Delete(ctx, outputDir+key) })
	}
	return errors.Join(group.Wait(), err)
}

// download puts the output where a local run's would be.
func (s *bucket) download(data string) error {
	names, err := s.Keys(context.Background(), outputDir+"/")
	if err := errors.Join(err, os.MkdirAll(filepath.Join(data, outputDir), 0o777)); err != nil {
		return err
	}
	for _, name := range names {
		file, err := os.Create(filepath.Join(data, outputDir, name))
		if err != nil {
			return err
		}
		if err := errors.Join(s.Get(context.Background(), outputDir+"/"+name, file), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// cpu returns the seconds that the store and the proxy, which is in this process, have used. A nil bucket has used none.
func (s *bucket) cpu() (seconds float64) {
	if s == nil {
		return 0
	}
	const userTicks, systemTicks, ticksPerSecond = 11, 12, 100 // counted from the field after the name: see proc_pid_stat(5)
	for _, pid := range []string{os.Getenv("MRT_TEST_S3_PID"), "self"} {
		stat, _ := os.ReadFile("/proc/" + pid + "/stat") // without /proc, nothing is taken off
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > systemTicks {
			user, _ := strconv.Atoi(fields[userTicks])
			system, _ := strconv.Atoi(fields[systemTicks])
			seconds += float64(user+system) / ticksPerSecond
		}
	}
	return seconds
}

// duckDBSettings make DuckDB use the bucket. Conda-forge's build of httpfs is not signed, so it takes the flag -unsigned too.
func (s *bucket) duckDBSettings() string {
	return fmt.Sprintf("load httpfs; create secret (type s3, key_id '%s', secret '%s', endpoint '%s', url_style 'path', use_ssl false);",
		s3test.Key, s3test.Secret, strings.TrimPrefix(s.endpoint, "http://"))
}
