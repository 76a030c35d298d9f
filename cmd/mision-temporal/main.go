// Command mision-temporal is mision with Temporal's client linked in. mision hands over to it the commands that need one.
package main

import (
	templates "control-mision"
	"control-mision/internal/frontend/cli"
	"control-mision/internal/frontend/temporal"
)

func main() { (&cli.App{Templates: templates.Files, Dial: temporal.Dial}).Main() }
