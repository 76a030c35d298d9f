package main

import (
	"testing"

	templates "control-mision"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/frontend/cli"
)

// TestMain puts both programs first on PATH. The tests type "mision", as users do.
func TestMain(m *testing.M) {
	e2e.Main(m, map[string]func(){"mision": (&cli.App{Templates: templates.Files}).Main, "mision-temporal": main})
}
