package kubernetes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// standInScript is a kubectl that gives each verb's replies in turn, and then repeats the last. A reply that starts with "!" is an error message.
const standInScript = `#!/bin/sh
cd "${0%/*}"
[ "$2" = events ] && exit
[ "$1" = delete ] && echo "$2" >>deleted
turn=0
[ -e "$1.turn" ] && read turn <"$1.turn"
[ -e "$1.$turn" ] || exit 0
[ -e "$1.$((turn + 1))" ] && echo $((turn + 1)) >"$1.turn"
read -r reply <"$1.$turn"
case $reply in
!*) printf '%s\n' "${reply#!}" >&2; exit 1;;
*) printf '%s\n' "$reply";;
esac
`

// replies are what the stand-in says to kubectl get pods, exec and delete. With none, a verb succeeds.
type replies struct{ get, exec, delete []string }

// A standIn is a launcher whose kubectl is standInScript.
type standIn struct {
	*launcher
	dir     string
	notices []string
}

const testNode = "mrt-job-0"

// newStandIn returns a launcher that never pauses, and whose limits are out of reach until a test sets one to zero.
func newStandIn(t *testing.T, r replies, impatient func(*limits)) *standIn {
	s := &standIn{dir: t.TempDir()}
	files := map[string]string{"kubectl": standInScript}
	for verb, all := range map[string][]string{"get": r.get, "exec": r.exec, "delete": r.delete} {
		for turn, reply := range all {
			files[fmt.Sprint(verb, ".", turn)] = reply + "\n"
		}
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", s.dir)
	within := limits{outage: time.Hour, start: time.Hour, newNode: time.Hour, deadPod: time.Hour, status: time.Hour}
	if impatient != nil {
		impatient(&within)
	}
	s.launcher = &launcher{name: "mrt-job", limits: within}
	s.poller = podPoller{limits: within, job: s.name, notice: func(notice string) { s.notices = append(s.notices, notice) }}
	return s
}

// deleted returns the arguments of kubectl delete, such as "pod/a".
func (s *standIn) deleted() string {
	text, _ := os.ReadFile(filepath.Join(s.dir, "deleted")) // it is missing if nothing was
	return strings.TrimSpace(string(text))
}

func list(pods ...string) string { return `{"items": [` + strings.Join(pods, ", ") + `]}` }

// podJSON returns a pod of testNode, with some further members of its status.
func podJSON(name, phase string, status ...string) string {
	return fmt.Sprintf(`{"metadata": {"name": %q, "annotations": {"batch.kubernetes.io/job-completion-index": "0"}}, "status": {%s}}`,
		name, strings.Join(append(status, fmt.Sprintf(`"phase": %q`, phase)), ", "))
}

func deleting(pod string) string {
	return strings.Replace(pod, `"metadata": {`, `"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z", `, 1)
}

func ofAnotherNode(pod string) string { return strings.Replace(pod, `index": "0"`, `index": "1"`, 1) }

func reason(reason, message string) string {
	return fmt.Sprintf(`"reason": %q, "message": %q`, reason, message)
}

func condition(kind, status, reason string) string {
	return fmt.Sprintf(`"conditions": [{"type": %q, "status": %q, "reason": %q}]`, kind, status, reason)
}

// containers returns the status of mrt's container, and those of any sidecars.
func containers(state string, sidecars ...string) string {
	var all string
	for _, sidecar := range sidecars {
		all += `{"name": "proxy", "state": {` + sidecar + `}}, `
	}
	return `"containerStatuses": [` + all + `{"name": "mrt", "state": {` + state + `}}]`
}

const alive = `"running": {}`

func exited(reason string, status int) string {
	return fmt.Sprintf(`"terminated": {"reason": %q, "exitCode": %d}`, reason, status)
}

func runningPod(name string) string { return podJSON(name, "Running", containers(alive)) }

func waitingPod(why, message string) string {
	return podJSON("a", "Pending", containers(`"waiting": {`+reason(why, message)+`}`))
}

const (
	noCertificate = "!Error from server: error dialing backend: remote error: tls: internal error"
	noServer      = "!The connection to the server was refused"
)
