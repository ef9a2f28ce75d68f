package inherit

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestAVariableIsWithheldOrComparedOrOfTheMachine(t *testing.T) {
	const gone, compared, ofTheMachine = "withheld", "compared", "of the machine"
	for variable, want := range map[string]string{
		"WINDOW=30": compared, "LINES=5": compared, "COLUMNS=a,b": compared, "TERM=pear": compared, "TERM_MONTHS=12": compared, "MAIL=a@example.test": compared,
		"SSH_HOST=db": compared, "ENVIRONMENT=prod": compared, "SLURM_ARRAY_TASK_ID=2": compared, "PS10=x": compared,
		"TERM=xterm-256color": gone, "MAIL=/var/mail/a": gone, "ENVIRONMENT=BATCH": gone, "SSH_TTY=/dev/pts/1": gone, "PS1=$": gone, "MRT_HTTP_TOKENS=a=b": gone,
		"SLURM_JOB_ID=7": ofTheMachine, "SSH_AUTH_SOCK=/a": ofTheMachine, "AWS_SESSION_TOKEN=x": ofTheMachine,
	} {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
		got := map[[2]bool]string{{false, false}: gone, {true, true}: compared, {true, false}: ofTheMachine}[[2]bool{slices.Contains(Environ(), variable), IsCompared(variable)}]
		if got != want {
			t.Errorf("%s is %q, want %q", variable, got, want)
		}
	}
}

func TestTheManualHasTheLists(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := strings.Split(string(manual), "```text\n")[1:]
	for i, want := range [][]string{withheld, uncompared} {
		listed, _, _ := strings.Cut(blocks[i], "```")
		if got := strings.Fields(listed); !slices.Equal(got, want) {
			t.Errorf("the manual has %q", got)
		}
	}
}
