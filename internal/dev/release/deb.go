package main

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// nfpm is run by version, which keeps its dependencies out of go.mod.
const nfpm = "github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0"

// An nfpmConfig is nfpm's config file. It is written as JSON, which is valid YAML.
type nfpmConfig struct {
	Name        string     `json:"name"`
	Arch        string     `json:"arch"`
	Version     string     `json:"version"`
	Release     string     `json:"release"`
	Section     string     `json:"section"`
	Maintainer  string     `json:"maintainer"`
	Description string     `json:"description"`
	Depends     []string   `json:"depends"`
	Recommends  []string   `json:"recommends"`
	Date        time.Time  `json:"mtime"`
	Contents    []nfpmFile `json:"contents"`
}

type nfpmFile struct {
	From string `json:"src"`
	To   string `json:"dst"`
	Info struct {
		Mode fs.FileMode `json:"mode"`
	} `json:"file_info"`
}

// toDebianLayout moves a file to where Debian's policy has it.
func toDebianLayout(f file) file {
	switch {
	case strings.HasPrefix(f.name, "share/man/"):
		f.name, f.data = f.name+".gz", compress(f.data)
	case f.name == "share/doc/mision/LICENSE":
		f.name = "share/doc/mision/copyright"
	default:
		f.name = strings.Replace(f.name, "zsh/site-functions", "zsh/vendor-completions", 1)
	}
	return f
}

func (b *bundle) deb(ctx context.Context, maintainer, dir string) (file, error) {
	r := nfpmConfig{
		Name: "mision", Arch: b.arch, Version: b.version, Release: "1", Section: "devel",
		Maintainer: maintainer, Date: b.date,
		Description: "coordinate agents and people through markdown files in git\n" +
			"Control de Misión keeps missions as markdown files in a git repository.\nIts daemon validates them, advances their states and commits each transition.",
		Depends: []string{"git (>= 1:2.34)"}, Recommends: []string{"ca-certificates", "bubblewrap"},
	}
	for _, f := range b.files {
		f = toDebianLayout(f)
		if err := f.write(dir); err != nil {
			return file{}, err
		}
		c := nfpmFile{From: filepath.Join(dir, f.name), To: "/usr/" + f.name}
		c.Info.Mode = f.mode
		r.Contents = append(r.Contents, c)
	}
	data, err := json.Marshal(r)
	config := file{"nfpm.yaml", plain, data}
	if err := errors.Join(err, config.write(dir)); err != nil {
		return file{}, err
	}
	deb := file{name: b.name(".deb"), mode: plain}
	built := filepath.Join(dir, deb.name)
	if err := goCommand(ctx, target{runtime.GOOS, runtime.GOARCH}, "run", nfpm, "package", "--config",
		filepath.Join(dir, config.name), "--target", built); err != nil {
		return file{}, err
	}
	deb.data, err = os.ReadFile(built)
	return deb, err
}
