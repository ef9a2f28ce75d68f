package main

import "fmt"

// slurmSuite compares Slurm nodes with local workers. Both run as many tasks at once, and give each task the same
// memory.
func (b *bench) slurmSuite() error {
	const nodes = 3
	for _, w := range []workload{wordcount, sorting} {
		if !b.wants(w) {
			continue
		}
		local := b.mrt("local", w, fmt.Sprint("runtime.workers=", nodes))
		local.memory *= nodes
		cluster := b.mrt("slurm", w, "runtime.executor=slurm", fmt.Sprint("slurm.nodes=", nodes), "runtime.workers=1")
		cluster.sampling = unwatched // the nodes' processes are not below the driver
		b.compare(w.name, 1.5, local, cluster)
	}
	if b.wants(wordcount) {
		b.compareStraggler()
	}
	return nil
}

// compareStraggler measures what a slow node costs. Each map task sleeps in place of working, since nodes on one host
// would otherwise take CPU from each other. On the third node it sleeps ten times as long.
func (b *bench) compareStraggler() {
	const splits = 16
	mapper := `map.command=["sh", "-c", "if [ $SLURMD_NODENAME = n3 ]; then sleep 20; else sleep 2; fi; tr -s ' ' '\\n' | sed 's/$/\t1/'"]`
	on := func(label string, settings ...string) trial {
		e := b.mrt(label, wordcount, append(settings, mapper, "runtime.executor=slurm", "runtime.workers=1")...).withInputs(func(d *dataset) { d.size, d.files = 1e6, splits })
		e.sampling = unwatched
		return e
	}
	good := on("two good nodes", "slurm.nodes=2", `slurm.args=["--exclude=n3"]`)
	b.compare("a slow node", 1.3, good, on("and a slow one", "slurm.nodes=3"))
}
