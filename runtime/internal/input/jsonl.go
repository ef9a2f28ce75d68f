package input

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"
)

// maxNesting is the limit of encoding/json. The faster gjson has none, and recurses.
const maxNesting = 10_000

func (r *Reader) nextJSON() bool {
	for r.nextChecked() {
		if len(bytes.TrimSpace(r.Raw)) > 0 {
			r.Malformed = checkJSON(r.Raw)
			return true
		}
	}
	return false
}

func checkJSON(line []byte) error {
	shallow := len(line) <= maxNesting || bytes.Count(line, []byte("["))+bytes.Count(line, []byte("{")) <= maxNesting
	if shallow && gjson.ValidBytes(line) {
		return nil
	}
	if err := json.Unmarshal(line, new(json.RawMessage)); err != nil {
		return fmt.Errorf("is not JSON (%w): each line must hold one whole value", err)
	}
	return nil
}
