// Command lakecomb compacts and clusters lakehouse tables in place.
package main

import (
	"os"
	_ "time/tzdata" // a table may name a time zone, and a bare container has none

	_ "lakecomb/backends"
	"lakecomb/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr)) }
