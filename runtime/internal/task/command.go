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

// A commandSetup prepares the working directory and the environment of one process of a streaming command.
type commandSetup struct {
	*attempt
	stagesDir string // see [sideFiles]
	input     commandInput
}

// A commandInput is what a mapping command is told about its input. Other roles have the zero value.
type commandInput struct {
	desc.Input
	splits []desc.Split
	source wire.Source // the file, or the member of an archive
}

// prepare gives a command its environment, and a fresh working directory with links to its scripts and the side files.
func (s commandSetup) prepare(c *child.Config, code desc.Role) error {
	top := filepath.Join(s.temp.Dir, string(c.Role))
	if err := s.files.RemoveAll(top); err != nil {
		return err
	}
	dir, err := linkCommand(s.files, code, top, s.stagesDir)
	if err := errors.Join(err, s.files.MkdirAll(s.tmpDir()), s.files.MkdirAll(commandOutputDir(s.attempt))); err != nil {
		return err
	}
	c.Keyed, c.Dir, c.Env = s.input.Keyed, dir, append(s.streamingEnv(), c.Env...)
	if len(s.input.splits) > 0 && s.input.Options.Format == spec.CSV {
		env, err := s.csvEnv()
		if err != nil {
			return err
		}
		c.Env = append(env, c.Env...)
	}
	return nil
}

func (s commandSetup) tmpDir() string { return filepath.Join(s.temp.Dir, "tmp") }

func commandOutputDir(a *attempt) string { return filepath.Join(a.temp.Dir, "output") }

// linkCommand makes a command's working directory at or below top, with links to its scripts and the side files. The side
// files that are stages lie in stagesDir, which may be "". They are linked first, so that they win over a file of the same
// name beside the spec, which an argument may have named.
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

// checkCommandOutput fails if a command has written to its task's output directory. Hadoop would commit
// such files beside the parts, and mrt must not drop them silently.
func checkCommandOutput(a *attempt) error {
	if entries, _ := a.files.ReadDir(commandOutputDir(a)); len(entries) > 0 {
		return wire.Lasting(fmt.Errorf("a command wrote %q to mapreduce_task_output_dir, which mrt does not commit: print the records, and send them to folders with output.folder", entries[0].Name()))
	}
	return nil
}

// streamingEnv returns the variables that Hadoop Streaming sets, under their new and old names.
func (s commandSetup) streamingEnv() []string {
	env := []string{"TMPDIR=" + s.tmpDir()}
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
	kind, job := "m", strings.ReplaceAll(s.JobID, "-", "")+"_0001"
	if s.Kind == desc.Reduce {
		kind = "r"
	}
	task := fmt.Sprintf("%s_%s_%06d", job, kind, s.Partition)
	set("mapreduce_job_id mapred_job_id", "job_"+job)
	set("mapreduce_job_name mapred_job_name", s.JobName)
	set("mapreduce_job_maps mapred_map_tasks", fmt.Sprint(s.Maps))
	set("mapreduce_job_reduces mapred_reduce_tasks", fmt.Sprint(s.Partitions))
	set("mapreduce_task_id mapred_tip_id", "task_"+task)
	set("mapreduce_task_attempt_id mapred_task_id", fmt.Sprintf("attempt_%s_%d", task, s.Attempt-1))
	set("mapreduce_task_ismap mapred_task_is_map", fmt.Sprint(s.Kind != desc.Reduce))
	set("mapreduce_task_partition mapred_task_partition", fmt.Sprint(s.Partition))
	set("mapreduce_task_output_dir mapred_work_output_dir", uri(commandOutputDir(s.attempt)))
	set("mapreduce_job_local_dir job_local_dir", s.tmpDir())
	if splits := s.input.splits; len(splits) > 0 {
		first, length := splits[0], int64(0)
		for _, split := range splits { // a pack can hold several splits of the file
			if split.Start == first.Start+length {
				length += split.Length
			}
		}
		path := first.File.Path
		if member := string(s.input.source.File); first.File.Holds(member) {
			path = member
		}
		set("mapreduce_map_input_file map_input_file", uri(path))
		set("mapreduce_map_input_start map_input_start", fmt.Sprint(first.Start))
		set("mapreduce_map_input_length map_input_length", fmt.Sprint(length))
	}
	return env
}

// csvEnv returns the variables that describe the rows of the mapper's file.
func (s commandSetup) csvEnv() ([]string, error) {
	table := cmp.Or(s.input.source.Table, &wire.CSVLayout{Separator: ','})
	columns, err := json.Marshal(append([]string{}, table.Columns...))
	if err != nil {
		return nil, err
	}
	path := filepath.Join(s.temp.Dir, "columns.json")
	env := []string{"mrt_csv_columns_file=" + path}
	// No process starts with a variable that holds NUL, or on Linux with one of 128 KiB.
	const widestVariable = 64 << 10
	if len(columns) <= widestVariable {
		env = append(env, "mrt_csv_columns="+string(columns))
	}
	if table.Separator != 0 {
		env = append(env, "mrt_csv_separator="+string(rune(table.Separator)))
	}
	return env, s.files.WriteFile(path, columns)
}
