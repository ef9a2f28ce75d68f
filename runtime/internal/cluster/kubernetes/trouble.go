package kubernetes

import (
	"regexp"
	"strings"
)

// A trouble is Kubernetes' reason why a pod does not run. The zero value means that there is none.
type trouble struct {
	kind            troubleKind
	reason, message string
}

type troubleKind int

const (
	passing   troubleKind = iota // the pod waits for its turn, however long that takes
	doubtful                     // it waits for something that may or may not be resolved
	hopeless                     // it waits for something that only the user can correct
	failed                       // it has ended because of what ran in it
	disrupted                    // the cluster has taken it away
)

const outOfMemory = "OOMKilled"

func (t trouble) String() string { return strings.TrimSuffix(t.reason+": "+t.message, ": ") }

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

func kindOfWait(waiting containerState) troubleKind {
	switch waiting.Reason {
	case "ErrImageNeverPull", "InvalidImageName", "SignatureValidationFailed":
		return hopeless
	case "ErrImagePull", "ImagePullBackOff":
		if throttledPull.MatchString(waiting.Message) {
			return passing
		}
		if refusedPull.MatchString(waiting.Message) {
			return hopeless
		}
	case "CreateContainerConfigError", "CreateContainerError":
		if !busyNode.MatchString(waiting.Message) {
			return hopeless
		}
	}
	return doubtful
}

// after returns t, or the same pod's previous problem if that says more. An older kubelet does not repeat why a pull
// failed while it backs off.
func (t trouble) after(last trouble) trouble {
	if t.reason == "ImagePullBackOff" && strings.HasSuffix(t.message, `"`) && last.reason == "ErrImagePull" {
		return last
	}
	return t
}

// remedy says what to do about pods that keep failing for this reason.
func (t trouble) remedy() string {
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
