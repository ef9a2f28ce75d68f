package main

import "fmt"

// slurmSuite gives both executors as many tasks at once, and each task the same memory.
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
	return nil
}
