package main

// longHelp has the commands' long help, by name. Blank lines separate its paragraphs, which are wrapped when they are shown.
// A command that is not here sets its own.
var longHelp = map[string]string{
	"mrt": `mrt runs jobs that read, transform and aggregate files, on this machine or on a cluster. A job is some code and a spec,
		by default job.toml, which names its input, its code and its output. "mrt new DIR" writes a job that runs as it is,
		and "mrt help spec" lists the settings of a spec.

		Results go to standard output. Progress, notices and errors go to standard error. With --json, a command prints one JSON object
		however it ends. After a failure that object has a "state", an "error" for people and a "code" for programs.`,

	"head": `Head prints the first rows of some data, as a table on a terminal and as JSON Lines in a pipe. It needs no spec.

		` + aboutPaths + ` If some file cannot be read, head prints the rows of the others and exits with status 1.`,

	"schema": `Schema prints each field's path, its Go type, its share of nulls and an example, and says where files or records disagree.
		It needs no spec. It reads a sample that is spread over the data, and every record of that sample fits the types that it prints.

		` + aboutPaths + ` If some file cannot be read, schema describes the others and exits with status 1.`,

	"new": `New writes a job that runs as it is into DIR, which must be new or empty. The job is a Go module with a pipeline, its test,
		a job.toml and some input. With --from it reads your own data, with the struct and the settings filled in.
		Try it with "mrt submit --sample 5", and then edit its code and its spec.

		The module's directory mrt-sdk holds the packages of mrt's SDK that the code and its tests import. Commit it, and do not edit it.
		When you import another package of the SDK, mrt submit, mrt plan and mrt swap copy it in. To get it for go build or go test first,
		run "mrt new --update-sdk DIR".

		With --update-sdk, DIR is an existing Go module. New replaces mrt-sdk with this mrt's version of the packages that the module imports,
		or of those that a pipeline needs if it imports none yet. It adds or raises the versions that they need in go.mod, lists each change,
		and adds their checksums to go.sum. It never lowers or removes a requirement, and changes no other file.`,

	"plan": `Plan shows what mrt submit would do, and runs no task. It lists the job's files, splits and tasks, its memory budget,
		what would be reused, and what will be slow. It lists each setting with the place that it came from, but hides the values of
		environment variables.

		For a pipeline, plan builds the code and lists the steps. Tasks that depend on results which do not exist yet are marked "at a guess".
		A loop's stages are listed once, and a join's method appears once stored results decide it.

		` + aboutSpec,

	"submit": `Submit builds a job's code, runs the job, and prints a summary. The output appears only once the whole job has succeeded.
		After a failure or an interruption, the same command resumes the job, and runs only the tasks that had not finished.
		The progress names the steps that are running, and counts the input that they have finished with, not what has only been read.

		While you write a job, --sample N runs it on the first N records of each input and prints the results. It opens at most the first
		256 files, and lists only the first N + 1,000 or so. It keeps nothing but the build of a Go package, in the work directory.
		It cannot be combined with --detach, --watch, --json, --keep-finished, --redo-from or --overwrite.

		` + aboutSpec,

	"status": `Status shows how a job is going, how it ended, or that the process which ran it has died. For a failure it shows the step,
		the file, the line and the record. For a pipeline it shows each join's method and each loop's round. If a submission has been refused
		since the latest job, it shows that refusal. It exits with status 0 whatever the job's state, unless you ask it to wait.

		` + aboutJob,

	"logs": `Logs prints what a job's attempts have logged. That includes all that your code wrote to its logger and to standard error,
		and the stack of any panic.

		` + aboutJob,

	"report": `Report writes one HTML page about a running, failed or finished job, and prints its path. The page shows the attempts over time,
		the failures with their records, where the time went, and which settings may be worth changing.

		` + aboutJob,

	"list": `List shows the jobs that have been submitted from a spec, the newest first, each with its id and its state.
		To act on a job that is not the latest, give its id to another command with --id.

		` + aboutSpec,

	"replay": `Replay runs the one call that a job failed on, with the same record or key and with the code that the spec names now,
		and prints what the call emits. Use it to try a fix before you submit again, or with --attach to follow the call in a debugger.
		It exits with status 1 if the call still fails.

		` + aboutJob,

	"swap": `Swap gives a running job new code. BIN is an executable, or the directory of a Go package, which mrt builds.
		Attempts that start afterwards use the new code, and tasks that have failed get fresh attempts. Finished work is kept, unless you pass --redo.
		Code that does not build, or does not fit the job, is refused, and the job goes on unchanged.

		` + aboutJob,

	"kill": `Kill stops a running job, as Ctrl-C does in its terminal. The job writes no output, but its finished tasks are kept,
		so the same "mrt submit" resumes it.

		` + aboutJob,

	"clean": `Clean deletes the logs and the stored results of all the spec's jobs from the work directory, so the next submit starts afresh.
		It leaves running jobs and the output alone. If a job was killed while it was putting its output in place, clean finishes that,
		or clears away what is left of it, including any uploads to S3.

		` + aboutSpec,

	"version": `Version prints the release of mrt, the version of Go that built it, the platform, and the version of its plugin protocol.
		A plugin must be built with an SDK of the same protocol.`,

	"help": `Help explains a command and lists its flags, as that command's --help does. Without an argument, it lists the commands.

		"mrt help spec" lists every setting of a spec with its type, its default and its meaning. "mrt help spec output" lists the settings of one table,
		"mrt help spec input.format" shows one setting, and "mrt help spec format" shows every setting whose name ends so.`,

	"completion": `Completion prints a script with which a shell completes mrt's commands, flags and specs. Name the shell: bash, zsh, fish or
		powershell. "mrt help completion SHELL" says how to load the script. The flag --no-descriptions goes after the shell's name.`,

	"bash": `This prints the script for bash, which needs the package bash-completion. The example loads it into this shell.
		Put that line in ~/.bashrc to have it in every new one.`,

	"zsh": `This prints the script for zsh, which needs "autoload -U compinit; compinit" first. The example loads it into this shell.
		Put both lines in ~/.zshrc to have it in every new one.`,

	"fish": `This prints the script for fish. The example loads it into this shell. Save the script as ~/.config/fish/completions/mrt.fish
		to have it in every new one.`,

	"powershell": `This prints the script for PowerShell. The example loads it into this shell. Put that line in your profile
		to have it in every new one.`,
}

// These paragraphs are shared by several commands.
const (
	aboutPaths = `A PATH is a file, a folder, a pattern, an s3:// or https:// URL, or - for standard input. The format is detected from the files'
		names and content, and the rows are read as a job would read them.`

	aboutSpec = `SPEC is the job's spec file, by default job.toml.`

	aboutJob = aboutSpec + ` The command acts on the spec's running job, or else on its latest one, unless --id names another.
		With --id and no spec, it looks for the job in .mrt.`
)

// exitStatusHelp ends the help of mrt itself. It is a table, so it is not wrapped.
const exitStatusHelp = `Exit status:
  0    success; for submit --detach, the job was accepted
  1    the job, the sample or the replayed call failed, or head or schema could
       not read some file
  2    the command was refused: bad usage, a bad spec or input path, code that
       does not build, an output that exists, or no such job
  3    for status --wait-for-fix, the job is waiting for a fix
  130  Ctrl-C, SIGTERM or mrt kill stopped it; the same submit resumes the job
  141  the output was "-", and its reader left early, as head(1) does`

const specParagraph = `A spec is a TOML file that describes one job. Only input.paths and output.path are required. A setting such as input.format
	may also be written as format under [input], and --set input.format=csv changes it for one run. NAME stands for a name of your choice.
	"mrt help spec input" shows one table or setting, and "mrt plan" shows the values that a job has.`
