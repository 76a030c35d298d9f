//go:build unix

package runner_test

import (
	"context"
	"os"

	templates "control-mision"
	"control-mision/internal/frontend/cli"
)

// The test binary is also mision itself, which only a package outside runner can import.
func init() {
	if len(os.Args) > 1 && os.Args[1] == "mision" {
		app := &cli.App{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Templates: templates.Files}
		os.Exit(app.Run(context.Background(), os.Args[2:]))
	}
}
