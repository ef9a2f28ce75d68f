package main

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var (
	//go:embed tables/tpch.sql
	tpchScript string
	//go:embed tables/h2o.sql
	h2oScript string
)

// A tableSet is tables that DuckDB generates together, each as one file.
type tableSet struct {
	name   string
	suffix string // of the tables' files
	script string // writes them into the current directory
}

var (
	tpchText    = &tableSet{"tpch-tbl", ".tbl", tpchScript}
	tpchParquet = &tableSet{"tpch-parquet", ".parquet", tpchScript + tpchToParquet()}
	h2oCSV      = &tableSet{"h2o", ".csv", h2oScript}
)

// Every value is a hash of the seed, the column and the row, so threads do not change the result.
// The scripts give their counts for a --size of 1000, and pass them through scaled.
const tablePrelude = `set autoinstall_known_extensions = false; set memory_limit = '2GiB';
create macro draw(i, salt, n) as (hash(%d + salt * 1000000007::bigint + i) %% n::ubigint)::bigint;
create macro scaled(n) as n::bigint * %d // 1000;
`

func tpchToParquet() (script string) {
	for table := range tpchColumns {
		script += fmt.Sprintf("copy (from %s) to '%s.parquet';\n", readTable(table+".tbl"), table)
	}
	return script
}

// inputs returns the tables as the inputs of a spec that tags each with its name.
func (s *tableSet) inputs(tables ...string) (inputs []input) {
	for _, table := range tables {
		inputs = append(inputs, input{setting: "input." + table + ".paths", adjust: func(d *dataset) { d.tables, d.file = s, table+s.suffix }})
	}
	return inputs
}

// generate makes the directory dir, with all the tables or not at all.
func (s *tableSet) generate(dir string, megabytes int, seed uint64) error {
	program, err := duckDBProgram()
	if err != nil {
		return fmt.Errorf("DuckDB generates the tables, and was not found (%w): %s", err, installDuckDB)
	}
	temp := dir + ".unfinished"
	if err := errors.Join(os.RemoveAll(temp), os.MkdirAll(temp, 0o777)); err != nil {
		return err
	}
	cmd := exec.Command(program, "-init", os.DevNull, "-bail")
	cmd.Dir, cmd.Stdin = temp, strings.NewReader(fmt.Sprintf(tablePrelude, seed, megabytes)+s.script)
	if out, err := cmd.CombinedOutput(); err != nil {
		return errors.Join(fmt.Errorf("generating %s: %w\n%s", s.name, err, out), os.RemoveAll(temp))
	}
	if err := s.removeIntermediates(temp); err != nil {
		return err
	}
	return os.Rename(temp, dir)
}

// removeIntermediates deletes the text that Parquet was made from, which is nearly four times as large.
func (s *tableSet) removeIntermediates(dir string) error {
	paths, err := listFiles(dir, "")
	for _, path := range paths {
		if filepath.Ext(path) != s.suffix {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}
