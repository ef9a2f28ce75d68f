package kubernetes

import (
	"regexp"
	"strings"
)

// A podProblem is Kubernetes' reason why a pod does not run. The zero value means that there is none.
type podProblem struct {
	kind            problemKind
	reason, message string
}

type problemKind int

const (
	queued    problemKind = iota // the pod waits for its turn, however long that takes
	uncertain                    // it waits for something that may or may not be resolved
	permanent                    // it waits for something that only the user can correct
	failed                       // it has ended because of what ran in it
	disrupted                    // the cluster has taken it away
)

const outOfMemory = "OOMKilled"

func (t podProblem) String() string { return strings.TrimSuffix(t.reason+": "+t.message, ": ") }

// The kubelet gives nearly every failed image pull the same reason, so only the message of the registry or the
// container runtime tells them apart. Most of these patterns have a space or a colon, so that they do not match an
// image's name.
var (
	throttledPull = regexp.MustCompile(`(?i)too many requests|toomanyrequests|pull QPS exceeded|rate limit|(rate|quota|limit) exceeded`)
	refusedPull   = regexp.MustCompile(`(?i)not found|(manifest|name) unknown|no such host|no match for platform|no image found|` +
		`access denied|denied: |unauthorized: |401 Unauthorized|403 Forbidden|no basic auth credentials`)
	// busyNode matches what a node says when it starts many containers at once, as a new one does.
	busyNode = regexp.MustCompile(`timed out|deadline exceeded|failed to sync \w+ cache|failed to reserve container name`)
)

func kindOfWait(waiting containerState) problemKind {
	switch waiting.Reason {
	case "ErrImageNeverPull", "InvalidImageName", "SignatureValidationFailed":
		return permanent
	case "ErrImagePull", "ImagePullBackOff":
		if throttledPull.MatchString(waiting.Message) {
			return queued
		}
		if refusedPull.MatchString(waiting.Message) {
			return permanent
		}
	case "CreateContainerConfigError", "CreateContainerError":
		if !busyNode.MatchString(waiting.Message) {
			return permanent
		}
	}
	return uncertain
}

// after returns t, or the same pod's previous problem if that says more. An older kubelet does not repeat why a pull
// failed while it backs off.
func (t podProblem) after(last podProblem) podProblem {
	if t.reason == "ImagePullBackOff" && strings.HasSuffix(t.message, `"`) && last.reason == "ErrImagePull" {
		return last
	}
	return t
}

// remedy says what to do about pods that keep failing for this reason.
func (t podProblem) remedy() string {
	switch t.reason {
	case outOfMemory:
		return "raise runtime.memory or lower runtime.workers"
	case "Evicted":
		return "give the pods more ephemeral-storage in kubernetes.pod_template"
	case "DeadlineExceeded":
		return "raise activeDeadlineSeconds in kubernetes.pod_template"
	}
	return ""
}
