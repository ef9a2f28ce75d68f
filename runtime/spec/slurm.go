package spec

func slurmKeys(sl *Slurm) []key {
	return []key{
		value("nodes", "", count(&sl.Nodes, 1, maxCount)),
		value("partition", "", nonEmpty(&sl.Partition)),
		value("account", "", nonEmpty(&sl.Account)),
		value("time", "", duration(&sl.Time)),
		value("args", "", command(&sl.Args)),
		value("scratch_dir", "", location(&sl.ScratchDir)),
	}
}
