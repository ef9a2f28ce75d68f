// Graphs is a plugin that serves the random pipeline in its params.
package main

import (
	"github.com/mrt/mrt/internal/graphtest"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

func main() { flow.Serve(graphtest.FromParams) }
