//go:build unix

package workdir

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/rules/config"
	"control-mision/internal/store/gitrepo"
)

func TestTheBytecodeOfTheRepositoryIsNeitherSetupNorWork(t *testing.T) {
	const own, installed = "__pycache__/six.pyc", ".venv/lib/__pycache__/pytest.pyc"
	d := testbed.NewRepo(t)
	d.Write("six.py", "")
	d.Commit("Start")
	head := gitrepo.ID(d.Git("rev-parse", "HEAD"))
	f, err := Pool{Source: checkout.Source{GitDir: d.Path(".git")}, Keep: 1}.Acquire(ForAgents)
	testbed.Must(t, err)
	defer f.Release()
	write := func(file, content string) {
		testbed.Must(t, os.MkdirAll(filepath.Dir(f.onDisk(file)), 0o777))
		testbed.Must(t, os.WriteFile(f.onDisk(file), []byte(content), 0o600))
	}
	var setups int
	var log strings.Builder
	opts := PrepareOptions{
		Target: checkout.Target{Commit: head, Log: func(format string, args ...any) { fmt.Fprintf(&log, format, args...) }},
		Setup:  config.Setup{Command: config.Command{Run: []string{"pip"}}},
		Run: func(context.Context, *Folder) error {
			setups++
			write(own, "")
			write(installed, "")
			return nil
		},
	}
	testbed.Must(t, f.Prepare(t.Context(), opts))

	write(own, "compiled again")
	saved, err := f.Save(t.Context(), "Work", "refs/aside")
	testbed.Must(t, err)
	if saved.Commit != head {
		t.Error("the bytecode was saved as work")
	}
	testbed.Must(t, f.Prepare(t.Context(), opts))
	if _, err := os.Stat(f.onDisk(own)); err == nil || setups != 1 {
		t.Errorf("the setup has run %d times, and looking for the old bytecode gives %v", setups, err)
	}

	write(installed, "forged")
	testbed.Must(t, f.Prepare(t.Context(), opts))
	if setups != 2 || !strings.Contains(log.String(), installed) {
		t.Errorf("the setup has run %d times, and the log is %q", setups, log.String())
	}
}
