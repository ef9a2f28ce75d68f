package task

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/input"
)

// placeCommand gives a command its environment, and a fresh working directory with links to its scripts and the side files.
func (a *attempt) placeCommand(c *child.Config, code Role) error {
	var split *input.Split
	if c.Role == wire.Map {
		if c.Keyed = a.Inputs[a.reading.Input].Keyed; len(a.reading.Splits) > 0 {
			split = &a.reading.Splits[0]
		}
	}
	if err := disk.RemoveAll(a.commandDir(c.Role)); err != nil {
		return err
	}
	c.Dir, c.Env = a.commandDir(c.Role), append(a.streamingEnv(split), c.Env...)
	if err := errors.Join(disk.MkdirAll(c.Dir), disk.MkdirAll(a.commandTemp()), disk.MkdirAll(a.commandOutput())); err != nil {
		return err
	}
	return disk.LinkEntries(code.Binary.Path, c.Dir)
}

func (a *attempt) commandDir(role wire.Role) string {
	return filepath.Join(a.scratch.Dir, string(role))
}
func (a *attempt) commandTemp() string   { return filepath.Join(a.scratch.Dir, "tmp") }
func (a *attempt) commandOutput() string { return filepath.Join(a.scratch.Dir, "output") }

// checkCommandOutput refuses what Hadoop would have committed beside the parts, so that it is not lost in silence.
func (a *attempt) checkCommandOutput() error {
	if entries, _ := os.ReadDir(a.commandOutput()); len(entries) > 0 {
		return fmt.Errorf("a command wrote %q to mapreduce_task_output_dir, which mrt does not commit: print the records, and send them to folders with output.folder", entries[0].Name())
	}
	return nil
}

// streamingEnv returns the variables that Hadoop Streaming sets, under their new and old names.
func (a *attempt) streamingEnv(split *input.Split) []string {
	env := []string{"TMPDIR=" + a.commandTemp()}
	set := func(names, value string) {
		for name := range strings.FieldsSeq(names) {
			env = append(env, name+"="+value)
		}
	}
	uri := func(path string) string { return (&url.URL{Scheme: "file", Path: path, OmitHost: true}).String() }
	kind, job := "m", strings.ReplaceAll(a.JobID, "-", "")+"_0001"
	if a.Kind == Reduce {
		kind = "r"
	}
	task := fmt.Sprintf("%s_%s_%06d", job, kind, a.Partition)
	set("mapreduce_job_id mapred_job_id", "job_"+job)
	set("mapreduce_job_name mapred_job_name", a.JobName)
	set("mapreduce_job_maps mapred_map_tasks", fmt.Sprint(a.Maps))
	set("mapreduce_job_reduces mapred_reduce_tasks", fmt.Sprint(a.Partitions))
	set("mapreduce_task_id mapred_tip_id", "task_"+task)
	set("mapreduce_task_attempt_id mapred_task_id", fmt.Sprintf("attempt_%s_%d", task, a.Attempt-1))
	set("mapreduce_task_ismap mapred_task_is_map", fmt.Sprint(a.Kind != Reduce))
	set("mapreduce_task_partition mapred_task_partition", fmt.Sprint(a.Partition))
	set("mapreduce_task_output_dir mapred_work_output_dir", uri(a.commandOutput()))
	if split != nil {
		set("mapreduce_map_input_file map_input_file", uri(split.File.Path))
		set("mapreduce_map_input_start map_input_start", fmt.Sprint(split.Start))
		set("mapreduce_map_input_length map_input_length", fmt.Sprint(split.Length))
	}
	return env
}
