// Package report turns a job's manifest into one self-contained HTML page.
package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // for the assets
	"encoding/base64"
	"html/template"

	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/spec"
)

var (
	//go:embed assets/page.html
	markup string
	//go:embed assets/page.css
	style template.CSS
	//go:embed assets/timeline.js
	script template.JS
)

type page struct {
	*job.Manifest
	Style        template.CSS
	Script       template.JS
	ScriptHash   string
	Verdict      string
	Reason       string
	Totals       totals
	Notes        []string
	Failures     failures
	Graph        *graph
	Timeline     timeline
	Time         []activity
	Stages       []stage
	Own, Engine  []counter
	ResolvedSpec string
}

// Render returns the page for a job in any state. resolvedSpec may be empty. The values of its variables are not shown.
func Render(m *job.Manifest, resolvedSpec string) ([]byte, error) {
	layout, err := template.New("page").Funcs(formats).Parse(markup)
	if err != nil {
		return nil, err
	}
	resolvedSpec, secrets := spec.HideVariables(resolvedSpec)
	if m, err = hideSecrets(secrets, m); err != nil {
		return nil, err
	}
	hash := sha256.Sum256([]byte(script))
	phases := phasesOf(m)
	p := page{
		Manifest: m, Style: style, Script: script, ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
		Verdict: verdict(m), Reason: m.Error, Totals: totalsOf(m, phases), Notes: m.OtherWarnings(),
		Graph: graphOf(m.Pipeline), Failures: failuresOf(m), Timeline: timelineOf(m), Time: activitiesOf(m), Stages: stagesOf(phases), ResolvedSpec: resolvedSpec,
	}
	p.Own, p.Engine = countersOf(m)
	if len(p.Failures.Shown) > 0 && p.Failures.Shown[0].Fatal {
		p.Reason = firstLine(m.Error) // the rest is that failure's record and stack
	}
	var b bytes.Buffer
	err = layout.Execute(&b, p)
	return b.Bytes(), err
}

func verdict(m *job.Manifest) string {
	took := duration(m.Seconds)
	switch m.State {
	case job.Succeeded:
		return "Succeeded in " + took
	case job.Running:
		return "Running for " + took
	case job.Waiting:
		return "Waiting for a fix after " + took
	case job.Killed:
		return "Killed after " + took
	default:
		return "Failed after " + took
	}
}
