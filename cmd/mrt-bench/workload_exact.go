package main

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
)

var (
	distinct = exactByDay("distinct", "count(distinct ip)", func(visits []dayVisit) int64 {
		ips := map[string]bool{}
		for _, v := range visits {
			ips[v.ip] = true
		}
		return int64(len(ips))
	})
	median = exactByDay("median", "quantile_disc(cents, 0.5)", func(visits []dayVisit) int64 {
		slices.SortFunc(visits, func(a, b dayVisit) int { return int(a.cents - b.cents) })
		return visits[(len(visits)-1)/2].cents
	})
)

type dayVisit struct {
	ip    string
	cents int64
}

// exactByDay gives a figure for each day of visits. It has 10,000 rows for each megabyte that the other workloads have, so 10 million by default.
func exactByDay(name, sql string, figure func([]dayVisit) int64) workload {
	return workload{
		name: name, spec: "cmd/mrt-bench/exactjobs/job.toml", settings: []string{"params.figure=" + name}, duckDBLimit: 1,
		inputs: []input{{visitsKind, "input.paths", func(d *dataset) { d.lines = d.size / 100 / d.seeds }}},
		query:  `select k, ` + sql + ` from read_csv('%[1]s/*', ` + plainCSV + `, delim=',', columns={ip:'text', url:'text', k:'text', cents:'bigint'}) group by k`,
		oracle: &oracle{weigh: hash, expect: func(lines eachLine) (weight uint64, err error) {
			days := map[string][]dayVisit{}
			err = lines(func(line []byte) error {
				cells := bytes.Split(line, []byte(","))
				cents, err := strconv.ParseInt(string(cells[len(cells)-1]), 10, 64)
				if err != nil || len(cells) != 4 {
					return fmt.Errorf("%q is not a generated visit: delete its input directory", line)
				}
				days[string(cells[2])] = append(days[string(cells[2])], dayVisit{string(cells[0]), cents})
				return nil
			})
			for day, visits := range days {
				weight += hash(fmt.Appendf(nil, "%s\t%d", day, figure(visits)))
			}
			return weight, err
		}},
	}
}
