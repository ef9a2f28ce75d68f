package kubernetes

import (
	"context"
	"fmt"
	"slices"

	"github.com/mrt/mrt/runtime/internal/cluster"
)

// Diagnose watches a node's pod until the pod answers or Kubernetes says why it cannot. It has to wait, since a pod's
// status lags behind the pod's end.
func (l *launcher) Diagnose(ctx context.Context, node string) cluster.Diagnosis {
	name := l.preparedPod(node)
	var silent, unexplained stopwatch
	for {
		pods, err := l.poller.list(ctx)
		if err != nil { // Prepare will meet the same error, and end the job with it
			return cluster.Diagnosis{Disrupted: true, Reason: err.Error()}
		}
		at := slices.IndexFunc(pods, func(p pod) bool { return p.Metadata.Name == name })
		if at < 0 {
			return cluster.Diagnosis{Disrupted: true, Reason: "pod " + name + " has been deleted"}
		}
		p := pods[at]
		t := p.problem()
		switch {
		case p.stranded() && t.kind == failed && t.reason != outOfMemory && !unexplained.reached(l.limits.status):
			// The kubelet says that it has evicted a pod only once all of its containers have stopped.
		case t.kind == disrupted, p.ended(), p.stranded():
			return cluster.Diagnosis{Disrupted: t.kind == disrupted, Reason: "Kubernetes says " + t.String(), Remedy: t.remedy()}
		case l.answers(ctx, name):
			return cluster.Diagnosis{}
		case p.onLostNode():
			// Kubernetes itself would wait five minutes more before it replaced the pod.
			_ = l.replace(ctx, name) // if that is forbidden, Prepare says so
			return cluster.Diagnosis{Disrupted: true, Reason: "pod " + name + " is on a node that is not ready, and is replaced"}
		case silent.reached(l.limits.deadPod):
			// The pod's node is healthy, so a task may have overloaded the pod.
			_ = l.replace(ctx, name)
			return cluster.Diagnosis{Reason: fmt.Sprintf("pod %s did not answer for %v", name, l.limits.deadPod)}
		}
	}
}

func (l *launcher) answers(ctx context.Context, pod string) bool {
	_, err := l.kubectl.ask(ctx, nil, inPod(pod, "/bin/sh", "-c", ":")...)
	return err == nil
}
