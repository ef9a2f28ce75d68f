package cachekey

import (
	"path"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/spec"
)

// incidental lists the variables that differ between any two shells, logins or allocations.
// A test keeps the list in docs/recovery.md the same.
var incidental = strings.Fields(`
	_ PWD OLDPWD SHLVL SHELL PS1 PS2 PS3 PS4 PROMPT_COMMAND HISTFILE HISTSIZE HISTFILESIZE HISTCONTROL
	LS_COLORS LSCOLORS MAIL MAKEFLAGS MAKELEVEL MAKE_TERM* MFLAGS SUDO_* DIRENV_*
	TERM TERM_* TERMCAP COLORTERM COLORFGBG COLUMNS LINES TMUX TMUX_* STY WINDOW WINDOWID ZELLIJ* ITERM_*
	KITTY_* ALACRITTY_* WEZTERM_* KONSOLE_* GNOME_TERMINAL_* VTE_VERSION VSCODE_* WT_SESSION STARSHIP_* ATUIN_*
	SSH_* GPG_TTY KRB5CCNAME DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_SESSION_* XDG_RUNTIME_DIR XDG_VTNR XDG_SEAT
	DBUS_SESSION_BUS_ADDRESS MOTD_SHOWN SECURITYSESSIONID XPC_* WSL_INTEROP
	INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID MEMORY_PRESSURE_* HOSTNAME TMPDIR
	SLURM_* SLURMD_* SRUN_* SALLOC_* SBATCH_* ENVIRONMENT PMI_* PMIX_* CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL
	AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_SECURITY_TOKEN AWS_*_EXPIRATION AWS_CONTAINER_* AWS_MAX_ATTEMPTS
	MRT_CONFIG MRT_S3_TIMEOUT GOMEMLIMIT
`)

// isIncidental makes two exceptions to the list. A script chooses its work by the index of a job array.
// Sbatch sets ENVIRONMENT to BATCH, and any other value is the user's.
func isIncidental(name, value string) bool {
	if name == "SLURM_ARRAY_TASK_ID" || name == "ENVIRONMENT" && value != "BATCH" {
		return false
	}
	return matchesAny(incidental, name)
}

func isSignIn(name string) bool {
	return strings.HasPrefix(name, "AWS_") && matchesAny(incidental, name)
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // the spec lets no bad pattern through
		return matched
	})
}

// Variables hashes what user code inherits from an environment, apart from what the spec's [env] replaces.
// Those of runtime.ignore_env are recorded too, since a later job may not ignore them.
func Variables(environ []string, replaced map[string]string) map[string]desc.Key {
	variables := map[string]desc.Key{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if _, isReplaced := replaced[name]; !isReplaced && !isIncidental(name, value) {
			variables[name] = desc.NewHasher().Add(name, value).Key()
		}
	}
	return variables
}

// podEnviron stands for what tasks inherit in a pod, which is nothing of the driver's.
func podEnviron(k spec.Kubernetes) []string {
	template, _ := disk.FS{}.ReadFile(k.PodTemplate) // there may be none; the launcher refuses one that cannot be read
	return []string{"kubernetes.image=" + k.Image, "kubernetes.service_account=" + k.ServiceAccount, "kubernetes.pod_template=" + string(template)}
}
