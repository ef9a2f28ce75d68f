package input

import (
	"fmt"
	"syscall"

	"github.com/mrt/mrt/runtime/internal/codec"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/escape"
)

const (
	maxWarnings = 5
	repack      = "unpack it, or repack it as .gz, .bz2, .zst or .lz4"
)

// Check refuses files that cannot be read, and warns of compressed files of zero bytes.
func Check(files []desc.InputFile) (warnings []string, err error) {
	var empty, refused int
	for i := range files {
		f := &files[i]
		if refusal := refusalOf(f); refusal != nil {
			refused++
			if refused == 1 {
				err = refusal
			}
		} else if f.Size == 0 && f.Codec() != codec.Plain {
			empty++
			if empty <= maxWarnings {
				warnings = append(warnings, fmt.Sprintf("input %s: a compressed file of zero bytes has no records", escape.Name(f.Path)))
			}
		}
	}
	if empty > maxWarnings {
		warnings = append(warnings, fmt.Sprintf("compressed files of zero bytes: %d more", empty-maxWarnings))
	}
	if refused > 1 {
		err = fmt.Errorf("%w (the first of %d files that cannot be read)", err, refused)
	}
	return warnings, err
}

// refusalOf says why the file cannot be read, going by what the listing found.
func refusalOf(f *desc.InputFile) error {
	if f.Errno != 0 {
		return accessError(f.Path, syscall.Errno(f.Errno))
	}
	named := f.Codec()
	var problem string
	switch {
	case f.Size == 0, f.Opaque:
		return nil
	case !named.Readable():
		problem = fmt.Sprintf("its suffix says %s, which mrt does not read; %s (if it is plain text, rename it)", named, repack)
	case !f.Content.Readable():
		problem = fmt.Sprintf("holds %s data, which mrt does not read; %s", f.Content, repack)
	case f.Content == named, f.Content == codec.SkippableFrame && (named == codec.Zstd || named == codec.LZ4):
		return nil
	case f.Content == codec.SkippableFrame:
		problem = "holds zstd or lz4 data; rename it to end in .zst or .lz4"
	case f.Content != codec.Plain:
		problem = fmt.Sprintf("holds %s data; rename it to end in %s", f.Content, f.Content.Suffix())
	case named == codec.LZ4:
		problem = "is not in the standard lz4 frame format; if Hadoop wrote it, unpack it with `hadoop fs -text`; if it is plain text, rename it"
	default:
		problem = fmt.Sprintf("does not start as %s data does; if it is plain text, rename it; if it is damaged, replace it", named)
	}
	return fault(f.Path, problem)
}
