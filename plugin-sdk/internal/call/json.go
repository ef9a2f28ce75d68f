package call

import (
	"bytes"
	"encoding/json"
	"fmt"
	"sync/atomic"
)

// Garbled is set when JSON has had bytes outside UTF-8 replaced. The end of a run tells the host, and clears it.
var Garbled atomic.Bool

// EmitJSON implements sdk.Task.
func (t *Task) EmitJSON(key []byte, v any) {
	t.encoded.Reset()
	encoder := json.NewEncoder(&t.encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		t.fail(fmt.Errorf("EmitJSON cannot encode its %T: %w", v, err))
		return
	}
	if bytes.Contains(t.encoded.Bytes(), []byte(`\ufffd`)) && !bytes.Contains(t.encoded.Bytes(), []byte(`\\ufffd`)) { // a real U+FFFD is not escaped
		Garbled.Store(true)
	}
	t.Emit(key, bytes.TrimSuffix(t.encoded.Bytes(), []byte("\n")))
}
