// Command mision-temporal is mision with Temporal's client linked in. mision hands over to it the commands that need one.
package main

import (
	templates "control-mision"
	"control-mision/internal/cli"
	"control-mision/internal/temporal"
)

// version is set by the linker in a release.
var version string

func main() { (&cli.App{Templates: templates.Files, Version: version, Dial: temporal.Dial}).Main() }
