package call

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// EmitJSON implements sdk.Task.
func (t *Task) EmitJSON(key []byte, v any) {
	t.encoded.Reset()
	encoder := json.NewEncoder(&t.encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		t.fail(fmt.Errorf("EmitJSON cannot encode its %T: %w", v, err))
		return
	}
	t.Emit(key, bytes.TrimSuffix(t.encoded.Bytes(), []byte("\n")))
}
