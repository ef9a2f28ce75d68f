package cluster

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestMessagesSurviveAPrologsOutput(t *testing.T) {
	var sent bytes.Buffer
	messages, s := []string{"short", strings.Repeat("\x00\n\xffmrt>", 5000), ""}, newSender[string](&sent)
	for _, m := range messages {
		if err := s.send(m); err != nil {
			t.Fatal(err)
		}
	}
	var noisy strings.Builder
	for line := range strings.Lines(sent.String()) {
		if len(line) > 1024 {
			t.Fatalf("srun may break a line of %d bytes", len(line))
		}
		noisy.WriteString("Welcome!\n0: " + line)
	}
	got := 0
	err := receive(strings.NewReader(noisy.String()), func(m string) {
		if m != messages[got] {
			t.Errorf("message %d has changed", got)
		}
		got++
	})
	if got != len(messages) || !errors.Is(err, io.EOF) {
		t.Errorf("got %d messages, and then %v", got, err)
	}
}

func TestBrokenMessagesAreNotDelivered(t *testing.T) {
	var sent bytes.Buffer
	if err := newSender[string](&sent).send(strings.Repeat("x", 2000)); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"cut short": sent.String()[:1500], "garbled": linePrefix + "not base64!\n"} {
		err := receive(strings.NewReader(text), func(string) { t.Errorf("%s: a message arrived", name) })
		if err == nil || errors.Is(err, io.EOF) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
