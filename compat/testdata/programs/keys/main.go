// Keys prints the spec keys of the release that it is built in.
package main

import (
	"fmt"
	"strings"

	"github.com/mrt/mrt/runtime/spec"
)

func main() { fmt.Println(strings.Join(spec.KeyNames(), "\n")) }
