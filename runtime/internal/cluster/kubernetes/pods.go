package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// A pod is what mrt reads of one.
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

func (p *pod) running() bool {
	return p.Status.Phase == "Running" && p.Metadata.DeletionTimestamp == "" &&
		slices.ContainsFunc(p.Status.ContainerStatuses, func(c containerStatus) bool { return c.Name == container && c.State.Running != nil })
}

// hopeless lists the reasons for waiting that only the user can lift.
var hopeless = []string{"ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError", "CreateContainerError", "StartError", "Error"}

// trouble returns Kubernetes' reason why the pod does not run, if it has one, and that with its message.
func (p *pod) trouble() (reason, explained string) {
	said := func(reason, message string) (string, string) {
		return reason, strings.TrimSuffix(reason+": "+message, ": ")
	}
	if p.Status.Reason != "" {
		return said(p.Status.Reason, p.Status.Message)
	}
	for _, c := range p.Status.Conditions {
		if c.Type == "PodScheduled" && c.Status == "False" || c.Type == "DisruptionTarget" && c.Status == "True" {
			return said(c.Reason, c.Message)
		}
	}
	if p.Metadata.DeletionTimestamp != "" {
		return said("Deleted", "")
	}
	for _, c := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		if ended := c.State.Terminated; ended.ExitCode != 0 {
			return said(ended.Reason, strings.TrimSpace(fmt.Sprintf("container %s exited with status %d. %s", c.Name, ended.ExitCode, ended.Message)))
		}
		if waiting := c.State.Waiting; !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason) {
			return said(waiting.Reason, waiting.Message)
		}
	}
	return "", ""
}

const (
	lookEvery = time.Second
	// eventsEvery is how often a wait is explained by the Job's events, which alone tell of a quota or a missing account.
	eventsEvery = 5 * time.Second
	// outageLimit is how long the API server may be out of reach.
	outageLimit = 10 * time.Minute
)

// A lookout lists the pods for all who wait for one, and tells the user why they wait.
type lookout struct {
	kubectl kubectl
	job     string
	notice  func(string)

	mu                         sync.Mutex
	pods                       []pod
	looked, reached, explained time.Time
	told                       map[string]bool
}

// look returns the pods as they were at some time after the call. While the API server is out of reach, there are none.
func (o *lookout) look(ctx context.Context) ([]pod, error) {
	called := time.Now()
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.looked.After(called) {
		return o.pods, nil
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(time.Until(o.looked.Add(lookEvery))):
	}
	o.looked, o.pods = time.Now(), nil
	var list struct{ Items []pod }
	printed, err := o.kubectl.ask(ctx, nil, "get", "pods", "--selector=batch.kubernetes.io/job-name="+o.job, "--output=json")
	if err == nil {
		err = json.Unmarshal(printed, &list)
	}
	switch {
	case isReason(err, "Forbidden"), err != nil && time.Since(o.reached) > outageLimit:
		return nil, fmt.Errorf("the job's pods cannot be listed; submit again to resume. %w", err)
	case err != nil:
		o.tell("outage", "Kubernetes is out of reach, and is tried again: "+err.Error())
		return nil, ctx.Err()
	}
	o.pods, o.reached = list.Items, time.Now()
	delete(o.told, "outage")
	o.explain(ctx)
	return o.pods, nil
}

func (o *lookout) explain(ctx context.Context) {
	for _, p := range o.pods {
		if reason, explained := p.trouble(); p.Status.Phase == "Pending" && reason != "" {
			o.tell(reason, fmt.Sprintf("pod %s waits; Kubernetes says %s", p.Metadata.Name, explained))
		} else if reason != "" {
			o.tell(p.Metadata.Name, fmt.Sprintf("pod %s has ended; Kubernetes says %s", p.Metadata.Name, explained))
		}
	}
	if time.Since(o.explained) < eventsEvery {
		return
	}
	o.explained = time.Now()
	var events struct {
		Items []struct {
			Reason, Message string
			InvolvedObject  struct{ Name string }
		}
	}
	printed, _ := o.kubectl.ask(ctx, nil, "get", "events", "--field-selector=type=Warning", "--output=json") // they only explain
	_ = json.Unmarshal(printed, &events)
	for _, e := range events.Items {
		if strings.HasPrefix(e.InvolvedObject.Name, o.job) && slices.Contains([]string{"FailedCreate", "FailedMount", "FailedCreatePodSandBox"}, e.Reason) {
			o.tell(e.Reason, fmt.Sprintf("%s waits; Kubernetes says %s: %s", e.InvolvedObject.Name, e.Reason, e.Message))
		}
	}
}

// tell gives one notice of each kind.
func (o *lookout) tell(kind, notice string) {
	if !o.told[kind] {
		o.told[kind] = true
		o.notice(notice)
	}
}
