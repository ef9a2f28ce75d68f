package main

// paragraphs are the commands' long help, by name. They are wrapped when they are shown. A command that is not here has its own.
var paragraphs = map[string]string{
	"mrt": `mrt runs jobs that read, transform and aggregate files, on this machine or on a cluster. A job is some code and a spec,
		by default job.toml, which names its input, its code and its output. "mrt new DIR" writes one that runs as it is,
		and "mrt help spec" lists the keys of a spec.`,

	"head": `Head prints the first rows of some data, as a table on a terminal and as JSON Lines in a pipe. It needs no spec.
		A path is anything that input.paths takes. The format follows from the files' names and content, and the rows are read as a job would read them.`,

	"schema": `Schema prints each field's path, its Go type, its share of nulls and an example, and says where files or records disagree.
		It needs no spec. The answer comes from a sample that is spread over the data, and a job reads every record of that sample in these types.`,

	"new": `New writes a job that runs as it is into a new or empty directory: a Go module with a pipeline, its test, a job.toml
		and a copy of the SDK. The job comes with some input of its own. With --from it reads your data, with the struct and the settings filled in.
		Try it with "mrt submit --sample 5", and then make its code and its spec your own.`,

	"plan": `Plan shows what a submit would do, and runs no task. It lists the job's files, splits and tasks, its memory budget,
		each setting with where it came from, what would be reused, and what will be slow. For a pipeline, it builds the code and lists the steps.`,

	"submit": `Submit builds a job's code, runs the job, and prints a summary. The output appears only once the whole job has succeeded.
		After a failure or an interruption, the same command resumes the job, and runs only the tasks that had not finished.
		While you write a job, --sample runs it on the first records of each input and prints the results.`,

	"status": `Status shows how the spec's running job is going, or else how its latest one ended. For a failure, that includes the step,
		the file, the line and the record. It exits with 0 whatever the job's state, unless you ask it to wait.`,

	"logs": `Logs prints what the attempts of the spec's running or latest job have logged. That includes all that your code
		wrote to its logger and to standard error, and the stack of any panic.`,

	"report": `Report writes one HTML page on a running, failed or finished job, and prints its path. The page shows the attempts over time,
		the failures with their records, where the time went, and what may be worth a change.`,

	"list": `List shows the jobs that have been submitted from a spec, the newest first, each with its id and its state.
		Give an id to another command with --id to act on a job that is not the latest.`,

	"replay": `Replay runs the one call that a job failed on, with the same record or key and the code that the spec names now,
		and prints what the call emits. Use it to try a fix before you submit again, or with --attach to step through the call in a debugger.`,

	"swap": `Swap gives a running job new code, from an executable or a Go package directory. Attempts that start afterwards use it,
		and tasks that have failed get fresh attempts. Finished work stays, unless you pass --redo. Code that does not build or fit is refused,
		and the job goes on untouched.`,

	"kill": `Kill stops the spec's running job, as Ctrl-C does in its terminal. The job writes no output, but its finished tasks are kept,
		so the same "mrt submit" resumes it.`,

	"clean": `Clean deletes the logs and the stored results of the spec's jobs from the work directory, so the next submit starts afresh.
		It leaves running jobs and the output alone.`,

	"version": `Version prints the release of mrt, the version of Go that built it, and the version of its plugin protocol.
		A plugin must be built with an SDK of the same protocol.`,

	"help": `Help explains a command and lists its flags, as that command's --help does. "mrt help spec" lists every key of a spec
		with its type, its default and its meaning. Add a key or a table to see only that.`,

	"completion": `Completion prints a script with which a shell completes mrt's commands, flags and specs. Name the shell, and load the script
		as that shell's own help shows.`,

	"bash": `This prints the script for bash, which needs the package bash-completion. The example loads it into this shell.
		Put that line in ~/.bashrc to have it in every new one.`,

	"zsh": `This prints the script for zsh, which needs "autoload -U compinit; compinit" first. The example loads it into this shell.
		Put both lines in ~/.zshrc to have it in every new one.`,

	"fish": `This prints the script for fish. The example loads it into this shell. Save the script as ~/.config/fish/completions/mrt.fish
		to have it in every new one.`,

	"powershell": `This prints the script for PowerShell. The example loads it into this shell. Put that line in your profile
		to have it in every new one.`,
}

const specParagraph = `A spec is a TOML file that describes one job. Only input.paths and output.path are required. A key such as input.format
	may also be written as format under [input], and --set input.format=csv changes it for one run. NAME stands for a name of your choice.
	"mrt help spec input" shows one table or key, and "mrt plan" shows the values that a job has.`
