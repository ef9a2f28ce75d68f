// Launcher replaces itself with the program that the linker has named.
package main

import (
	"os"
	"syscall"
)

var program string

// The tests keep all cores busy, so a plugin's further threads would only spin while they look for work.
// A GOMAXPROCS that is already set comes first in the list, and so wins.
func main() { panic(syscall.Exec(program, os.Args, append(os.Environ(), "GOMAXPROCS=1"))) }
