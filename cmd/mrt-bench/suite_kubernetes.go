package main

import "fmt"

// kubernetesSuite compares pods with local workers. Both run as many tasks at once, and give each task the same memory.
func (b *bench) kubernetesSuite() error {
	const pods = 3
	store, err := openBucket()
	if err != nil {
		return err
	}
	local := b.mrt("local", wordcount, fmt.Sprint("runtime.workers=", pods))
	local.memory *= pods
	cluster := b.mrt("pods", wordcount, "runtime.executor=kubernetes", "runtime.scratch="+bucketURL+"scratch", "runtime.workers=1",
		fmt.Sprint("kubernetes.pods=", pods), "kubernetes.cpu=100m", "kubernetes.image=localhost/busybox:1").in(store)
	cluster.sampling = unwatched // the pods' processes are not below the driver
	if m := b.measure(wordcount.name, cluster, local); m != nil {
		b.record(timeRatio(m[0], m[1]))
		m[0].Label, m[0].Median = "pods once started", m[0].Median-m[0].Start
		b.recordNet(m[0], m[1], 1.5)
	}
	return nil
}
