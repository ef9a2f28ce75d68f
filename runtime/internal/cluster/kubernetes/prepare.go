package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// mostFailedInstalls is how often copying mrt into a pod that answers may fail, before the pod is replaced.
const mostFailedInstalls = 3

// A stopwatch measures how long a condition has lasted. It starts at the first call of reached, and the zero value has
// not started.
type stopwatch struct{ since time.Time }

func (s *stopwatch) reached(limit time.Duration) bool {
	if s.since.IsZero() {
		s.since = time.Now()
	}
	return time.Since(s.since) >= limit
}

// A pendingPod is what is known of a pod that is not ready for a worker process yet.
type pendingPod struct {
	problem        podProblem
	stuck          stopwatch
	silent         stopwatch
	failedInstalls int
}

func (l *launcher) Prepare(ctx context.Context, node, _ string) ([]string, error) {
	index, candidates := strings.TrimPrefix(node, l.name+"-"), map[string]*pendingPod{}
	for {
		pods, err := l.poller.list(ctx)
		if err != nil {
			return nil, err
		}
		noneRuns := !slices.ContainsFunc(pods, func(p pod) bool { return p.running() })
		for _, p := range pods {
			name, ready := p.Metadata.Name, false
			if p.index() != index {
				continue
			}
			if candidates[name] == nil {
				candidates[name] = new(pendingPod)
			}
			if p.running() {
				ready, err = l.installWorker(ctx, name, candidates[name])
			} else if err = l.checkStart(p, candidates[name], noneRuns); err == nil && p.stranded() {
				err = l.replace(ctx, name)
			}
			if err != nil {
				return nil, err
			}
			if ready {
				l.anyPodRan.Store(true)
				l.pods.Store(node, name)
				return l.files.command, nil
			}
		}
	}
}

// checkStart returns an error once waiting for a pod to start is of no more use. While other pods run, the job loses
// nothing by waiting.
func (l *launcher) checkStart(p pod, c *pendingPod, noneRuns bool) error {
	const remedy = "check kubernetes.image and kubernetes.pod_template"
	c.problem = p.problem().after(c.problem)
	switch kind := c.problem.kind; {
	case c.problem.reason == "":
		// A container that keeps crashing shows no problem while it is being restarted, so the stopwatch is not reset.
	case !noneRuns, kind == queued, kind == disrupted:
		c.stuck = stopwatch{}
	case kind != uncertain && !l.anyPodRan.Load():
		return fmt.Errorf("pod %s cannot start; %s. Kubernetes says %s", p.Metadata.Name, remedy, c.problem)
	case kind != failed && c.stuck.reached(l.limits.start):
		return fmt.Errorf("pod %s has not started in %v; %s, and submit again to resume. Kubernetes says %s", p.Metadata.Name, l.limits.start, remedy, c.problem)
	}
	return nil
}

// installWorker tries to copy mrt into a running pod, and reports whether it succeeded.
func (l *launcher) installWorker(ctx context.Context, name string, c *pendingPod) (bool, error) {
	err := l.files.install(ctx, l.kubectl, name)
	said, byKubectl := errors.AsType[kubectlError](err)
	var remedy string
	switch {
	case err == nil:
		return true, nil
	case !byKubectl:
		return false, fmt.Errorf("mrt cannot be copied into pod %s: %w", name, err)
	case ctx.Err() != nil:
		return false, ctx.Err()
	case isForbidden(err):
		return false, fmt.Errorf("mrt cannot be copied into pod %s; the Role must allow pods/exec. %w", name, err)
	case said.fromCommand():
		c.silent = stopwatch{}
		c.failedInstalls++
		if c.failedInstalls < mostFailedInstalls {
			return false, nil
		}
		remedy = "the image must have /bin/sh, cat, wc, chmod and mv, and " + home + " must have room"
	case !c.silent.reached(l.limits.newNode):
		l.poller.notifyOnce("silent", fmt.Sprintf("pod %s does not answer yet, as on a node that is new, and is tried again: %v", name, err))
		return false, nil
	default:
		remedy = fmt.Sprintf("it has not answered in %v, so check that the API server can reach its node's kubelet", l.limits.newNode)
	}
	err = fmt.Errorf("mrt cannot be copied into pod %s; %s. %w", name, remedy, err)
	if !l.anyPodRan.Load() {
		return false, err
	}
	l.poller.notifyOnce("unfit "+name, err.Error()+"; the pod is replaced")
	return false, l.replace(ctx, name)
}

// replace deletes a pod, so that the Job makes another. It returns only the error that deleting is forbidden. After any
// other error, the pod appears in the next listing and is deleted then.
func (l *launcher) replace(ctx context.Context, name string) error {
	if _, err := l.kubectl.ask(ctx, nil, "delete", "pod/"+name, "--wait=false"); isForbidden(err) {
		return fmt.Errorf("pod %s cannot be replaced; the Role must allow deleting pods. %w", name, err)
	}
	return nil
}
