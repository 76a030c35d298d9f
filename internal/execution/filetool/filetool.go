// Package filetool reads and edits a project's files for a model. Its results and its errors are written for the model.
package filetool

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
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/prompt"
)

// A Folder is a project's, as a model sees it: with no way out, and no .git.
type Folder struct {
	Root *os.Root
	// Dir is the path of Root.
	Dir string
	// Room bounds one result, in bytes.
	Room int
}

// maxFile bounds a file that a tool loads.
const maxFile = 8 << 20

// IsGit reports whether a name is that of git's own folder. It also knows the spellings that macOS and Windows take for .git.
func IsGit(name string) bool {
	name, _, _ = strings.Cut(document.Fold(name), ":")
	name = strings.TrimRight(name, ". ")
	return name == ".git" || name == "git~1"
}

// resolve returns a path with no links in it. The root alone would follow one into .git.
func (f Folder) resolve(given string) (string, error) {
	name := filepath.FromSlash(given)
	if filepath.IsAbs(name) {
		if inside, err := filepath.Rel(f.Dir, name); err == nil {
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
			if IsGit(part) {
				return "", fmt.Errorf("%s belongs to git, and is out of bounds", document.Quote(given))
			}
			if target, err := f.Root.Readlink(filepath.Join(parts[:i+1]...)); err == nil {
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
func (f Folder) load(given string) (name, text string, err error) {
	name, err = f.resolve(given)
	if err != nil {
		return "", "", err
	}
	info, err := f.Root.Stat(name)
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
	data, err := f.Root.ReadFile(name)
	if bytes.IndexByte(data, 0) >= 0 {
		return "", "", fmt.Errorf("%s is not text", name)
	}
	return name, string(data), err
}

// An excerpt collects lines while they fit a result, leaving room to say that there are more.
type excerpt struct {
	strings.Builder
	room int
	full bool
}

func (p *excerpt) add(line string) bool {
	p.full = p.full || p.Len() > 0 && p.Len()+len(line) > p.room-100
	if !p.full {
		p.WriteString(line)
	}
	return !p.full
}

func (p *excerpt) close(none, more string) string {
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

// Read returns a file from a line on. It names some of the project's files when it fails, since a small model gives up on a path that it guessed wrong.
func (f Folder) Read(ctx context.Context, given string, line int) (string, error) {
	_, text, err := f.load(given)
	if err != nil {
		f.Room = maxHint
		names, _ := f.List(ctx, "") // the first error is the one that matters
		return "", fmt.Errorf("%w. Read one of the project's files:\n%s", err, names)
	}
	return Page(text, line, f.Room), nil
}

var namedPath = document.Pattern(`[\pL\d_./-]*[\pL\d_]\.[\pL\d]+`)

// Named returns the files that a text names, each under a heading, as far as they fit whole in one result.
func (f Folder) Named(text string) string {
	var files string
	for _, given := range namedPath().FindAllString(text, -1) {
		name, content, err := f.load(given)
		shown := "\n\n" + prompt.Data(name, content)
		if err == nil && !strings.Contains(files, shown) && len(files)+len(shown) <= f.Room {
			files += shown
		}
	}
	return files
}

// Page returns as many lines of a text as fit in a result, from the one with a number.
func Page(text string, first, room int) string {
	p, n := excerpt{room: room}, 0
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
func (f Folder) walk(ctx context.Context, given string, visit func(name string) bool) error {
	top, err := f.resolve(given)
	if err != nil {
		return err
	}
	if info, err := f.Root.Stat(top); err != nil {
		return fmt.Errorf("there is no folder %s", top)
	} else if !info.IsDir() {
		visit(top)
		return nil
	}
	for queue := []string{top}; len(queue) > 0; queue = queue[1:] {
		entries, _ := fs.ReadDir(f.Root.FS(), queue[0]) // a folder that cannot be read shows nothing
		for _, e := range entries {
			name := path.Join(queue[0], e.Name())
			switch {
			case IsGit(e.Name()), e.Name() == "node_modules":
			case e.IsDir():
				queue = append(queue, name)
			case ctx.Err() != nil || !visit(name):
				return ctx.Err()
			}
		}
	}
	return nil
}

// List names the files under a folder.
func (f Folder) List(ctx context.Context, given string) (string, error) {
	p := excerpt{room: f.Room}
	err := f.walk(ctx, given, func(name string) bool { return p.add(name + "\n") })
	return p.close("(No files.)", "(There are more: list a folder further down.)"), err
}

// Search returns the lines that match a regular expression, in the files under a folder.
func (f Folder) Search(ctx context.Context, expression, given string) (string, error) {
	pattern, err := regexp.Compile(expression)
	if err != nil { // it was most likely meant as plain text, such as "main("
		pattern, err = regexp.Compile(regexp.QuoteMeta(expression))
		if err != nil {
			return "", err
		}
	}
	p := excerpt{room: f.Room}
	err = f.walk(ctx, given, func(name string) bool {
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

// Edit replaces a text that is in a file exactly once.
func (f Folder) Edit(given, old, replacement string) (string, error) {
	name, text, err := f.load(given)
	if err != nil {
		return "", err
	}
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
	return "edited " + name, f.Root.WriteFile(name, []byte(strings.Replace(text, old, replacement, 1)), 0o644)
}

// Write creates or replaces a file.
func (f Folder) Write(given, content string) (string, error) {
	name, err := f.resolve(given)
	if err != nil {
		return "", err
	}
	if info, err := f.Root.Stat(name); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a file", name)
	}
	if err := f.Root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return "", err
	}
	return "wrote " + name, f.Root.WriteFile(name, []byte(content), 0o644)
}

// Remove deletes a file. It deletes a link itself, not what it leads to.
func (f Folder) Remove(given string) (string, error) {
	parent, base := filepath.Split(filepath.Clean(filepath.FromSlash(given)))
	parent, err := f.resolve(parent)
	if err != nil {
		return "", err
	}
	if IsGit(base) || base == "." || base == ".." {
		return "", fmt.Errorf("%s is out of bounds", document.Quote(given))
	}
	name := path.Join(parent, base)
	return "deleted " + name, f.Root.Remove(name)
}
