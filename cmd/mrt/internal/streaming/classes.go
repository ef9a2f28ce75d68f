package streaming

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/spec"
)

// javaClass matches the name of a Java class, but not names such as map.R and my.job.R, which are scripts.
var javaClass = regexp.MustCompile(`^(?:[a-z]\w*\.)+[A-Z][\w$]*[a-z][\w$]*$`)

// classes are the Hadoop classes that mrt emulates for one flag or setting, and what each of them means there.
type classes[T comparable] struct {
	packages []string // below org.apache.hadoop
	meanings map[string]T
}

type inputFormat int

const (
	textInput inputFormat = iota
	keyValueInput
	nLineInput
)

var (
	mappers      = classes[bool]{[]string{"mapred.lib", "mapreduce"}, map[string]bool{"IdentityMapper": true, "Mapper": true}}
	reducers     = classes[bool]{[]string{"mapred.lib", "mapreduce"}, map[string]bool{"IdentityReducer": true, "Reducer": true}}
	inputFormats = classes[inputFormat]{
		[]string{"mapred", "mapred.lib", "mapreduce.lib.input"},
		map[string]inputFormat{"TextInputFormat": textInput, "KeyValueTextInputFormat": keyValueInput, "NLineInputFormat": nLineInput},
	}
	outputFormats = classes[spec.OutputFormat]{[]string{"mapred", "mapreduce.lib.output"}, map[string]spec.OutputFormat{"TextOutputFormat": spec.Text}}
	codecs        = classes[spec.Compression]{
		[]string{"io.compress"},
		map[string]spec.Compression{"GzipCodec": spec.Gzip, "ZStandardCodec": spec.Zstd, "Lz4Codec": spec.LZ4},
	}
	// For a partitioner or comparator, the value says whether it uses key fields.
	partitioners = classes[bool]{
		[]string{"mapred.lib", "mapreduce.lib.partition"},
		map[string]bool{"HashPartitioner": false, "KeyFieldBasedPartitioner": true},
	}
	comparators = classes[bool]{
		[]string{"mapred.lib", "mapreduce.lib.partition", "io"},
		map[string]bool{"Text$Comparator": false, "KeyFieldBasedComparator": true},
	}
)

// find takes a class's full or simple name.
func (c classes[T]) find(name string) (meaning T, err error) {
	dot := strings.LastIndexByte(name, '.')
	meaning, known := c.meanings[name[dot+1:]]
	if known && (dot < 0 || slices.ContainsFunc(c.packages, func(p string) bool { return name[:dot] == "org.apache.hadoop."+p })) {
		return meaning, nil
	}
	return meaning, fmt.Errorf("mrt runs no Java, so it has no %s; here it stands in for Hadoop's %s",
		name, strings.Join(slices.Sorted(maps.Keys(c.meanings)), ", "))
}
