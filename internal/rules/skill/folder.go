package skill

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// The limits on one skill's folder.
const (
	MaxFiles = 1000
	MaxBytes = 32 << 20
)

// An Asset is a file of a skill's folder, by its path in it.
type Asset struct {
	Path       string
	Data       []byte
	Executable bool
}

// Assets reads what lies beside a folder's SKILL.md, or only what is under some
// names. Private data and links are left out, with a warning each.
func Assets(fsys fs.FS, dir string, only ...string) (assets []Asset, problems document.Diagnostics) {
	room := MaxBytes
	err := fs.WalkDir(fsys, dir, func(file string, d fs.DirEntry, err error) error {
		if err != nil || file == dir {
			return err
		}
		inside := strings.TrimPrefix(file, dir+"/")
		top, _, _ := strings.Cut(inside, "/")
		reason := withheld(inside, d)
		if unwanted := IsJunk(d.Name()) || strings.EqualFold(inside, File) ||
			only != nil && !slices.Contains(only, top); unwanted || reason != "" {
			if !unwanted {
				problems = append(
					problems,
					document.Diagnostics{document.Top.Warning("left-out", i18n.Textf("it is left out: %s", reason),
						"if the skill needs it, put a plain copy under references/ with another name")}.In(file)...)
			}
			if d.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if d.IsDir() {
			return nil
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		data, err := ReadAtMost(fsys, file, room+1)
		room -= len(data)
		if room < 0 || len(assets) == MaxFiles {
			return fmt.Errorf("it is past the limit of %d files or %d MiB", MaxFiles, MaxBytes>>20)
		}
		assets = append(assets, Asset{inside, data, info.Mode()&0o100 != 0})
		return err
	})
	if err != nil {
		return nil, document.Diagnostics{
			document.Top.Error("unreadable", i18n.Textf("cannot read the skill's folder: %s", err),
				"leave in it only the skill's own files"),
		}.In(
			dir,
		)
	}
	return assets, problems
}

// ReadAtMost reads the first bytes of a file.
func ReadAtMost(fsys fs.FS, file string, limit int) ([]byte, error) {
	f, err := fsys.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // it was only read
	return io.ReadAll(io.LimitReader(f, int64(limit)))
}

// IsJunk reports whether a name is one that git, an editor or a system leaves behind.
func IsJunk(name string) bool {
	name = strings.ToLower(name)
	// Windows takes ".git." and "git~1" for ".git".
	return slices.Contains([]string{".git", "git~1", ".ds_store", "__macosx", "__pycache__", "node_modules", "thumbs.db"},
		strings.TrimRight(name, ". ")) ||
		strings.HasSuffix(name, "~") || strings.HasSuffix(name, ".swp") || strings.HasPrefix(name, ".#")
}

func withheld(inside string, d fs.DirEntry) i18n.Text {
	name := strings.ToLower(d.Name())
	top := inside == d.Name()
	switch {
	case !d.IsDir() && !d.Type().IsRegular():
		return "it is a link or a special file"
	case strings.ContainsAny(name, "\\\n\t") || document.Printable(name) != name:
		return "its name has a backslash or a control character"
	case name == ".env" || top && name == "user":
		return "it is private data"
	case top && slices.Contains([]string{"persona", "personas"}, strings.TrimSuffix(name, path.Ext(name))):
		return "it is a persona"
	}
	return ""
}

// Zip packs a skill's files under a folder. The same files give the same bytes.
func Zip(folder string, assets []Asset) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, asset := range assets {
		header := &zip.FileHeader{
			Name: folder + "/" + asset.Path, Method: zip.Deflate, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC),
		}
		header.SetMode(asset.Mode())
		w, err := archive.CreateHeader(header)
		if err == nil {
			_, err = w.Write(asset.Data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}

// Mode is the file's permissions.
func (a Asset) Mode() fs.FileMode {
	if a.Executable {
		return 0o755
	}
	return 0o644
}
