package task

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/spec"
)

// prepareCommand gives a command its environment, and a fresh working directory with links to its scripts and the side files.
func (a *attempt) prepareCommand(c *child.Config, code desc.Role) error {
	var splits []desc.Split
	if c.Role == wire.Map {
		c.Keyed, splits = a.Inputs[a.reading.Input].Keyed, a.reading.Splits
	}
	if err := a.files.RemoveAll(a.commandDir(c.Role)); err != nil {
		return err
	}
	dir, err := linkCommand(a.files, code, a.commandDir(c.Role), a.stagesDir)
	if err := errors.Join(err, a.files.MkdirAll(a.commandTemp()), a.files.MkdirAll(a.commandOutput())); err != nil {
		return err
	}
	c.Dir, c.Env = dir, append(a.streamingEnv(splits), c.Env...)
	if len(splits) > 0 && a.Inputs[a.reading.Input].Options.Format == spec.CSV {
		env, err := a.csvEnv()
		if err != nil {
			return err
		}
		c.Env = append(env, c.Env...)
	}
	return nil
}

// linkCommand makes a command's working directory at or below top, with links to its scripts and the side files.
// Those that are stages lie in stagesDir, which may be empty. They come first, since an argument may also name a file beside the spec.
func linkCommand(files disk.FS, code desc.Role, top, stagesDir string) (string, error) {
	working := filepath.Join(top, strings.Repeat("_/", code.Depth))
	if err := files.MkdirAll(working); err != nil {
		return "", err
	}
	if stagesDir != "" {
		if err := files.LinkEntries(stagesDir, working); err != nil {
			return "", err
		}
	}
	// An argument that starts with ".." finds its file above the working directory.
	for from, dir := code.Binary.Path, working; ; from, dir = filepath.Dir(from), filepath.Dir(dir) {
		if err := files.LinkEntries(from, dir); err != nil || dir == top {
			return working, err
		}
	}
}

func (a *attempt) commandDir(role wire.Role) string {
	return filepath.Join(a.scratch.Dir, string(role))
}
func (a *attempt) commandTemp() string   { return filepath.Join(a.scratch.Dir, "tmp") }
func (a *attempt) commandOutput() string { return filepath.Join(a.scratch.Dir, "output") }

// checkCommandOutput refuses what Hadoop would have committed beside the parts, so that it is not lost in silence.
func (a *attempt) checkCommandOutput() error {
	if entries, _ := a.files.ReadDir(a.commandOutput()); len(entries) > 0 {
		return wire.Lasting(fmt.Errorf("a command wrote %q to mapreduce_task_output_dir, which mrt does not commit: print the records, and send them to folders with output.folder", entries[0].Name()))
	}
	return nil
}

// streamingEnv returns the variables that Hadoop Streaming sets, under their new and old names.
func (a *attempt) streamingEnv(splits []desc.Split) []string {
	env := []string{"TMPDIR=" + a.commandTemp()}
	set := func(names, value string) {
		for name := range strings.FieldsSeq(names) {
			env = append(env, name+"="+value)
		}
	}
	// Hadoop prints a Path, which unlike a URI has no percent-encoding.
	uri := func(path string) string {
		if blob.IsObject(path) {
			return path
		}
		return "file:" + path
	}
	kind, job := "m", strings.ReplaceAll(a.JobID, "-", "")+"_0001"
	if a.Kind == desc.Reduce {
		kind = "r"
	}
	task := fmt.Sprintf("%s_%s_%06d", job, kind, a.Partition)
	set("mapreduce_job_id mapred_job_id", "job_"+job)
	set("mapreduce_job_name mapred_job_name", a.JobName)
	set("mapreduce_job_maps mapred_map_tasks", fmt.Sprint(a.Maps))
	set("mapreduce_job_reduces mapred_reduce_tasks", fmt.Sprint(a.Partitions))
	set("mapreduce_task_id mapred_tip_id", "task_"+task)
	set("mapreduce_task_attempt_id mapred_task_id", fmt.Sprintf("attempt_%s_%d", task, a.Attempt-1))
	set("mapreduce_task_ismap mapred_task_is_map", fmt.Sprint(a.Kind != desc.Reduce))
	set("mapreduce_task_partition mapred_task_partition", fmt.Sprint(a.Partition))
	set("mapreduce_task_output_dir mapred_work_output_dir", uri(a.commandOutput()))
	set("mapreduce_job_local_dir job_local_dir", a.commandTemp())
	if len(splits) > 0 {
		first, length := splits[0], int64(0)
		for _, s := range splits { // a pack can hold several splits of the file
			if s.Start == first.Start+length {
				length += s.Length
			}
		}
		path := first.File.Path
		if member := string(a.source.File); first.File.Holds(member) {
			path = member
		}
		set("mapreduce_map_input_file map_input_file", uri(path))
		set("mapreduce_map_input_start map_input_start", fmt.Sprint(first.Start))
		set("mapreduce_map_input_length map_input_length", fmt.Sprint(length))
	}
	return env
}

// csvEnv returns the variables that describe the rows of the mapper's file.
func (a *attempt) csvEnv() ([]string, error) {
	table := cmp.Or(a.source.Table, &wire.Table{Separator: ','})
	columns, err := json.Marshal(append([]string{}, table.Columns...))
	if err != nil {
		return nil, err
	}
	path := filepath.Join(a.scratch.Dir, "columns.json")
	env := []string{"mrt_csv_columns_file=" + path}
	// No process starts with a variable that holds NUL, or on Linux with one of 128 KiB.
	const widestVariable = 64 << 10
	if len(columns) <= widestVariable {
		env = append(env, "mrt_csv_columns="+string(columns))
	}
	if table.Separator != 0 {
		env = append(env, "mrt_csv_separator="+string(rune(table.Separator)))
	}
	return env, a.files.WriteFile(path, columns)
}
