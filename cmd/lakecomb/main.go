// Command lakecomb compacts and clusters lakehouse tables in place.
package main

import (
	"os"

	"lakecomb/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr)) }
