// Command mision is Control de Misión.
package main

import (
	templates "control-mision"
	"control-mision/internal/frontend/cli"
)

func main() { (&cli.App{Templates: templates.Files}).Main() }
