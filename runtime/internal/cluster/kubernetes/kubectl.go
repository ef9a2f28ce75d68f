package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mrt/mrt/runtime/spec"
)

// requestLimit is the timeout of every kubectl command that is not a file transfer.
const requestLimit = 20 * time.Second

// A kubectl runs that program in the spec's context and namespace. Using the program, and not a client library,
// supports every cloud's way of signing in.
type kubectl struct{ options []string }

func newKubectl(k spec.Kubernetes) (c kubectl) {
	if k.Context != "" {
		c.options = append(c.options, "--context="+k.Context)
	}
	if k.Namespace != "" {
		c.options = append(c.options, "--namespace="+k.Namespace)
	}
	return c
}

// A kubectlError is what kubectl printed when it failed.
type kubectlError string

func (c kubectlError) Error() string { return string(c) }

// fromCommand reports whether kubectl exec reached its pod, and the command failed there.
func (c kubectlError) fromCommand() bool {
	return strings.Contains(string(c), "command terminated with exit code")
}

// isForbidden reports whether a request failed because the user lacks the rights. The error of kubectl exec may lack
// the word "Forbidden".
func isForbidden(err error) bool {
	return isReason(err, "Forbidden") || err != nil && strings.Contains(err.Error(), " is forbidden: ")
}

// isReason reports whether the API server has refused a request for one of its own reasons, such as NotFound.
func isReason(err error, reason string) bool {
	return err != nil && strings.Contains(err.Error(), "("+reason+")")
}

// ask runs kubectl under requestLimit, and returns what it prints. Input may be nil.
func (c kubectl) ask(ctx context.Context, input io.Reader, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	return c.run(ctx, input, args...)
}

func (c kubectl) run(ctx context.Context, input io.Reader, args ...string) ([]byte, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "kubectl", slices.Concat(c.options, args)...)
	// In a process group of its own, kubectl does not get the terminal's Ctrl-C, and so can still delete the Job.
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay, cmd.SysProcAttr = input, &stderr, time.Second, &syscall.SysProcAttr{Setpgid: true}
	printed, err := cmd.Output()
	if err != nil {
		lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
		return nil, kubectlError(fmt.Sprintf("kubectl %s: %.1000s", args[0], cmp.Or(strings.Join(lines[max(len(lines)-3, 0):], "; "), err.Error())))
	}
	return printed, nil
}

// inPod returns the arguments that run a command in a pod, with its standard streams.
func inPod(pod string, command ...string) []string {
	return append([]string{"exec", "--stdin", "--quiet", "--container=" + container, "pod/" + pod, "--"}, command...)
}
