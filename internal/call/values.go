package call

import (
	"errors"
	"iter"
)

var (
	errSecondPass = errors.New("it read its values a second time, and they can be read only once: do all the work in one loop, or copy them with bytes.Clone")
	errKeptValues = errors.New("it read a key's values after that key's call of Reduce had returned: read them during the call, and copy what you keep")
)

// A ValueStream yields what is left of the current key's values, and reports whether it came to their end.
type ValueStream func(yield func([]byte) bool) (ended bool)

// Values returns the values for the call that EnterGroup announced. A loop goes on where an earlier
// one broke off. A loop after the last value, or after the call has returned, fails the task.
func (t *Task) Values(rest ValueStream) iter.Seq[[]byte] {
	group := t.Group()
	return func(yield func([]byte) bool) { t.Loop(group, func() bool { return rest(yield) }) }
}

// Group returns the number of the call that EnterGroup announced.
func (t *Task) Group() uint64 { return t.groups }

// Loop runs one loop of user code over the values of a group, and fails the task if the values may not be read now. The loop reports
// whether it reached their end.
func (t *Task) Loop(group uint64, loop func() (ended bool)) {
	if group != t.groups {
		t.fail(errKeptValues)
	} else if loop() {
		if t.drained {
			t.fail(errSecondPass)
		}
		t.drained = true
	}
}
