package report

import (
	"bytes"
	"context"
	"encoding/json"
	"html"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mrt/mrt/runtime/job"
)

// A view is what testdata/phone.html saw of a report.
type view struct {
	Tapped, Found, Text                  string
	Views                                map[string]string // the tasks at both ends of the first lane, after each gesture
	Painted                              float64
	Overflow, Elements, Scripts, Loaders int
	Boxes                                []string // the text of each step in the graph
	Arrows, Spilt                        int      // the latter counts the texts that leave their boxes
}

// browse opens the report at a phone's width, and checks what must hold for every job.
func browse(t *testing.T, m *job.Manifest, resolvedSpec string) (v view) {
	t.Helper()
	browser, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	page, err := Render(m, resolvedSpec)
	if err != nil {
		t.Fatal(err)
	}
	if url := regexp.MustCompile(`\w://|url\([^#]|@import`).Find(page); url != nil {
		t.Errorf("the page refers to something outside it: %s", url)
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "report.html"), page, 0o666); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--user-data-dir=" + filepath.Join(dir, "profile"), "--allow-file-access-from-files", "--enable-logging=stderr", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var log bytes.Buffer
	chromium := exec.CommandContext(ctx, browser, append(args, "file://"+filepath.Join(dir, "phone.html"))...)
	chromium.Stderr = &log
	dom, err := chromium.Output()
	_, seen, _ := strings.Cut(string(dom), "<output>")
	seen, _, _ = strings.Cut(seen, "</output>")
	if err != nil || json.Unmarshal([]byte(html.UnescapeString(seen)), &v) != nil {
		t.Fatalf("chromium: %v\n%s\n%s", err, dom, &log)
	}
	// Script errors and whatever the policy blocks go to the console.
	if said := regexp.MustCompile(`.*:CONSOLE.*file://.*`).Find(log.Bytes()); said != nil {
		t.Errorf("the console says %s", said)
	}
	if v.Overflow > 0 || v.Scripts != 2 || v.Loaders > 0 || v.Painted < 0.3 || !strings.Contains(v.Tapped, "attempt 1") {
		t.Errorf("the browser saw %+v", v)
	}
	return v
}

func TestHostileTextStaysText(t *testing.T) {
	const attack = `"'></title></script><script>console.log(1)</script><img src=x onerror=console.log(2)><!--`
	hostile := func(place string) string { return place + attack + strings.Repeat("W", 100) }
	m := healthy(8, 2)
	m.State, m.Name, m.Error, m.Output, m.Warnings = job.Failed, hostile("name"), hostile("error"), hostile("output"), []string{hostile("warning")}
	m.Counters[hostile("counter")] = 1
	m.Swaps = []job.SwapRecord{{Seconds: 1, Effect: hostile("swap")}}
	m.Phases[1].HeaviestKeys = []job.Key{{Key: hostile("key"), Task: "r-00000", Records: 1e9, Bytes: 1e6}}
	m.Tasks[1].State, m.Tasks[1].History[0].Outcome = job.Failed, "failed"
	m.Tasks[1].History[0].Failure = &job.Failure{
		Message: hostile("message"), File: hostile("file"), Record: hostile("record"), Stack: hostile("stack"), Log: hostile("log"),
	}
	v := browse(t, m, hostile("spec"))
	for place := range strings.FieldsSeq("name error output warning counter swap key message file record stack log spec") {
		if !strings.Contains(v.Text, hostile(place)) {
			t.Errorf("the page does not show the %s as it is", place)
		}
	}
	if !strings.Contains(v.Found, hostile("message")) {
		t.Errorf("the failed attempt's details are %q", v.Found)
	}
}

func TestTwentyThousandTasks(t *testing.T) {
	m := healthy(20_000, 2000)
	for i := 0; i < len(m.Tasks); i += 40 {
		a := &m.Tasks[i].History[0]
		a.Outcome, a.Failure = "failed", &job.Failure{Message: "out of cheese", Record: `"brie"`, Stack: "main.main()"}
	}
	v := browse(t, m, "")
	if v.Elements > 2000 || !strings.Contains(v.Text, "400 more failures") || !strings.HasPrefix(v.Found, "m-00001, attempt 1: succeeded") {
		t.Errorf("the browser saw %+v", v)
	}
}

func TestZoomAndDrag(t *testing.T) {
	views := browse(t, healthy(12, 1), "").Views
	// Twelve tasks take a second each. A view is the tasks that lie under two points, near the left and right ends.
	want := map[string]string{
		"whole":   "m-00001 r-00005",
		"zoomed":  "r-00002 r-00005", // a third of the time, at the right end
		"dragged": "m-00004 r-00001", // by as much as is shown
		"out":     "m-00002 r-00003",
		"reset":   "m-00001 r-00005",
	}
	if !maps.Equal(views, want) {
		t.Errorf("got %q, want %q", views, want)
	}
}
