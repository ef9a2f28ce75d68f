// Package kubernetes gets a job's nodes as the pods of an Indexed Job, and starts each worker process with kubectl
// exec. One of mrt's nodes is one index of the Job, so it outlives the pods that serve that index.
package kubernetes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mrt/mrt/runtime/internal/cluster"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/spec"
)

// The Job's deadline is a lease, which the driver keeps extending. If the driver dies, Kubernetes itself ends the pods,
// even those that never started, and then deletes the Job.
const (
	leaseTime  = 45 * time.Second
	renewEvery = 10 * time.Second
)

// limits say how long the launcher waits for Kubernetes.
type limits struct {
	poll    time.Duration // between two polls
	outage  time.Duration // for an API server that is out of reach
	start   time.Duration // for a pod that cannot start yet; the kubelet pauses for up to five minutes between its tries
	newNode time.Duration // for a pod's first answer, which needs the kubelet's certificate and often a tunnel to its node
	deadPod time.Duration // for a later answer; Kubernetes needs nearly a minute to notice a dead node
	status  time.Duration // for the reason why a container was stopped
}

var defaultLimits = limits{
	poll: time.Second, outage: 10 * time.Minute, start: 10 * time.Minute, newNode: 5 * time.Minute, deadPod: 90 * time.Second, status: 5 * time.Second,
}

type launcher struct {
	spec      *spec.Spec
	name      string // the name of the Job
	kubectl   kubectl
	limits    limits
	files     workerFiles
	poller    podPoller
	requested bool // the Job has been requested, so it may exist
	leasing   sync.WaitGroup
	anyPodRan atomic.Bool // some pod has run, so the image and the settings are sound
	pods      sync.Map    // the name of each node's latest pod
}

// New returns a launcher for a job with an id, whose pods will run the executable worker.
func New(s *spec.Spec, id, worker string) (cluster.DiagnosingLauncher, error) {
	if _, err := exec.LookPath("kubectl"); err != nil {
		return nil, errors.New(`runtime.executor is "kubernetes", but kubectl is not on PATH: install it, or choose "local"`)
	}
	files, err := workerFilesOf(worker, s.Kubernetes.Arch)
	return &launcher{spec: s, name: "mrt-" + id, kubectl: newKubectl(s.Kubernetes), limits: defaultLimits, files: files}, err
}

func (l *launcher) Acquire(ctx context.Context, waiting func(notice string)) (a cluster.Allocation, err error) {
	manifest, err := l.jobOf(ctx)
	if err != nil {
		return a, err
	}
	l.requested = true
	if err := l.create(ctx, manifest); err != nil {
		l.requested = ctx.Err() != nil
		return a, fmt.Errorf("no Kubernetes Job; check kubectl's context, its Role and [kubernetes]. %w", err)
	}
	l.poller = podPoller{kubectl: l.kubectl, limits: l.limits, job: l.name, notice: waiting, explained: time.Now()}
	l.leasing.Go(func() { l.keepLease(ctx, manifest, waiting) })
	waiting("")
	a = cluster.Allocation{Elastic: true, Terms: cluster.Terms{Scheduler: "Kubernetes", Allocation: "Kubernetes Job " + l.name, Launch: "connection"}}
	a.CPUs, _, a.Memory = plan.PodResources(l.spec)
	for index := range l.spec.Kubernetes.Pods {
		a.Nodes = append(a.Nodes, fmt.Sprint(l.name, "-", index))
	}
	return a, nil
}

func (l *launcher) create(ctx context.Context, manifest []byte) error {
	_, err := l.kubectl.ask(ctx, bytes.NewReader(manifest), "create", "--filename=-")
	return err
}

// keepLease extends the Job's deadline until ctx ends. It creates the Job again if that has gone, as it has after a
// long outage.
func (l *launcher) keepLease(ctx context.Context, manifest []byte, notice func(string)) {
	// The deadline counts from the Job's start, which a queue such as Kueue may move. The cluster's clock is not
	// trusted, so a new start is timed by the driver's clock.
	var start, told string
	began, looked := time.Now(), time.Now()
	for pause := renewEvery; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		asked, news := time.Now(), ""
		patch := fmt.Sprintf(`{"spec": {"activeDeadlineSeconds": %d}}`, int((time.Since(began.Round(0)) + leaseTime).Seconds()))
		printed, err := l.kubectl.ask(ctx, nil, "patch", "job/"+l.name, "--type=merge", "--patch="+patch, "--output=jsonpath={.spec.suspend} {.status.startTime}")
		switch suspended, now, _ := strings.Cut(string(printed), " "); {
		case isReason(err, "NotFound"):
			if err = l.create(ctx, manifest); err == nil {
				began, news = asked, "had gone, and is made again; to stop the job, use mrt kill"
			}
		case isForbidden(err):
			news = "will end, as its deadline cannot be moved: " + err.Error()
		case suspended == "true":
			began, news = asked, "is suspended, so the job waits"
		case err == nil && now != start:
			began, start = looked, now
		}
		if news != told && news != "" {
			notice("the Kubernetes Job " + l.name + " " + news)
		}
		told, pause = news, l.limits.poll
		if err == nil {
			looked, pause = asked, renewEvery
		}
	}
}

// preparedPod returns the name of the pod that was last prepared for a node.
func (l *launcher) preparedPod(node string) string {
	name, _ := l.pods.Load(node)
	return name.(string)
}

func (l *launcher) Command(node string, args ...string) *exec.Cmd {
	return exec.Command("kubectl", slices.Concat(l.kubectl.options, inPod(l.preparedPod(node), args...))...)
}

// Check never fails, since Kubernetes replaces every pod that ends.
func (l *launcher) Check(context.Context) error { return nil }

func (l *launcher) Release() {
	const limit = 3 * time.Second // if the deletion takes longer, the lease ends the Job
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	l.leasing.Wait()
	if l.requested {
		_, _ = l.kubectl.ask(ctx, nil, "delete", "job/"+l.name, "--wait=false", "--ignore-not-found")
	}
}
