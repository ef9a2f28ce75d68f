// Package inherit says which of mrt's own environment variables user code gets, and which of those are compared before a result is reused.
package inherit

import (
	"os"
	"slices"
	"strings"
)

// An entry of these lists is a name, a prefix that ends in *, or NAME=value, where the value may be such a
// prefix too. The last form is for names that users also choose for variables of their own. A test checks that
// the two long lists match those in docs/commands.md.
var (
	// withheld are the variables that describe the shell or the terminal that ran mrt. They differ from one
	// session to the next, and a task has neither a shell nor a terminal.
	withheld = strings.Fields(`
		_ PWD OLDPWD SHLVL PS1 PS2 PS3 PS4 PROMPT_COMMAND HISTFILE HISTSIZE HISTFILESIZE HISTCONTROL LS_COLORS LSCOLORS
		MAIL=/var/* MAKEFLAGS MAKELEVEL MAKE_TERM* MFLAGS SUDO_* DIRENV_* STARSHIP_* ATUIN_* MOTD_SHOWN
		TERM=xterm* TERM=screen* TERM=tmux* TERM=vt* TERM=rxvt* TERM=linux TERM=dumb TERM=unknown TERM=alacritty TERM=foot TERM=wezterm
		TERM_PROGRAM* TERM_SESSION_ID TERM_FEATURES TERMCAP COLORTERM COLORFGBG TMUX TMUX_* STY WINDOWID ZELLIJ* ITERM_*
		KITTY_* ALACRITTY_* WEZTERM_* KONSOLE_* GNOME_TERMINAL_* VTE_VERSION VSCODE_* WT_SESSION
		SSH_CLIENT SSH_CONNECTION SSH_TTY SSH_ORIGINAL_COMMAND GPG_TTY XDG_SESSION_* XDG_VTNR XDG_SEAT
		INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID MEMORY_PRESSURE_* ENVIRONMENT=BATCH
	`)
	// forWeb are mrt's own settings for the web, which hold its tokens. They are withheld too.
	forWeb = []string{"MRT_HTTP_TOKENS", "MRT_HTTP_ATTEMPTS"}
	// uncompared are passed on but not compared, since they only tell a process about its machine or its credentials.
	uncompared = strings.Fields(`
		HOSTNAME SHELL TMPDIR GOMEMLIMIT DISPLAY WAYLAND_DISPLAY XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS XPC_FLAGS XPC_SERVICE_NAME WSL_INTEROP
		SLURM_* SLURMD_* SRUN_* SALLOC_* SBATCH_* PMI_FD PMI_JOBID PMI_RANK PMI_SIZE PMIX_* CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL
		SSH_AUTH_SOCK SSH_AGENT_PID SSH_ASKPASS* KRB5CCNAME XAUTHORITY SECURITYSESSIONID MRT_CONFIG MRT_S3_TIMEOUT MRT_S3_REQUESTER_PAYS
		AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_SECURITY_TOKEN AWS_CREDENTIAL_EXPIRATION AWS_SESSION_EXPIRATION AWS_CONTAINER_*
		AWS_MAX_ATTEMPTS AWS_REQUEST_CHECKSUM_CALCULATION
	`)
	// chosen are the Slurm variables that are compared after all, since the user sets them and a script may choose its work by them.
	chosen = strings.Fields(`SLURM_ARRAY_TASK_* SLURM_JOB_NAME SLURM_SUBMIT_DIR`)
)

func isListed(list []string, variable string) bool {
	return slices.ContainsFunc(list, func(entry string) bool {
		prefix, isPrefix := strings.CutSuffix(entry, "*")
		return isPrefix && strings.HasPrefix(variable, prefix) || variable == entry || !strings.Contains(entry, "=") && strings.HasPrefix(variable, entry+"=")
	})
}

func isWithheld(variable string) bool {
	return isListed(withheld, variable) || isListed(forWeb, variable)
}

// Environ returns the variables that user code inherits, as NAME=value.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), isWithheld)
}

// IsCompared reports whether a change of a variable, given as NAME=value, prevents the reuse of a result.
func IsCompared(variable string) bool {
	return !isWithheld(variable) && (!isListed(uncompared, variable) || isListed(chosen, variable))
}
