package streaming

import "github.com/mrt/mrt/runtime/spec"

// A document is a spec as TOML has it. What is nil or omitted is left to mrt's defaults.
type document struct {
	Name  string `toml:"name"`
	Input struct {
		Paths        []string         `toml:"paths"`
		Recursive    bool             `toml:"recursive"`
		AllowRepeats bool             `toml:"allow_repeats"`
		Format       spec.InputFormat `toml:"format"`
		Separator    *string          `toml:"separator"`
		Delimiter    *string          `toml:"delimiter"`
		SplitMin     *int64           `toml:"split_min"`
		SplitLines   *int64           `toml:"split_lines"`
		Pack         *bool            `toml:"pack"`
	} `toml:"input"`
	Map     role `toml:"map"`
	Combine role `toml:"combine"`
	Reduce  role `toml:"reduce"`
	Shuffle struct {
		Partitioner    spec.Partitioner `toml:"partitioner"`
		SortBy         string           `toml:"sort_by"`
		PartitionBy    string           `toml:"partition_by"`
		FieldSeparator *string          `toml:"field_separator"`
	} `toml:"shuffle"`
	Files    map[string]string `toml:"files"`
	Archives map[string]string `toml:"archives"`
	Output   struct {
		Path        string            `toml:"path"`
		Format      spec.OutputFormat `toml:"format"`
		Separator   *string           `toml:"separator"`
		Compression spec.Compression  `toml:"compression"`
		PartNames   spec.PartNames    `toml:"part_names"`
		EmptyParts  bool              `toml:"empty_parts"`
	} `toml:"output"`
	Env     map[string]string `toml:"env"`
	Runtime struct {
		Attempts  *int64 `toml:"attempts"`
		Speculate *bool  `toml:"speculate"`
		Timeout   string `toml:"timeout,omitempty"`
	} `toml:"runtime"`
}

type role struct {
	Command        []string          `toml:"command"`
	KeyFields      *int64            `toml:"key_fields"`
	Separator      *string           `toml:"separator"`
	InputSeparator *string           `toml:"input_separator"`
	InputKey       spec.InputKey     `toml:"input_key,omitempty"`
	KeepLineBreaks bool              `toml:"keep_line_breaks,omitempty"`
	Env            map[string]string `toml:"env"`
	Builtin        spec.Builtin      `toml:"builtin,omitempty"`
	Tasks          *int64            `toml:"tasks"`
}
