package main

import (
	"bytes"
	"context"
	"debug/buildinfo"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"control-mision/internal/dev/manual"
	"control-mision/internal/frontend/cli"
)

//go:embed mision@.service
var unit []byte

// A file is a file inside a package, or the package itself.
type file struct {
	name string
	mode fs.FileMode
	data []byte
}

const plain, executable fs.FileMode = 0o644, 0o755

func (f file) write(dir string) error {
	to := filepath.Join(dir, filepath.FromSlash(f.name))
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return os.WriteFile(to, f.data, f.mode)
}

// A bundle is all that is shipped for one system.
type bundle struct {
	target
	// version is what the programs print, without its "v".
	version string
	// date is the commit's time. Every file gets it, so that builds are reproducible.
	date time.Time
	// files are named from an installation's prefix, such as /usr.
	files []file
}

func (b *bundle) name(extension string) string {
	return fmt.Sprintf("mision_%s_%s_%s%s", b.version, b.os, b.arch, extension)
}

// goCommand runs go with fixed settings, so that every machine builds the same bytes. .ci/run uses the same flags, so
// that each system's packages are compiled once.
func goCommand(ctx context.Context, t target, args ...string) error {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env = append(os.Environ(), "GOOS="+t.os, "GOARCH="+t.arch, "CGO_ENABLED=0",
		"GOFLAGS=-trimpath -gcflags=all=-dwarf=false", "GOAMD64=v1", "GOARM64=v8.0", "GOWORK=off")
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("go %s: %w", strings.Join(args, " "), err)
	}
	return nil
}

func build(ctx context.Context, t target, dir string) (*bundle, error) {
	if err := goCommand(ctx, t, "build", "-buildvcs=true", "-ldflags=-s -w", "-o", dir+string(filepath.Separator),
		"./cmd/..."); err != nil {
		return nil, err
	}
	programs, err := readFiles(dir, "*", "bin", executable)
	if err != nil {
		return nil, err
	}
	b := &bundle{target: t, files: programs}
	if err := b.readVersion(programs[0]); err != nil {
		return nil, err
	}
	return b, b.addDocs(ctx)
}

// readVersion takes the version that Go stamped on a program, so that the package's name cannot differ from it.
func (b *bundle) readVersion(program file) error {
	info, err := buildinfo.Read(bytes.NewReader(program.data))
	if err != nil {
		return err
	}
	for _, setting := range info.Settings {
		if version, known := strings.CutPrefix(info.Main.Version, "v"); known && setting.Key == "vcs.time" {
			b.version = version
			b.date, err = time.Parse(time.RFC3339, setting.Value)
			return err
		}
	}
	return errors.New("the version comes from git, and Go found no commit here: build in a clone, not a linked worktree")
}

// addDocs adds everything other than the programs: the docs, man pages, shell completions and systemd unit.
func (b *bundle) addDocs(ctx context.Context) error {
	for pattern, folder := range map[string]string{"README.md": "", "LICENSE": "", "docs/*.*": "docs"} {
		pages, err := readFiles(".", pattern, path.Join("share/doc/mision", folder), plain)
		if err != nil {
			return err
		}
		b.files = append(b.files, pages...)
	}
	completions := map[string]string{"powershell": "share/mision/mision.ps1"}
	if b.os != "windows" {
		completions = map[string]string{
			"bash": "share/bash-completion/completions/mision",
			"zsh":  "share/zsh/site-functions/_mision",
			"fish": "share/fish/vendor_completions.d/mision.fish",
		}
		for name, page := range manual.ManPages(new(cli.App).Command(), b.version, b.date) {
			b.files = append(b.files, file{"share/man/man1/" + name, plain, []byte(page)})
		}
	}
	for shell, name := range completions {
		var script bytes.Buffer
		if code := (&cli.App{Stdout: &script, Stderr: os.Stderr}).Run(ctx, []string{"completion", shell}); code != 0 {
			return fmt.Errorf("mision completion %s: exit %d", shell, code)
		}
		b.files = append(b.files, file{name, plain, script.Bytes()})
	}
	if b.os == "linux" {
		b.files = append(b.files, file{"lib/systemd/user/mision@.service", plain, unit})
	}
	slices.SortFunc(b.files, func(x, y file) int { return strings.Compare(x.name, y.name) })
	return nil
}

// readFiles reads the files in dir that match a pattern, and names them under a folder of the package. It fails if none
// matches.
func readFiles(dir, pattern, folder string, mode fs.FileMode) (files []file, err error) {
	names, err := fs.Glob(os.DirFS(dir), pattern)
	if err != nil || len(names) == 0 {
		return nil, errors.Join(err, fmt.Errorf("there is no %s in %s", pattern, dir))
	}
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		files = append(files, file{path.Join(folder, path.Base(name)), mode, data})
	}
	return files, nil
}
