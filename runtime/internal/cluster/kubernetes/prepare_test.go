package kubernetes

import (
	"slices"
	"strings"
	"testing"
)

const pullFailed = `failed to pull and unpack image "docker.io/team/ratelimit:429": `

func TestPrepare(t *testing.T) {
	var (
		a, b      = list(runningPod("a")), list(runningPod("b"))
		notFound  = waitingPod("ErrImagePull", pullFailed+"docker.io/team/ratelimit:429: not found")
		timedOut  = list(waitingPod("ErrImagePull", pullFailed+"dial tcp: i/o timeout"))
		stranded  = podJSON("a", "Running", containers(exited(outOfMemory, 137), alive))
		noTool    = "!sh: chmod: not found; command terminated with exit code 127"
		noStart   = func(l *limits) { l.start = 0 }
		noNewNode = func(l *limits) { l.newNode = 0 }
	)
	for _, c := range []struct {
		name string
		replies
		impatient            func(*limits)
		served               bool
		pod, deleted, notice string
		err                  string
	}{
		{name: "no node has room", impatient: noStart, pod: "a", notice: "pod a waits; Kubernetes says Unschedulable",
			replies: replies{get: []string{list(), list(podJSON("a", "Pending", condition("PodScheduled", "False", "Unschedulable"))), a}}},
		{name: "a new node turns the pod away", impatient: noStart, pod: "b", notice: "pod a has ended; Kubernetes says OutOfcpu",
			replies: replies{get: []string{list(podJSON("a", "Failed", reason("OutOfcpu", "Pod was rejected"))), b}}},
		{name: "the first pod is preempted", impatient: noStart, pod: "b", notice: "PreemptionByScheduler",
			replies: replies{get: []string{list(podJSON("a", "Failed", condition("DisruptionTarget", "True", "PreemptionByScheduler"), containers(exited("Error", 1)))), b}}},
		{name: "a new node answers late", pod: "a", notice: "pod a does not answer yet",
			replies: replies{get: []string{a}, exec: append(slices.Repeat([]string{noCertificate, "!error dialing backend: No agent available"}, mostFailedInstalls), "")}},
		{name: "the first node never answers", impatient: noNewNode, err: "check that the API server can reach its node's kubelet",
			replies: replies{get: []string{a}, exec: []string{noCertificate}}},
		{name: "a later node never answers", impatient: noNewNode, served: true, pod: "b", deleted: "pod/a", notice: "the pod is replaced",
			replies: replies{get: []string{a, b}, exec: []string{noCertificate, ""}}},
		{name: "the Role lacks exec", err: "the Role must allow pods/exec",
			replies: replies{get: []string{a}, exec: []string{`!error: pods "a" is forbidden: User "u" cannot create resource "pods/exec"`}}},
		{name: "the image lacks a tool", err: "the image must have", replies: replies{get: []string{a}, exec: []string{noTool}}},

		{name: "a pull is throttled", impatient: noStart, pod: "a", notice: "pull QPS exceeded",
			replies: replies{get: []string{list(waitingPod("ErrImagePull", "pull QPS exceeded")), list(waitingPod("ImagePullBackOff", `Back-off pulling image "i"`)), a}}},
		{name: "a registry is away for a while", pod: "a", notice: "i/o timeout", replies: replies{get: []string{timedOut, timedOut, a}}},
		{name: "a registry stays away", impatient: noStart, err: "pod a has not started in", replies: replies{get: []string{timedOut}}},
		{name: "the image is wrong", err: "pod a cannot start; check kubernetes.image", replies: replies{get: []string{list(notFound)}}},
		{name: "one node cannot pull", impatient: noStart, pod: "a", replies: replies{get: []string{list(notFound, ofAnotherNode(runningPod("b"))), a}}},
		{name: "an image that has run is missing for a while", served: true, pod: "a", replies: replies{get: []string{list(notFound), a}}},
		{name: "an image that has run stays missing", impatient: noStart, served: true, err: "submit again to resume", replies: replies{get: []string{list(notFound)}}},

		{name: "a sidecar outlives mrt", impatient: noStart, served: true, pod: "b", deleted: "pod/a", notice: "pod a has ended; Kubernetes says OOMKilled",
			replies: replies{get: []string{list(stranded), list(deleting(stranded)), list(deleting(stranded), runningPod("b"))}}},
		{name: "the Role lacks delete", served: true, deleted: "pod/a", err: "the Role must allow deleting pods",
			replies: replies{get: []string{list(stranded)}, delete: []string{"!Error from server (Forbidden): no"}}},
		{name: "mrt cannot start beside a sidecar", err: "StartError: container mrt exited with status 128",
			replies: replies{get: []string{list(podJSON("a", "Running", containers(exited("StartError", 128), alive)))}}},
		{name: "a sidecar is started again", pod: "a", notice: "container proxy exited",
			replies: replies{get: []string{list(podJSON("a", "Pending", `"initContainerStatuses": [{"name": "proxy", "state": {`+exited("Error", 1)+`}}]`)), a}}},
		{name: "mrt outlives a sidecar", pod: "a", notice: "pod a still runs",
			replies: replies{get: []string{list(podJSON("a", "Running", containers(alive, exited("Error", 1))))}}},

		{name: "the API server is away for a while", pod: "a", notice: "out of reach", replies: replies{get: []string{noServer, noServer, a}}},
		{name: "the API server stays away", impatient: func(l *limits) { l.outage = 0 }, err: "cannot be listed", replies: replies{get: []string{noServer}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStandIn(t, c.replies, c.impatient)
			s.anyPodRan.Store(c.served)
			switch _, err := s.Prepare(t.Context(), testNode, ""); {
			case (err == nil) != (c.err == ""), err != nil && !strings.Contains(err.Error(), c.err):
				t.Errorf("got the error %v, want %q", err, c.err)
			case err == nil && s.preparedPod(testNode) != c.pod:
				t.Errorf("got pod %s, want %s", s.preparedPod(testNode), c.pod)
			}
			if s.deleted() != c.deleted {
				t.Errorf("deleted %q, want %q", s.deleted(), c.deleted)
			}
			if !strings.Contains(strings.Join(s.notices, "\n"), c.notice) {
				t.Errorf("got the notices %q, want %q", s.notices, c.notice)
			}
		})
	}
}

func TestKindOfWait(t *testing.T) {
	for want, all := range map[problemKind][][2]string{
		queued: {
			{"ErrImagePull", pullFailed + "unexpected status code https://registry/v2/: 429 Too Many Requests"},
			{"ErrImagePull", "toomanyrequests: Rate exceeded"},
			{"ErrImagePull", "[401 Unauthorized, pull QPS exceeded]"},
			{"ImagePullBackOff", `Back-off pulling image "i": ErrImagePull: pull QPS exceeded`},
		},
		uncertain: {
			{"ErrImagePull", pullFailed + "503 Service Unavailable"},
			{"ErrImagePull", pullFailed + "lookup registry: server misbehaving"},
			{"ImagePullBackOff", `Back-off pulling image "i"`},
			{"RegistryUnavailable", "image pull failed for i because the registry is unavailable"},
			{"CreateContainerConfigError", "failed to sync secret cache: timed out waiting for the condition"},
			{"CreateContainerError", "context deadline exceeded"},
			{"CrashLoopBackOff", "back-off 10s restarting failed container"},
		},
		permanent: {
			{"ErrImagePull", pullFailed + "pull access denied, repository does not exist or may require authorization"},
			{"ErrImagePull", pullFailed + "lookup nowhere: no such host"},
			{"ErrImagePull", pullFailed + "failed to fetch anonymous token: unexpected status: 403 Forbidden"},
			{"ErrImagePull", pullFailed + "no match for platform in manifest: not found"},
			{"ImagePullBackOff", `Back-off pulling image "i": ErrImagePull: reading manifest 1 in i: manifest unknown`},
			{"InvalidImageName", `Failed to apply default image tag "I"`},
			{"CreateContainerConfigError", `secret "s" not found`},
		},
	} {
		for _, c := range all {
			if got := kindOfWait(containerState{Reason: c[0], Message: c[1]}); got != want {
				t.Errorf("%q: got kind %d, want %d", c, got, want)
			}
		}
	}
}
