package main

import (
	"testing"

	"control-mision/internal/app"
	"control-mision/internal/dev/testbed/e2e"
)

// TestMain puts both programs first on PATH. The tests type "mision", as users do.
func TestMain(m *testing.M) {
	e2e.Main(m, map[string]func(){"mision": func() { app.Main(nil) }, "mision-temporal": main})
}
