package gitrepo

import (
	"context"
	"os"
	"path/filepath"
)

// Download puts the files of a repository's default branch in an empty folder. No hook, filter or submodule runs.
func Download(ctx context.Context, url, dir string) error {
	inert := []string{"-c", "protocol.ext.allow=never", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false"}
	clone := gitCall{
		args: append(inert, "clone", "--quiet", "--depth=1", "--no-checkout", "--template=", "--", url, dir), mayPrompt: true,
	}
	if _, err := clone.run(ctx, ""); err != nil {
		return err
	}
	// This file outranks the repository's own attributes.
	attributes := filepath.Join(dir, ".git", "info", "attributes")
	err := os.MkdirAll(filepath.Dir(attributes), 0o777)
	if err == nil {
		err = os.WriteFile(attributes, []byte("* -filter -text -ident -working-tree-encoding\n"), 0o666)
	}
	if err != nil {
		return wrapError("write "+attributes, err)
	}
	_, err = gitCall{args: append(inert, "reset", "--quiet", "--hard", "--no-recurse-submodules")}.run(ctx, dir)
	return err
}
