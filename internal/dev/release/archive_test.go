package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"control-mision/internal/dev/testbed"
)

// sample is a real bundle but for its program, which .ci/install tests.
func sample(t *testing.T, system string) *bundle {
	b := &bundle{target{system, "arm64"}, "1.2.3", time.Date(2027, 1, 15, 12, 0, 0, 0, time.UTC),
		[]file{{"bin/mision", executable, []byte("#!/bin/sh\necho ran\n")}}}
	testbed.Must(t, b.addDocs(t.Context()))
	return b
}

func archiveOf(t *testing.T, system string) file {
	first, err := sample(t, system).archive()
	testbed.Must(t, err)
	second, err := sample(t, system).archive()
	if err != nil || !bytes.Equal(first.data, second.data) {
		t.Fatal("a second archive differs", err)
	}
	return first
}

func TestATarballUnpacksIntoAPrefix(t *testing.T) {
	t.Chdir("../../..")
	dir := testbed.NewDir(t)
	testbed.Must(t, archiveOf(t, "darwin").write(dir.Root))
	dir.Run(testbed.Need(t, "tar"), "-xzf", "mision_1.2.3_darwin_arm64.tar.gz", "--strip-components=1")
	if dir.Run("bin/mision") != "ran" || !strings.Contains(dir.Read("share/man/man1/mision-task-done.1"), `\-\-result`) ||
		!strings.HasPrefix(dir.Read("share/zsh/site-functions/_mision"), "#compdef mision") {
		t.Fatal(dir.Run("find", "."))
	}
	if _, err := os.Stat(dir.Path("lib/systemd")); err == nil {
		t.Fatal("macOS has no systemd")
	}
}

func TestWindowsGetsAZip(t *testing.T) {
	t.Chdir("../../..")
	archive := archiveOf(t, "windows")
	files, err := zip.NewReader(bytes.NewReader(archive.data), int64(len(archive.data)))
	testbed.Must(t, err)
	for _, name := range []string{"bin/mision", "share/mision/mision.ps1", "share/doc/mision/LICENSE",
		"share/doc/mision/docs/install.md"} {
		if data, err := fs.ReadFile(files, strings.TrimSuffix(archive.name, ".zip")+"/"+name); err != nil || len(data) == 0 {
			t.Error(name, err)
		}
	}
}
