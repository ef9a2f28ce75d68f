package input

import (
	"bytes"

	"github.com/mrt/mrt/plugin-sdk/wire/jsonscan"
)

func (r *Reader) nextJSON() bool {
	for r.nextChecked() {
		if len(bytes.TrimSpace(r.Raw)) > 0 {
			r.Malformed = r.checkJSON(r.Raw)
			return true
		}
	}
	return false
}

func (r *Reader) checkJSON(line []byte) error {
	if r.json.Scan(line, nil) {
		return nil
	}
	return jsonscan.Explain(line)
}
