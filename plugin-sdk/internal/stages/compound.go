package stages

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/mrt/mrt/internal/wire"
)

// A Compound is several steps that the user asks for in one call. Plans and failures show each
// with the place of that call, and with a name that starts with the compound's.
type Compound struct {
	// Name may be changed until steps are added.
	Name string

	pipeline    *Pipeline
	verb, place string
	begun       bool
}

// NewCompound is called by the function that user code has called.
func NewCompound(p *Pipeline, verb string) *Compound {
	_, file, line, _ := runtime.Caller(2)
	return &Compound{Name: verb, pipeline: p, verb: verb, place: fmt.Sprintf("%s:%d", filepath.Base(file), line)}
}

// Add takes in the steps that build adds. The names that build gives them cannot clash with the
// user's, and a step that it names after the verb gets the compound's own name.
func (c *Compound) Add(build func()) {
	p := c.pipeline
	if !c.begun {
		c.Name, c.begun = p.freeName(c.Name), true
	}
	earlier := slices.Clone(p.described.Steps)
	clear(p.described.Steps)
	c.AddApart(build)
	added := slices.Clone(p.described.Steps[len(earlier):])
	p.described.Steps = earlier
	for _, step := range added {
		name := c.Name
		if step.Name != c.verb {
			name += "-" + step.Name
		}
		step.Name, step.PartOf = p.freeName(name), c.Name
		p.described.Steps = append(p.described.Steps, step)
	}
}

// AddApart is Add for steps that keep their own names.
func (c *Compound) AddApart(build func()) {
	p := c.pipeline
	first := len(p.described.Steps)
	build()
	for i := first; i < len(p.described.Steps); i++ {
		p.described.Steps[i].Place = c.place
	}
}

// Fail notes a mistake in how the compound is used.
func (c *Compound) Fail(err error) {
	if err != nil {
		c.pipeline.Fail(nil, fmt.Errorf("step %s: %w", wire.Step{Name: c.Name, Place: c.place}, err))
	}
}

// ExpectFew says that few of the rows that pass a stage reach the shuffle that was added last.
func (p *Pipeline) ExpectFew() { p.steps[len(p.steps)-1].Few = true }

// Reserve keeps the inputs of the step that was added last from the steps that read all inputs.
func (p *Pipeline) Reserve() { p.steps[len(p.steps)-1].ownsInputs = true }

// withholdReserved names the inputs that are left, in each step that reads without naming any.
func (p *Pipeline) withholdReserved() {
	left := slices.Clone(p.Work.Formats.Tags)
	for _, s := range p.steps {
		if s.ownsInputs {
			left = slices.DeleteFunc(left, s.Reads)
		}
	}
	for _, s := range p.steps {
		if s.Kind != wire.Read || len(s.Tags) > 0 || len(left) == len(p.Work.Formats.Tags) {
			continue
		}
		s.Tags = left
		if len(left) == 0 {
			p.Fail(s, fmt.Errorf("it has nothing to read, since other steps keep the inputs tagged %q to themselves: add an input", p.Work.Formats.Tags))
		}
	}
}
