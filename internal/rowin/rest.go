package rowin

import (
	"bytes"
	"fmt"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/internal/rest"
	"github.com/mrt/mrt/internal/tags"
)

// A restField is a flow.Rest. One that is tagged "raw" takes the columns that other fields name too.
type restField struct {
	tags.Field

	// These depend on the current source, and for JSON on the current record.
	shape   string
	sources [][]int  // the route to each of its columns: a cell's index, or the indexes of nested members
	folders []folder // the folders that no field takes
	width   int      // the number of cells in the CSV rows that shape describes

	building, values []byte
	path             []string
}

// Shapes returns the latest shape of each of the row's Rests, so that their columns are known even if no row reaches the output.
func (b *Binder) Shapes() (shapes []string) {
	for _, f := range b.rests {
		shapes = append(shapes, f.shape)
	}
	return shapes
}

// checkRests refuses a field that takes a whole object and keeps only some of it, since a Rest promises to lose nothing.
func (b *Binder) checkRests() error {
	if !slices.ContainsFunc(b.rests, func(f *restField) bool { return f.Source != tags.Raw }) {
		return nil
	}
	for _, f := range b.data {
		if t := tags.Target(f.Type); tags.IsRecord(t) && !readsOwnJSON(t) && !tags.IsMessage(t) {
			return fmt.Errorf(`field %s is a pointer to a struct, so the rest of the row would lose the members that it does not name: `+
				`make it a plain struct, whose fields are pointers or optional`, f.GoName)
		}
	}
	return nil
}

func (b *Binder) planRests() {
	for _, f := range b.rests {
		f.width, f.folders = -1, slices.Clone(b.folders)
		for _, other := range slices.Concat(b.data, b.tagged) {
			if at := b.findFolder(other, b.folders); at >= 0 && f.Source != tags.Raw && (other.Source == tags.Data || other.Source == tags.Folder) {
				f.folders = slices.DeleteFunc(f.folders, func(own folder) bool { return own.name == b.folders[at].name })
			}
		}
	}
}

func (f *restField) begin() {
	f.building, f.values, f.sources = f.building[:0], f.values[:0], f.sources[:0]
}

// add adds a column to the shape. A column takes the place of a folder of the same name.
func (f *restField) add(c rest.Column) {
	f.building = rest.AppendColumn(f.building, &c)
	if at := slices.IndexFunc(f.folders, func(own folder) bool { return own.name == c.Path[0] }); at >= 0 {
		f.folders = slices.Delete(f.folders, at, at+1)
	}
}

func (f *restField) endShape() {
	for _, folder := range f.folders {
		f.building = rest.AppendColumn(f.building, &rest.Column{Path: []string{folder.name}, Origin: rest.Cell})
	}
	if f.shape != string(f.building) {
		f.shape = string(f.building)
	}
}

func (b *Binder) addText(f *restField, text []byte) {
	if text == nil || b.isListedNull(text) {
		f.values = append(f.values, 0)
	} else {
		f.values = column.AppendBody(f.values, text)
	}
}

// setRest appends the values of the folders, and stores the finished Rest in a row.
func (b *Binder) setRest(f *restField, row unsafe.Pointer) {
	for _, folder := range f.folders {
		b.addText(f, folder.value)
	}
	*(*rest.Rest)(locate(&f.Field, row)) = rest.New(f.shape, b.bytes.String(f.values))
	f.values = f.values[:0]
}

func (b *Binder) restsFromCSV() {
	for _, f := range b.rests {
		for i := range b.records {
			r := &b.records[i]
			if r.Bad {
				continue
			}
			if n := width(b.source.Table, r); n != f.width {
				b.shapeCells(f, n)
			}
			for _, at := range f.sources {
				b.addText(f, b.cellText(r, at[0]))
			}
			b.setRest(f, b.field(i, 0))
		}
	}
}

func (b *Binder) shapeCells(f *restField, width int) {
	f.begin()
	for at := range width {
		c := rest.Column{Path: []string{columnName(b.source.Table, at)}, Origin: rest.Cell, Mark: b.mark}
		taker := slices.IndexFunc(b.csv.cells, func(cell cellField) bool { return cell.column == at })
		if taker < 0 || f.Source == tags.Raw {
			f.sources = append(f.sources, []int{at})
		} else {
			c.Origin, c.Field = rest.Taken, b.csv.cells[taker].Name()
			if len(b.source.Table.Columns) == 0 {
				c.Path = b.csv.cells[taker].Path
			}
		}
		f.add(c)
	}
	f.endShape()
	f.width = width
}

func (b *Binder) restsFromJSON(s *objectScanner, line []byte, row unsafe.Pointer) {
	for _, f := range b.rests {
		folders := f.folders
		f.folders = slices.Clone(folders)
		f.begin()
		if line = bytes.TrimSpace(line); line[0] == '{' {
			b.addMembers(f, s, &b.json.finder.Root, line)
		}
		f.endShape()
		b.setRest(f, row)
		f.folders = folders
	}
}

// addMembers adds the members of an object to a Rest. The finder's node for that object is parent.
func (b *Binder) addMembers(f *restField, s *objectScanner, parent *jsonscan.Node, object []byte) {
	depth := len(f.path)
	_ = b.eachItem(object, func(name, value []byte) error {
		f.path = append(f.path[:depth], unsafe.String(unsafe.SliceData(name), len(name)))
		var n *jsonscan.Node
		if f.Source != tags.Raw {
			n = parent.Child(name)
		}
		switch taker := b.takerOf(s, n); {
		case taker != nil:
			f.add(rest.Column{Path: f.path, Origin: rest.Taken, Field: taker.Name()})
		case n != nil && n.Resolve != nil && value[0] == '{':
			b.addMembers(f, s, n, value)
		case n != nil && n.Resolve != nil && value[0] == 'n': // the fields inside it are written in its place
		default:
			f.add(rest.Column{Path: f.path, Origin: rest.JSON})
			if b.isListedNull(bytes.Trim(value, `"`)) || value[0] == 'n' {
				value = nil
			}
			b.addText(f, value)
		}
		return nil
	})
	f.path = f.path[:depth]
}

// takerOf returns the field that has taken a member of the current record, or nil.
func (b *Binder) takerOf(s *objectScanner, n *jsonscan.Node) *jsonField {
	if n == nil {
		return nil
	}
	for _, match := range b.json.finder.Spellings[n.Slot].Fills {
		if wins, _ := b.json.wins(s, n.Slot, match); wins {
			return &b.json.fields[match.Name]
		}
	}
	return nil
}

// shapeColumns plans a Rest for the columns of a whole record.
func (b *Binder) shapeColumns(f *restField, record *column.Type) {
	routes, columns := membersOf(record)
	takers := map[int]string{}
	for _, name := range b.names {
		if at, further, _ := name.Find(b.names, columns); at >= 0 && further == nil && f.Source != tags.Raw {
			takers[at] = name.String()
		}
	}
	f.begin()
	var passed []int // the route to the latest column that has been added whole
	for at, c := range columns {
		leadsOn := func(name names.Name) bool { _, fit := name.Under(c.Path); return fit > names.None }
		switch route := routes[at]; {
		case passed != nil && len(route) > len(passed) && slices.Equal(route[:len(passed)], passed):
		case takers[at] != "":
			passed = route
			f.add(rest.Column{Path: c.Path, Origin: rest.Taken, Field: takers[at]})
		case c.Open || f.Source == tags.Raw || !slices.ContainsFunc(b.names, leadsOn):
			passed, f.sources = route, append(f.sources, route)
			f.add(rest.Column{Path: c.Path, Origin: rest.Typed, Type: *typeAt(record, route)})
		}
	}
	f.endShape()
}

func (b *Binder) restsFromColumns() {
	record, whole := &b.source.Layout.Types[b.columns.whole], &b.cutter.Vectors[b.columns.whole]
	for _, f := range b.rests {
		for i := range b.records {
			r := &b.records[i]
			if r.Bad {
				continue
			}
			for _, route := range f.sources {
				b.addValue(f, record, whole, route, int(r.Start))
			}
			b.setRest(f, b.field(i, 0))
		}
	}
}

func (b *Binder) addValue(f *restField, t *column.Type, v *column.Vector, route []int, row int) {
	for ; len(route) > 0 && !v.IsNull(row); route = route[1:] {
		t, v = &t.Parts[route[0]], &v.Parts[route[0]]
	}
	if t.Kind == column.Text && !v.IsNull(row) && b.isListedNull(v.Text(row)) {
		f.values = append(f.values, 0)
	} else {
		f.values = t.AppendValue(f.values, v, row)
	}
}
