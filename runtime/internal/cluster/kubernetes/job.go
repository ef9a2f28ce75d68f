package kubernetes

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/spec"
)

const (
	container = "mrt"
	home      = "/mrt" // an emptyDir, for mrt, the code and the spills
	// idle keeps a pod alive for the commands that the driver runs in it. It never exits with 0, or the Job would count
	// the pod's index as done.
	idle = `trap "exit 1" TERM INT; while :; do sleep 3600 & wait; done`
	// memoryMargin is for the shell, and for a worker process that has lost its driver and still runs beside its
	// successor.
	memoryMargin = 64 << 20
)

// A jsonObject is a part of a Kubernetes manifest. It is untyped, since a pod template may put anything in it.
type jsonObject = map[string]any

func podOf(s *spec.Spec) jsonObject {
	const nobody = 65532
	k := s.Kubernetes
	_, cpu, memory := plan.PodResources(s)
	bytes := strconv.FormatInt(memory+memoryMargin, 10)
	pod := jsonObject{
		"restartPolicy": "Never", "terminationGracePeriodSeconds": 2, "enableServiceLinks": false,
		"serviceAccountName": k.ServiceAccount, "automountServiceAccountToken": k.ServiceAccount != "",
		"nodeSelector":    jsonObject{"kubernetes.io/os": "linux", "kubernetes.io/arch": k.Arch},
		"securityContext": jsonObject{"runAsNonRoot": true, "runAsUser": nobody, "runAsGroup": nobody, "seccompProfile": jsonObject{"type": "RuntimeDefault"}},
		"volumes":         []jsonObject{{"name": container, "emptyDir": jsonObject{}}},
		"containers": []jsonObject{{
			"name": container, "image": k.Image, "command": []string{"/bin/sh", "-c", idle}, "workingDir": home,
			"env":             []jsonObject{{"name": "TMPDIR", "value": home}, {"name": "HOME", "value": home}},
			"volumeMounts":    []jsonObject{{"name": container, "mountPath": home}},
			"resources":       jsonObject{"requests": jsonObject{"cpu": cpu, "memory": bytes}, "limits": jsonObject{"memory": bytes}},
			"securityContext": jsonObject{"allowPrivilegeEscalation": false, "capabilities": jsonObject{"drop": []string{"ALL"}}},
		}},
	}
	return jsonObject{"apiVersion": "v1", "kind": "Pod", "metadata": jsonObject{"name": container, "labels": jsonObject{"app.kubernetes.io/name": "mrt"}}, "spec": pod}
}

// jobOf returns the manifest of the Job. Kubectl merges the user's pod template into the pod.
func (l *launcher) jobOf(ctx context.Context) ([]byte, error) {
	pod, k := podOf(l.spec), l.spec.Kubernetes
	if k.PodTemplate != "" {
		plain, _ := json.Marshal(pod) // plain data cannot fail to marshal
		merged, err := l.kubectl.ask(ctx, bytes.NewReader(plain), "patch", "--local", "--filename=-", "--type=strategic", "--patch-file="+k.PodTemplate, "--output=json")
		pod = nil
		if err == nil {
			err = json.Unmarshal(merged, &pod)
		}
		if err != nil {
			return nil, fmt.Errorf("kubernetes.pod_template must be a part of a Pod, in YAML or JSON: %w", err)
		}
	}
	for key := range pod {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "spec"}, key) {
			return nil, fmt.Errorf("kubernetes.pod_template has %q at its top, where a Pod has none: put it under spec", key)
		}
	}
	if metadata, ok := pod["metadata"].(jsonObject); ok {
		delete(metadata, "name")
	}
	return json.Marshal(jsonObject{
		"apiVersion": "batch/v1", "kind": "Job", "metadata": jsonObject{"name": l.name, "labels": jsonObject{"app.kubernetes.io/name": "mrt"}},
		"spec": jsonObject{
			"completionMode": "Indexed", "completions": k.Pods, "parallelism": k.Pods, "backoffLimitPerIndex": math.MaxInt32,
			"activeDeadlineSeconds": int(leaseTime.Seconds()), "ttlSecondsAfterFinished": 0,
			"template": jsonObject{"metadata": pod["metadata"], "spec": pod["spec"]},
		},
	})
}
