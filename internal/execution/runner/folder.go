package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/prompt"
)

// A folder is the attempt's, as the built-in loop's tools see it: with no way out, and no .git.
type folder struct {
	root *os.Root
	dir  string
	room int
}

// maxFile bounds a file that a tool loads.
const maxFile = 8 << 20

// isGit also knows the spellings that macOS and Windows take for .git.
func isGit(name string) bool {
	name, _, _ = strings.Cut(document.Fold(name), ":")
	name = strings.TrimRight(name, ". ")
	return name == ".git" || name == "git~1"
}

// resolve returns a path with no links in it. The root alone would follow one into .git.
func (f folder) resolve(given string) (string, error) {
	name := filepath.FromSlash(given)
	if filepath.IsAbs(name) {
		if inside, err := filepath.Rel(f.dir, name); err == nil {
			name = inside
		}
	}
next:
	for range 40 {
		name = filepath.Clean(name)
		if !filepath.IsLocal(name) {
			return "", fmt.Errorf("%s is outside the project", document.Quote(given))
		}
		parts := strings.Split(name, string(filepath.Separator))
		for i, part := range parts {
			if isGit(part) {
				return "", fmt.Errorf("%s belongs to git, and is out of bounds", document.Quote(given))
			}
			if target, err := f.root.Readlink(filepath.Join(parts[:i+1]...)); err == nil {
				if !filepath.IsAbs(target) {
					target = filepath.Join(filepath.Join(parts[:i]...), target)
				}
				name = filepath.Join(target, filepath.Join(parts[i+1:]...))
				continue next
			}
		}
		return filepath.ToSlash(name), nil
	}
	return "", fmt.Errorf("%s is a loop of links", document.Quote(given))
}

// load reads a text file. It looks first, as opening a pipe would never return.
func (f folder) load(given string) (name, text string, err error) {
	name, err = f.resolve(given)
	if err != nil {
		return "", "", err
	}
	info, err := f.root.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", "", fmt.Errorf("there is no file %s", name)
	case err != nil:
		return "", "", err
	case !info.Mode().IsRegular():
		return "", "", fmt.Errorf("%s is not a file", name)
	case info.Size() > maxFile:
		return "", "", fmt.Errorf("%s is larger than %d MB", name, maxFile>>20)
	}
	data, err := f.root.ReadFile(name)
	if bytes.IndexByte(data, 0) >= 0 {
		return "", "", fmt.Errorf("%s is not text", name)
	}
	return name, string(data), err
}

// A page collects lines while they fit a result, leaving room to say that there are more.
type page struct {
	strings.Builder
	room int
	full bool
}

func (p *page) add(line string) bool {
	p.full = p.full || p.Len() > 0 && p.Len()+len(line) > p.room-100
	if !p.full {
		p.WriteString(line)
	}
	return !p.full
}

func (p *page) close(none, more string) string {
	switch {
	case p.full:
		return p.String() + more
	case p.Len() == 0:
		return none
	}
	return p.String()
}

// maxHint bounds the names of files that follow an error, in bytes.
const maxHint = 600

// read names some of the project's files when it fails, since a small model gives up on a path that it guessed wrong.
func (f folder) read(ctx context.Context, a arguments) (string, error) {
	_, text, err := f.load(a["path"])
	if err != nil {
		f.room = maxHint
		names, _ := f.list(ctx, nil) // the first error is the one that matters
		return "", fmt.Errorf("%w. Read one of the project's files:\n%s", err, names)
	}
	return pageOf(text, a["line"], f.room), nil
}

var namedPath = document.Pattern(`[\pL\d_./-]*[\pL\d_]\.[\pL\d]+`)

// named returns the files that a text names, each under a heading, as far as they fit whole in one result.
func (f folder) named(text string) string {
	var files string
	for _, given := range namedPath().FindAllString(text, -1) {
		name, content, err := f.load(given)
		shown := "\n\n" + prompt.Data(name, content)
		if err == nil && !strings.Contains(files, shown) && len(files)+len(shown) <= f.room {
			files += shown
		}
	}
	return files
}

// pageOf returns as many lines of a text as fit in a result, from the one with a number.
func pageOf(text, number string, room int) string {
	first, _ := strconv.Atoi(number)
	p, n := page{room: room}, 0
	for line := range strings.Lines(text) {
		n++
		if n >= first && !p.add(line) {
			break
		}
	}
	return p.close(fmt.Sprintf("(The file has %d lines.)", n),
		fmt.Sprintf("(There is more: read again from line %d.)", n))
}

// walk visits the files under a path, shallow ones first, until visit returns false.
func (f folder) walk(ctx context.Context, given string, visit func(name string) bool) error {
	top, err := f.resolve(given)
	if err != nil {
		return err
	}
	if info, err := f.root.Stat(top); err != nil {
		return fmt.Errorf("there is no folder %s", top)
	} else if !info.IsDir() {
		visit(top)
		return nil
	}
	for queue := []string{top}; len(queue) > 0; queue = queue[1:] {
		entries, _ := fs.ReadDir(f.root.FS(), queue[0]) // a folder that cannot be read shows nothing
		for _, e := range entries {
			name := path.Join(queue[0], e.Name())
			switch {
			case isGit(e.Name()), e.Name() == "node_modules":
			case e.IsDir():
				queue = append(queue, name)
			case ctx.Err() != nil || !visit(name):
				return ctx.Err()
			}
		}
	}
	return nil
}

func (f folder) list(ctx context.Context, a arguments) (string, error) {
	p := page{room: f.room}
	err := f.walk(ctx, a["path"], func(name string) bool { return p.add(name + "\n") })
	return p.close("(No files.)", "(There are more: list a folder further down.)"), err
}

func (f folder) search(ctx context.Context, a arguments) (string, error) {
	pattern, err := regexp.Compile(a["pattern"])
	if err != nil { // it was most likely meant as plain text, such as "main("
		pattern, err = regexp.Compile(regexp.QuoteMeta(a["pattern"]))
		if err != nil {
			return "", err
		}
	}
	p := page{room: f.room}
	err = f.walk(ctx, a["path"], func(name string) bool {
		_, text, _ := f.load(name) // what is not text has no lines
		n := 0
		for line := range strings.Lines(text) {
			line = strings.TrimRight(line, "\r\n")
			n++
			if pattern.MatchString(line) && !p.add(fmt.Sprintf("%s:%d: %.300s\n", name, n, line)) {
				return false
			}
		}
		return true
	})
	return p.close("(No matches.)", "(There are more: narrow the pattern or the path.)"), err
}

func (f folder) edit(_ context.Context, a arguments) (string, error) {
	name, text, err := f.load(a["path"])
	if err != nil {
		return "", err
	}
	old, replacement := a["old"], a["new"]
	if lines := strings.Count(text, "\n"); lines > 0 &&
		strings.Count(text, "\r\n") == lines { // models write \n whatever the file has
		crlf := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		old, replacement = crlf.Replace(old), crlf.Replace(replacement)
	}
	n := strings.Count(text, old)
	switch {
	case old == replacement:
		return "", errors.New("old and new are the same, so nothing would change")
	case n == 0:
		return "", fmt.Errorf("that text is not in %s; read the file, and copy the text exactly", name)
	case n > 1:
		return "", fmt.Errorf("that text is in %s %d times; give more of the lines around it", name, n)
	}
	return "edited " + name, f.root.WriteFile(name, []byte(strings.Replace(text, old, replacement, 1)), 0o644)
}

func (f folder) write(_ context.Context, a arguments) (string, error) {
	name, err := f.resolve(a["path"])
	if err != nil {
		return "", err
	}
	if info, err := f.root.Stat(name); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a file", name)
	}
	if err := f.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return "", err
	}
	return "wrote " + name, f.root.WriteFile(name, []byte(a["content"]), 0o644)
}

// remove deletes a link itself, not what it leads to.
func (f folder) remove(_ context.Context, a arguments) (string, error) {
	parent, base := filepath.Split(filepath.Clean(filepath.FromSlash(a["path"])))
	parent, err := f.resolve(parent)
	if err != nil {
		return "", err
	}
	if isGit(base) || base == "." || base == ".." {
		return "", fmt.Errorf("%s is out of bounds", document.Quote(a["path"]))
	}
	name := path.Join(parent, base)
	return "deleted " + name, f.root.Remove(name)
}
