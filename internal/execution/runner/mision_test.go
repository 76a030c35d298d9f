//go:build unix

package runner_test

import (
	"context"
	"os"

	"control-mision/internal/app"
)

// The test binary is also mision itself, which only a package outside runner can import.
func init() {
	if len(os.Args) > 1 && os.Args[1] == "mision" {
		os.Exit(app.New(nil).Run(context.Background(), os.Args[2:]))
	}
}
