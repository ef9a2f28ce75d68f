package spec

import "strings"

func slurmKeys(sl *Slurm) []key {
	return []key{
		value("nodes", "", count(&sl.Nodes, 1, maxCount)),
		value("partition", "", nonEmpty(&sl.Partition)),
		value("account", "", nonEmpty(&sl.Account)),
		value("time", "", duration(&sl.Time)),
		value("args", "", sallocOptions(&sl.Args)),
		value("scratch_dir", "", location(&sl.ScratchDir)),
	}
}

// sallocOptions reads slurm.args. It accepts only options, since salloc would run any other word as a program.
func sallocOptions(field *[]string) valueParser {
	return func(n *tomlNode) (string, error) {
		if n.items == nil {
			return "", n.mismatch(`an array of options for salloc, such as ["--qos=high", "--exclusive"]`)
		}
		for _, item := range n.items {
			option, _ := item.text()
			switch {
			case !strings.HasPrefix(option, "-") || strings.Trim(option, "-") == "" || strings.Contains(option, "\x00"):
				return "", item.mismatch(`an option for salloc together with its value, such as "--qos=high"`)
			case option == "--no-shell":
				return "", item.errorf("with --no-shell mrt could not give the allocation back; leave it out")
			}
			*field = append(*field, option)
		}
		return quoteAll(*field), nil
	}
}
