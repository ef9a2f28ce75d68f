package kubernetes

import (
	"fmt"
	"slices"
	"strings"
)

// A pod holds the fields of a Kubernetes Pod that mrt reads.
type pod struct {
	Metadata struct {
		Name              string
		Annotations       map[string]string
		DeletionTimestamp string
	}
	Status struct {
		Phase, Reason, Message string
		Conditions             []struct{ Type, Status, Reason, Message string }
		InitContainerStatuses  []containerStatus
		ContainerStatuses      []containerStatus
	}
}

type containerStatus struct {
	Name  string
	State struct {
		Running             *struct{}
		Waiting, Terminated containerState
	}
}

type containerState struct {
	Reason, Message string
	ExitCode        int
}

func (p *pod) index() string {
	return p.Metadata.Annotations["batch.kubernetes.io/job-completion-index"]
}

// worker returns the status of mrt's container, which is empty until the kubelet reports it.
func (p *pod) worker() containerStatus {
	for _, c := range p.Status.ContainerStatuses {
		if c.Name == container {
			return c
		}
	}
	return containerStatus{}
}

func (p *pod) running() bool {
	return p.Status.Phase == "Running" && !p.ended() && p.worker().State.Running != nil
}

// ended reports whether the Job will replace the pod.
func (p *pod) ended() bool { return p.Status.Phase == "Failed" || p.Metadata.DeletionTimestamp != "" }

// stranded reports whether mrt's container has exited while another container keeps the pod alive, so that the Job does
// not replace it.
func (p *pod) stranded() bool { return !p.ended() && p.worker().State.Terminated.ExitCode != 0 }

// onLostNode reports whether the control plane has marked the pod as not ready, although the kubelet last reported its
// containers as ready. That happens when the pod's node fails. The Role does not let mrt ask about the node itself.
func (p *pod) onLostNode() bool {
	status := map[string]string{}
	for _, c := range p.Status.Conditions {
		status[c.Type] = c.Status
	}
	return status["Ready"] == "False" && status["ContainersReady"] == "True"
}

// problem returns Kubernetes' reason why the pod does not run, if it has one.
func (p *pod) problem() podProblem {
	status := p.Status
	// The kubelet evicts first the pods that use the most disk beyond their request, and a task that fills one node's disk
	// would fill the next one's too. Memory is another matter, since mrt's container cannot use more than it requests.
	if status.Reason == "Evicted" && strings.Contains(status.Message, "low on resource: ephemeral-storage") {
		return podProblem{failed, status.Reason, status.Message}
	}
	for _, c := range status.Conditions {
		switch {
		case c.Type == "DisruptionTarget" && c.Status == "True":
			return podProblem{disrupted, c.Reason, c.Message}
		case c.Type == "PodScheduled" && c.Status == "False":
			return podProblem{queued, c.Reason, c.Message}
		}
	}
	switch {
	case status.Reason == "DeadlineExceeded", status.Reason == "Evicted" && strings.Contains(status.Message, "exceed"):
		// The pod has exceeded one of its own limits.
		return podProblem{failed, status.Reason, status.Message}
	case status.Reason != "":
		// The node has rejected the pod, or is shutting down.
		return podProblem{disrupted, status.Reason, status.Message}
	case p.Metadata.DeletionTimestamp != "" && p.worker().State.Terminated.Reason != outOfMemory:
		return podProblem{disrupted, "Deleted", ""}
	case p.worker().State.Terminated.ExitCode != 0:
		return exitOf(p.worker())
	}
	for _, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if c.State.Terminated.ExitCode != 0 {
			t := exitOf(c)
			if t.kind == failed && !p.ended() { // the kubelet may start a sidecar again
				t.kind = uncertain
			}
			return t
		}
		if waiting := c.State.Waiting; !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason) {
			return podProblem{kindOfWait(waiting), waiting.Reason, waiting.Message}
		}
	}
	return podProblem{}
}

func exitOf(c containerStatus) podProblem {
	exit := c.State.Terminated
	t := podProblem{failed, exit.Reason, strings.TrimSpace(fmt.Sprintf("container %s exited with status %d. %s", c.Name, exit.ExitCode, exit.Message))}
	// These are the reasons that containerd and the kubelet give for a container that has vanished, as after a reboot.
	if exit.Reason == "Unknown" || exit.Reason == "ContainerStatusUnknown" {
		t.kind = disrupted
	}
	return t
}
