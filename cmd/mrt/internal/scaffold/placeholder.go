package scaffold

import (
	"fmt"
	"go/ast"
	"go/doc"
	"go/format"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/mrt/mrt"
)

// A public package that the copy leaves out gets a placeholder, which fails to compile with the remedy as its message.
// Without one, go would look for the package on the network and advise a "go get" that cannot work, since mrt's module is not published.
// Its package comment holds all of the package's documentation, since people read that before they import the package.
const (
	placeholderName = "not_copied.go"
	placeholderText = generatedMark + `

// Package %[1]s is not in ` + SDKDir + ` yet: import it, and then run "mrt submit" or "mrt new --update-sdk ." to get it.
//
%[3]spackage %[1]s

func _() {
	"%[2]s is not in ` + SDKDir + ` yet: run 'mrt new --update-sdk .' in the directory that holds ` + SDKDir + `"
}
`
)

// placeholder returns the file that stands in for the public package in dir.
func placeholder(dir string) ([]byte, error) {
	text, err := documentation(dir)
	if err != nil {
		return nil, err
	}
	var comment strings.Builder
	for line := range strings.Lines(text) {
		if line[0] != '\t' && line[0] != '\n' {
			line = " " + line
		}
		comment.WriteString("//" + line)
	}
	return fmt.Appendf(nil, placeholderText, packageName(dir), dir, comment.String()), nil
}

// documentation returns the package comment of dir, and then each exported declaration with its comment, in the syntax of a doc comment.
// Each declaration has a heading, without which it would become part of any list or code that ends the comment above it.
func documentation(dir string) (string, error) {
	positions := token.NewFileSet()
	pkg, err := parsePackage(positions, dir)
	if err != nil {
		return "", err
	}
	text := pkg.Doc
	for _, d := range declarationsOf(pkg) {
		var code strings.Builder
		if err := format.Node(&code, positions, d.node); err != nil {
			return "", err
		}
		text += "\n# " + d.name + "\n\n"
		for line := range strings.Lines(code.String() + "\n") {
			text += strings.TrimRight("\t"+line, "\t\n") + "\n"
		}
		if d.comment != "" {
			text += "\n" + d.comment
		}
	}
	return text, nil
}

func parsePackage(positions *token.FileSet, dir string) (*doc.Package, error) {
	entries, err := fs.ReadDir(mrt.Source, dir)
	if err != nil {
		return nil, err
	}
	var files []*ast.File
	for _, entry := range entries {
		if !isNonTestGoFile(entry.Name()) {
			continue
		}
		source, err := mrt.Source.ReadFile(path.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		file, err := parser.ParseFile(positions, entry.Name(), source, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return doc.NewFromFiles(positions, files, mrtModule+"/"+dir)
}

type declaration struct {
	name, comment string
	node          ast.Decl
}

// declarationsOf lists a package's exported declarations in the order of go doc -all.
func declarationsOf(pkg *doc.Package) (all []declaration) {
	add := func(values []*doc.Value, funcs []*doc.Func) {
		for _, v := range values {
			all = append(all, declaration{strings.Join(v.Names, ", "), v.Doc, v.Decl})
		}
		for _, f := range funcs {
			all = append(all, declaration{f.Name, f.Doc, f.Decl})
		}
	}
	add(slices.Concat(pkg.Consts, pkg.Vars), pkg.Funcs)
	for _, t := range pkg.Types {
		all = append(all, declaration{t.Name, t.Doc, t.Decl})
		add(slices.Concat(t.Consts, t.Vars), t.Funcs)
		for _, m := range t.Methods {
			all = append(all, declaration{t.Name + "." + m.Name, m.Doc, m.Decl})
		}
	}
	return all
}
