package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

//go:embed peers/minhash_peer.py
var minHashSource string

var nearDuplicates = workload{name: "neardup", spec: "conf/neardup.toml", settings: []string{"params.threshold=0.8"}, inputs: only(plantedKind)}

// The job's threshold is 0.8. A planted pair counts as well above or well below that from these similarities on.
const wellAbove, wellBelow = 0.89, 0.71

func (b *bench) dedupSuite() error {
	python, err := findProgram(cmp.Or(os.Getenv("NUMPY_PYTHON"), "python3"))
	if err == nil {
		b.suite.Versions["numpy"], err = firstLine(python, "-c", "import numpy; print(numpy.__version__)")
	}
	if err != nil {
		return fmt.Errorf(`the dedup suite needs numpy 2 (%w): run "micromamba create -y -p $PWD/numpy -c conda-forge numpy" and set NUMPY_PYTHON=$PWD/numpy/bin/python`, err)
	}
	mrt := b.mrt("mrt", nearDuplicates)
	numpy := func(name, way string) trial {
		return b.against(mrt, installedPeer{peer{name: name}, func(e trial) []string {
			// The threads of OpenBLAS would only spin, and count against numpy.
			return []string{"env", "OPENBLAS_NUM_THREADS=1", "PYTHONHASHSEED=1", python, "-c", minHashSource, way, e.inputs[0].dir(), outputDir}
		}})
	}
	trials := []trial{mrt, numpy("numpy by document", "each"), numpy("numpy by batch of ASCII", "batch")}
	tallies := make([]pairTally, len(trials))
	for i := range trials {
		trials[i].check = func(output string) (err error) {
			tallies[i], err = tallyPairs(inputLines(b.data, mrt.inputs), output)
			return err
		}
	}
	m := b.measure(nearDuplicates.name, trials...)
	if m == nil {
		return nil
	}
	for _, peer := range m[1:] {
		b.record(ratio{Case: peer.Case, Measure: "CPU time, mrt / " + peer.Label, Value: m[0].CPU / peer.CPU}.atMost(0.25))
	}
	for i, t := range tallies {
		found := t.above.percent(m[i], fmt.Sprint("of ", wellAbove, " and above found"))
		if i == 0 {
			found = found.atLeast(95)
		}
		b.record(found)
		b.record(t.below.percent(m[i], fmt.Sprint("of ", wellBelow, " and below dropped")))
	}
	return nil
}

// A pairTally counts the planted pairs that are well above and well below the threshold, and how many an engine
// dropped.
type pairTally struct{ above, below pairCount }

type pairCount struct{ planted, dropped int }

func (c *pairCount) add(dropped bool) {
	c.planted++
	if dropped {
		c.dropped++
	}
}

func (c pairCount) percent(m measurement, what string) ratio {
	return ratio{Case: m.Case, Measure: fmt.Sprintf("%% of %d pairs %s, %s", c.planted, what, m.Label), Value: 100 * float64(c.dropped) / float64(max(c.planted, 1))}
}

// tallyPairs counts the planted pairs that an output has dropped. It fails unless each line of the input is either kept
// unchanged, or rejected as a duplicate of the document that it copies.
func tallyPairs(input eachLine, output string) (t pairTally, err error) {
	originals := map[int]int{}
	err = eachFile(filepath.Join(output, "rejects"), "part-", func(f *os.File) error {
		for rejects := json.NewDecoder(f); rejects.More(); {
			var reject struct {
				ID       int
				Original int `json:"duplicate_of"`
			}
			if err := rejects.Decode(&reject); err != nil {
				return err
			}
			originals[reject.ID] = reject.Original
		}
		return nil
	})
	if err != nil {
		return t, err
	}
	var unmatched uint64 // the hashes of the lines to keep, less those of the lines that were kept
	err = input(func(line []byte) error {
		var d struct {
			ID         int
			CopyOf     int `json:"copy_of"`
			Similarity float64
		}
		head, _, _ := bytes.Cut(line, []byte(`,"text"`))
		if err := json.Unmarshal([]byte(string(head)+"}"), &d); err != nil {
			return err
		}
		original, dropped := originals[d.ID]
		if !dropped {
			unmatched += hash(line)
		} else if original != d.CopyOf {
			return fmt.Errorf("document %d was dropped for %d, of which it is no copy", d.ID, original)
		}
		if d.Similarity >= wellAbove {
			t.above.add(dropped)
		} else if d.CopyOf != 0 && d.Similarity <= wellBelow {
			t.below.add(dropped)
		}
		return nil
	})
	if err != nil {
		return t, err
	}
	err = eachFile(output, "part-", func(f *os.File) error {
		lines := scanLines(f)
		for lines.Scan() {
			unmatched -= hash(lines.Bytes())
		}
		return lines.Err()
	})
	if err == nil && unmatched != 0 {
		err = errors.New("the kept lines are not those of the input without the rejects")
	}
	return t, err
}
