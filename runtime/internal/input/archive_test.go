package input

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// tarOf and zipOf take names and contents in turn. A name that ends in a slash is a folder.
func tarOf(t testing.TB, members ...string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for i := 0; i < len(members); i += 2 {
		must(t, w.WriteHeader(&tar.Header{Name: members[i], Size: int64(len(members[i+1]))}))
		_, err := io.WriteString(w, members[i+1])
		must(t, err)
	}
	must(t, w.Close())
	return out.String()
}

func zipOf(t testing.TB, members ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i := 0; i < len(members); i += 2 {
		member, err := w.CreateHeader(&zip.FileHeader{Name: members[i], Method: []uint16{zip.Deflate, zip.Store}[i/2%2]})
		must(t, err)
		_, err = io.WriteString(member, members[i+1])
		must(t, err)
	}
	must(t, w.Close())
	return out.String()
}

func TestMembersAreFiles(t *testing.T) {
	long := strings.Repeat("d", 200) + "/e"
	members := []string{
		"./logs/", "", "./logs/a.csv", "x,y\n1,2\n", "logs/._a.csv", "\x00\x05", "__MACOSX/a.csv", "\x00\x05", "_SUCCESS", "", "old/z.csv", "x\n0\n", "n.tmp", "x\n0\n",
		"b.gz", compress(t, ".gz", "y;x\n3;4\n"), "empty", "", long, "\xff\xfex\x00\n\x005\x00", "../in.zip", zipOf(t, "c", "x\n6", "d.tar", tarOf(t, "e", "x\n7")),
	}
	for name, content := range map[string]string{"f.tar": tarOf(t, members...), "f.zip": zipOf(t, members...), "f": compress(t, ".zst", tarOf(t, members...))} {
		files, o := listed(t, name, content), desc.ReadOptions{Format: spec.CSV, Header: true, Exclude: []string{"old", "*.tmp"}}
		wantEvents(t, files, o, name+"/logs/a.csv@4 1,2", name+"/b.gz@4 3;4", name+"/"+long+"@2 5", name+"/in.zip/c@2 6", name+"/in.zip/d.tar/e@2 7")
		if _, tasks := readJob(t, files, o, 1); (tasks > 5) != (name != "f") {
			t.Errorf("%s is cut into %d splits", name, tasks)
		}
	}
	joined := listed(t, "f", tarOf(t, "a", "1")+strings.Repeat("\x00", 512)+tarOf(t, "a", "2"))
	wantEvents(t, joined, desc.ReadOptions{}, "f damaged: ...after blocks of zeros...input.ignore_zeros = true")
	wantEvents(t, joined, desc.ReadOptions{IgnoreZeros: true}, "f/a@0 1", "f/a@0 2")
	wantEvents(t, listed(t, "f", zipOf(t, "a", "1")+zipOf(t, "b", "2")), desc.ReadOptions{}, "f damaged: ...when zip files are joined...")
	wantEvents(t, listed(t, "f", compress(t, ".gz", tarOf(t, "_a", "1"))), desc.ReadOptions{}, "warning: input f: the archive has no file that is not hidden or excluded")
}

func TestDamageBlamesTheOutermostFile(t *testing.T) {
	cut, o := compress(t, ".gz", twoLines)[:40], desc.ReadOptions{}
	for _, archive := range []string{tarOf(t, "a", "1", "b.gz", cut, "c", "3"), zipOf(t, "a", "1", "b.gz", cut, "c", "3")} {
		wantEvents(t, listed(t, "f", archive), o, "f/a@0 1", "f/b.gz damaged: the gzip data is cut short", "f/c@0 3")
	}
	wantEvents(t, listed(t, "f", strings.Replace(zipOf(t, "a", "1", "b", "stored"), "stored", "stoned", 1)), o, "f/a@0 1", "f/b damaged: ...checksum...")
	whole := tarOf(t, "a", "1", "b.gz", compress(t, ".gz", twoLines))
	for _, size := range []int{513, 1024, 1100, 1550, 2048} {
		wantEvents(t, listed(t, "f", whole[:size]), o, "f damaged: the tar data is cut short")
	}
	packed := compress(t, ".gz", whole)
	for size := 60; size < len(packed); size += 7 {
		wantEvents(t, listed(t, "f", packed[:size]), o, "f damaged: the gzip data is cut short")
	}
	wantEvents(t, listed(t, "f", packed[:len(packed)-8]+"12345678"), o, "f damaged: ...checksum...")
	wantEvents(t, listed(t, "f", zipOf(t, "a", "1")[:50]), o, "f damaged: the zip data is cut short...")
	wantEvents(t, listed(t, "f.xlsx", zipOf(t, "[Content_Types].xml", "<Types/>")), o, "f.xlsx damaged: is an Office document...")
}

func TestLimitsOfPacking(t *testing.T) {
	deep := "a"
	for range mostLayers {
		deep = compress(t, ".gz", deep)
	}
	wantEvents(t, listed(t, "f", deep), desc.ReadOptions{}, "f@0 a")
	wantEvents(t, listed(t, "f", compress(t, ".gz", deep)), desc.ReadOptions{}, "f damaged: is packed more than 8 times over...")

	var many []string
	for i := range 1000 {
		many = append(many, fmt.Sprint("_", i), "")
	}
	wantEvents(t, listed(t, "f", zipOf(t, many...)), desc.ReadOptions{Memory: 100 << 10}, "...its list of members takes more...runtime.memory...")
	wantEvents(t, listed(t, "f", compress(t, ".gz", zipOf(t, many...))), desc.ReadOptions{Memory: 100 << 10}, "...inside gzip it can be only up to 25 KiB...")

	r := NewReader(t.Context(), desc.ReadOptions{})
	defer r.Close()
	must(t, r.Open(textSplits(listed(t, "f", compress(t, ".gz", tarOf(t, "a", strings.Repeat("a\n", 1<<20)))), 1<<30)[0]))
	r.expanded = expansionSlack + expansionRatio*r.split.File.Size - 1<<20
	for more := true; more; {
		more = r.Next()
	}
	_ = wantFault(t, r.Err(), "expands to more than")
}

func FuzzArchives(f *testing.F) {
	f.Add(tarOf(f, "a", "1\n", "b/", "", "c.zip", zipOf(f, "d", "2")), uint8(0))
	f.Add(zipOf(f, "a", "1\n", "b.tar", tarOf(f, "d", "2")), uint8(9))
	f.Fuzz(func(t *testing.T, content string, size uint8) {
		files, o := listed(t, "f", content), desc.ReadOptions{MaxRecord: 1 << 16, Memory: 1 << 24}
		// The walk that cuts a file may word its damage differently, so only sound files are compared.
		want, _ := readJob(t, files, o, 1<<30)
		got, _ := readJob(t, files, o, 1+int64(size))
		if text := fmt.Sprint(want); !strings.Contains(text, "damaged: ") && !strings.Contains(text, "input ") && fmt.Sprint(got) != text {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestATarThatIsCutAnywhereIsDamaged(t *testing.T) {
	whole := tarOf(t, "a", "1", "folder/", "", strings.Repeat("d", 200)+"/b", "2")
	for length := tarBlock; length < len(whole); length += tarBlock {
		wantEvents(t, listed(t, "f", whole[:length]), desc.ReadOptions{}, "f damaged: the tar data is cut short")
	}
}

func TestOnlyTheFilesOfATarAreRead(t *testing.T) {
	archive := func(headers ...tar.Header) []desc.InputFile {
		var out bytes.Buffer
		w := tar.NewWriter(&out)
		for _, h := range headers {
			h.Format = tar.FormatGNU
			must(t, w.WriteHeader(&h))
			_, err := io.WriteString(w, strings.Repeat("x", int(h.Size)))
			must(t, err)
		}
		must(t, w.Close())
		return listed(t, "f", out.String())
	}
	file, listing := tar.Header{Name: "a", Size: 1}, tar.Header{Name: "folder", Typeflag: 'D', Size: 2}
	wantEvents(t, archive(listing, file, tar.Header{Name: "a", Typeflag: tar.TypeLink, Linkname: "a"}), desc.ReadOptions{}, "f/a@0 x")
	wantEvents(t, archive(tar.Header{Name: "a", Typeflag: typeContinued, Size: 1}), desc.ReadOptions{}, "f/a damaged: began in an earlier volume...")
	wantEvents(t, archive(file, tar.Header{Name: "b", Typeflag: tar.TypeLink, Linkname: "a"}), desc.ReadOptions{Exclude: []string{"a"}}, `f/b damaged: is a hard link to the member "a"...`)
}

func TestALaterMemberOfAZipReplacesAnEarlierOne(t *testing.T) {
	wantEvents(t, listed(t, "f", zipOf(t, "a", "old", "b", "2", "./a", "new")), desc.ReadOptions{}, "f/b@0 2", "f/a@0 new")
}
