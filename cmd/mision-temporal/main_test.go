package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	templates "control-mision"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/frontend/cli"
)

type isolated struct{ *testing.M }

func (m isolated) Run() int { return testbed.Main(m.M) }

// TestMain puts both programs first on PATH. The tests type "mision", as users do.
func TestMain(m *testing.M) {
	testscript.Main(isolated{m},
		map[string]func(){"mision": (&cli.App{Templates: templates.Files}).Main, "mision-temporal": main})
}
