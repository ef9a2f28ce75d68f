package meter

import (
	"testing"
	"time"
)

func TestThePluginsTimeIsSplitByItsSteps(t *testing.T) {
	var m Meter
	m.Add(UserCode, 10*time.Second)
	m.AddStepTime("read", 6*time.Second, false)
	m.AddStepTime("score", 4*time.Second, false)
	m.AddStepTime("score", 8*time.Second, true)
	m.AddStepTime("write", 2*time.Second, false)
	m.SplitUserCode(func(step string) Work {
		return map[string]Work{"read": Decoding, "score": UserCode, "write": Encoding}[step]
	})
	if times := m.Times(); times[Decoding] != 3*time.Second || times[UserCode] != 6*time.Second || times[Encoding] != time.Second {
		t.Errorf("the times are %v", times)
	}
	if spent := m.StepTimes()["score"]; spent != 12*time.Second {
		t.Errorf("the step with calls took %v", spent)
	}
}
