package stages

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/mrt/mrt/internal/wire"
)

// A Compound is a group of steps that one call of user code adds, such as dedup.Near. Plans and failures show each of
// them with the source line of that call, and with a name that starts with the compound's.
type Compound struct {
	// Name may be changed until steps are added.
	Name string

	pipeline    *Pipeline
	verb, place string
	begun       bool
}

// NewCompound must be called directly by the function that user code has called, since it notes that caller's source
// line.
func NewCompound(p *Pipeline, verb string) *Compound {
	_, file, line, _ := runtime.Caller(2)
	return &Compound{Name: verb, pipeline: p, verb: verb, place: fmt.Sprintf("%s:%d", filepath.Base(file), line)}
}

// Add makes the steps that build adds a part of the compound, and prefixes their names with the compound's. A step that
// build names after the verb gets the compound's name alone. The earlier steps' names are hidden while build runs, so
// that its names cannot clash with the user's.
func (c *Compound) Add(build func()) {
	p := c.pipeline
	if !c.begun {
		c.Name, c.begun = p.freeName(c.Name), true
	}
	earlier := slices.Clone(p.described.Steps)
	clear(p.described.Steps)
	c.AddKeepingNames(build)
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

// AddKeepingNames is like Add, but only gives the steps the compound's source line.
func (c *Compound) AddKeepingNames(build func()) {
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

// ExpectFew tells the planner that only a few of the stage's rows will reach the shuffle that was added last.
func (p *Pipeline) ExpectFew() { p.steps[len(p.steps)-1].Few = true }

// ReserveInputs hides the inputs of the step that was added last from the steps that read without naming a tag.
func (p *Pipeline) ReserveInputs() { p.steps[len(p.steps)-1].ownsInputs = true }

// withholdReserved gives each step that reads without naming a tag the tags of all inputs that are not reserved.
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
