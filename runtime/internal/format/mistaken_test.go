package format

import (
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/spec"
)

func TestTheTopOfAFileTellsItsFormat(t *testing.T) {
	for want, texts := range map[spec.InputFormat][]string{
		spec.CSV:       {"a,b\n1,2\n", "\ufeffa\tb\r\n1\t2", `"a";"b"` + "\n" + `"x` + "\n" + `y";2`, "[a],[b]\n1,2\n", strings.Repeat("1,2\n", TopSize)},
		spec.JSONLines: {`{"a":1,"b":2}`, "\n{\"a\":1}\n{oops\n{\"a\":2}\n", "[1,2]\n[3,4]\n", strings.Repeat(`{"a":1}`+"\n", TopSize)},
		spec.JSON:      {"[\n{\"a\":1},\n{\"a\":2}\n]\n", "{\n\"a\": 1\n}\n{\n\"a\": 2\n}", "[\n" + strings.Repeat(`{"a":1},`+"\n", TopSize)},
		spec.Lines:     {"one\ntwo\nthree\n", "[03/Mar] GET /\n[03/Mar] GET /a\n[03/Mar] GET /b\n"},
		spec.WARC:      {"WARC/1.1\r\nContent-Length: 0\r\n"},
		// These are JSON Lines with bad lines, or too little to go by.
		"": {"", "oops\n", "a,b\n", "started, at last\n{\"a\":1,\"b\":2}\n", "{\"a\":\n{\"a\":1}\n", "{\"a\":1,\n{\"a\":2,\n{\"a\":3,\n", "1\n2\n3\n", `"a\",b"` + "\n" + `"c\",d"`},
	} {
		for _, text := range texts {
			if got := TopOf([]byte(text)).Format(); got != want {
				t.Errorf("%.60q is taken for %q, not %q", text, got, want)
			}
		}
	}
}
