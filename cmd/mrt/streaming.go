package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/mrt/mrt/cmd/mrt/internal/streaming"
	"github.com/mrt/mrt/runtime/job"
)

const streamingHelp = `Streaming runs a Hadoop Streaming command line as a job, with no spec and no Go.
The mapper and the reducer are programs that read lines and print lines.
A flag may have one dash or two.

  -input PATH,...          files, directories or patterns, also s3:// or https://; may be repeated
  -output DIR              the directory to create
  -mapper, -combiner, -reducer COMMAND
                           run without a shell; left out, the identity; -reducer NONE for map only
  -reducer aggregate       Hadoop's aggregators, for keys such as LongValueSum:NAME
  -numReduceTasks N        how many parts to write (default 1)
  -files, -archives PATH[#NAME],...
                           put files, or unpacked archives, in the tasks' directory; also -file PATH
  -cmdenv NAME=VALUE       a variable for the commands
  -D KEY=VALUE             a Hadoop setting, which is also a variable
  -conf FILE               settings in Hadoop's XML; may be repeated, and -D outranks it
  -partitioner CLASS       HashPartitioner or KeyFieldBasedPartitioner
  -inputformat CLASS       TextInputFormat, KeyValueTextInputFormat or NLineInputFormat
  -outputformat CLASS      TextOutputFormat
  -lazyOutput              write no empty parts

  --print-spec             print the job as a spec for mrt submit, and do not run it
  --set a.b=v              override a setting of that spec
  --overwrite              replace an earlier job's output once this one has succeeded

The exit status is 0 for success, 1 for bad usage or a failed job, and 2 for a job that could not start.`

func streamingCommand() *cobra.Command {
	return &cobra.Command{
		Use:                   "streaming -input PATH -output DIR [-mapper COMMAND] [-reducer COMMAND] ...",
		Short:                 "Run a Hadoop Streaming command line",
		Long:                  streamingHelp,
		Example:               "  mrt streaming -input logs -output out -mapper 'cut -f1' -reducer 'uniq -c'",
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE:                  runStreaming,
	}
}

func runStreaming(c *cobra.Command, args []string) error {
	line, err := streaming.Parse(args)
	if err != nil {
		return badStreamingUsage(err)
	}
	if line.Help {
		return c.Help()
	}
	s, notes, err := line.Spec()
	if err != nil {
		return badStreamingUsage(err)
	}
	for _, note := range notes {
		say(note)
	}
	if line.PrintSpec {
		_, err := os.Stdout.Write(s.TOML())
		return err
	}
	return submission{options: job.Options{Overwrite: line.Overwrite}}.run(c.Context(), s)
}

// badStreamingUsage prints the error, and returns the status of a failed job, as Hadoop does for bad usage.
func badStreamingUsage(err error) error {
	say(err.Error())
	return exitFailed
}
