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

// eventsEvery is how often the Job's events are fetched to explain a wait. Only the events tell of an exceeded quota or
// a missing service account.
const eventsEvery = 5 * time.Second

// A podPoller polls the Job's pods on behalf of all the goroutines that wait for one, and tells the user why pods are not
// running.
type podPoller struct {
	kubectl  kubectl
	limits   limits
	job      string
	notice   func(string)
	notified sync.Map // the kinds of notice that were given

	mu                sync.Mutex
	pods              []pod
	listed            time.Time // when the request that returned pods was made
	polled, explained time.Time
	outage            stopwatch
}

// list returns the pods as they were at some time after the call began. While the API server is out of reach, it waits.
func (o *podPoller) list(ctx context.Context) ([]pod, error) {
	called := time.Now()
	o.mu.Lock()
	defer o.mu.Unlock()
	for !o.listed.After(called) {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Until(o.polled.Add(o.limits.poll))):
		}
		o.polled = time.Now()
		var list struct{ Items []pod }
		printed, err := o.kubectl.ask(ctx, nil, "get", "pods", "--selector=batch.kubernetes.io/job-name="+o.job, "--output=json")
		if err == nil {
			err = json.Unmarshal(printed, &list)
		}
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil:
			o.pods, o.listed, o.outage = list.Items, o.polled, stopwatch{}
			o.notified.Delete("outage")
			o.explain(ctx)
		case isForbidden(err), o.outage.reached(o.limits.outage):
			return nil, fmt.Errorf("the job's pods cannot be listed; submit again to resume. %w", err)
		default:
			o.notifyOnce("outage", "Kubernetes is out of reach, and is tried again: "+err.Error())
		}
	}
	return o.pods, nil
}

func (o *podPoller) explain(ctx context.Context) {
	for _, p := range o.pods {
		switch name, t := p.Metadata.Name, p.problem(); {
		case t.reason == "":
		case p.ended(), p.stranded():
			o.notifyOnce(name, fmt.Sprintf("pod %s has ended; Kubernetes says %s", name, t))
		case p.running():
			o.notifyOnce(t.reason, fmt.Sprintf("pod %s still runs; Kubernetes says %s", name, t))
		default:
			o.notifyOnce(t.reason, fmt.Sprintf("pod %s waits; Kubernetes says %s", name, t))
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
	printed, _ := o.kubectl.ask(ctx, nil, "get", "events", "--field-selector=type=Warning", "--output=json") // events only explain a wait, so errors are ignored
	_ = json.Unmarshal(printed, &events)
	for _, e := range events.Items {
		if strings.HasPrefix(e.InvolvedObject.Name, o.job) && slices.Contains([]string{"FailedCreate", "FailedMount", "FailedCreatePodSandBox"}, e.Reason) {
			o.notifyOnce(e.Reason, fmt.Sprintf("%s waits; Kubernetes says %s: %s", e.InvolvedObject.Name, e.Reason, e.Message))
		}
	}
}

// notifyOnce gives a notice, unless one of the same kind has been given.
func (o *podPoller) notifyOnce(kind, notice string) {
	if _, told := o.notified.LoadOrStore(kind, true); !told {
		o.notice(notice)
	}
}
