package kubernetes

import (
	"strings"
	"testing"
)

func TestDiagnose(t *testing.T) {
	var (
		stopped   = containers(exited("Error", 1))
		byKubelet = condition("DisruptionTarget", "True", "TerminationByKubelet")
		a         = list(runningPod("a"))
		stranded  = list(podJSON("a", "Running", containers(exited("Error", 1), alive)))
		notReady  = list(podJSON("a", "Running", containers(alive), `"conditions": [{"type": "Ready", "status": "False"}, {"type": "ContainersReady", "status": "True"}]`))
		silent    = []string{noCertificate}
	)
	failedPod := func(status ...string) string { return list(podJSON("a", "Failed", status...)) }
	for _, c := range []struct {
		name                    string
		get, exec               []string
		impatient               func(*limits)
		disrupted               bool
		reason, remedy, deleted string
	}{
		{name: "drained", disrupted: true, reason: "EvictionByEvictionAPI",
			get: []string{list(deleting(podJSON("a", "Running", containers(alive), condition("DisruptionTarget", "True", "EvictionByEvictionAPI"))))}},
		{name: "deleted", disrupted: true, reason: "Deleted", get: []string{list(deleting(podJSON("a", "Failed", stopped)))}},
		{name: "gone after an outage", disrupted: true, reason: "has been deleted", get: []string{noServer, list(runningPod("b"))}},
		{name: "the node is short of memory, and says so late", disrupted: true, reason: "TerminationByKubelet", exec: silent,
			get: []string{a, stranded, failedPod(stopped, byKubelet, reason("Evicted", "The node was low on resource: memory. "))}},
		{name: "the node shuts down", disrupted: true, reason: "imminent node shutdown",
			get: []string{failedPod(stopped, reason("Terminated", "Pod was terminated in response to imminent node shutdown."))}},
		{name: "the node has rebooted", disrupted: true, reason: "Unknown", get: []string{failedPod(containers(exited("Unknown", 255)))}},
		{name: "the node is dead", disrupted: true, reason: "not ready", deleted: "pod/a", exec: silent, get: []string{a, a, notReady}},

		{name: "only the worker process has ended", get: []string{a}},
		{name: "the pod is choked", reason: "did not answer", deleted: "pod/a", exec: silent, get: []string{a}, impatient: func(l *limits) { l.deadPod = 0 }},
		{name: "out of memory", reason: "OOMKilled", remedy: "runtime.memory", exec: silent, get: []string{a, failedPod(containers(exited(outOfMemory, 137)))}},
		{name: "out of memory beside a sidecar", reason: "OOMKilled", remedy: "runtime.memory",
			get: []string{list(podJSON("a", "Running", containers(exited(outOfMemory, 137), alive)))}},
		{name: "out of memory, and deleted since", reason: "OOMKilled", remedy: "runtime.memory",
			get: []string{list(deleting(podJSON("a", "Failed", containers(exited(outOfMemory, 137)))))}},
		{name: "killed beside a sidecar", reason: "container mrt exited", get: []string{stranded}, impatient: func(l *limits) { l.status = 0 }},
		{name: "over its own limit of disk", reason: "Evicted", remedy: "ephemeral-storage",
			get: []string{failedPod(containers(exited("ContainerStatusUnknown", 137)), reason("Evicted", `Usage of EmptyDir volume "mrt" exceeds the limit "1Gi". `))}},
		{name: "the node's disk is full", reason: "Evicted", remedy: "ephemeral-storage",
			get: []string{failedPod(stopped, byKubelet, reason("Evicted", "The node was low on resource: ephemeral-storage. "))}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStandIn(t, replies{get: c.get, exec: c.exec}, c.impatient)
			s.pods.Store(testNode, "a")
			got := s.Diagnose(t.Context(), testNode)
			if got.Disrupted != c.disrupted || !strings.Contains(got.Reason, c.reason) || !strings.Contains(got.Remedy, c.remedy) || s.deleted() != c.deleted {
				t.Errorf("got %+v, and deleted %q", got, s.deleted())
			}
		})
	}
}
