// Warc lists the records of web archives: each one's type, target URI and the length of its payload.
package main

import "github.com/mrt/mrt/plugin-sdk/flow"

// A field Payload, of []byte or string, would take the bytes themselves. Without one, a record may be of any length.
type record struct {
	Type          string
	TargetURI     string // empty in a record that has none, such as warcinfo
	ContentLength int64
}

func main() { flow.Serve(list) }

func list(p *flow.Pipeline) { flow.Write(flow.Read[record](p)) }
