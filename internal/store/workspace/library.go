package workspace

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/base/document"
)

// UserDir holds each agent's private folder, which git ignores.
const UserDir = "user"

// docDirs hold a workspace's documents, at any depth.
var docDirs = []string{"control-mision/docs", "control-mision/ejemplos", "docs"}

func isMarkdown(name string) bool { return strings.EqualFold(path.Ext(name), ".md") }

// Docs lists the markdown files that document the workspace.
func (w *Workspace) Docs() []string {
	docs := w.textFiles("control-mision", 0, isMarkdown)
	for _, dir := range docDirs {
		docs = append(docs, w.textFiles(dir, document.MaxDepth, isMarkdown)...)
	}
	return append(docs, w.textFiles(".", 0, func(name string) bool { return strings.EqualFold(name, "README.md") })...)
}

// IsDoc reports whether a path is that of any markdown file in the workspace's own folders, reached through no link.
func (w *Workspace) IsDoc(file string) bool {
	top, _, _ := strings.Cut(file, "/")
	return file == path.Clean(file) && slices.Contains(Dirs, top) &&
		slices.Contains(w.textFiles(path.Dir(file), 0, isMarkdown), file)
}

// DeliveriesDirName is the folder, beside a mission's file, that holds its long results.
const DeliveriesDirName = "entregas"

// Deliveries lists the long results of the missions that are not archived.
func (w *Workspace) Deliveries() (files []string) {
	entries, _ := w.list(MissionsDir) // a folder that cannot be read has nothing to offer
	for _, e := range entries {
		files = append(files, w.textFiles(path.Join(MissionsDir, e.Name(), DeliveriesDirName), 0, isMarkdown)...)
	}
	return files
}

// Notes lists the text files at the top of an agent's private folder. What is in its subfolders is data, and is not
// read.
func (w *Workspace) Notes(agent string) []string {
	return w.textFiles(path.Join(UserDir, agent), 0, func(name string) bool {
		return isMarkdown(name) || strings.EqualFold(path.Ext(name), ".txt")
	})
}

func (w *Workspace) textFiles(dir string, depth int, wanted func(name string) bool) (files []string) {
	entries, _ := w.list(dir) // a folder that cannot be read has nothing to offer
	for _, e := range entries {
		file := path.Join(dir, e.Name())
		switch {
		case IsScratch(e.Name()):
		case e.IsDir() && depth > 0:
			files = append(files, w.textFiles(file, depth-1, wanted)...)
		case e.Type().IsRegular() && wanted(e.Name()):
			files = append(files, file)
		}
	}
	return files
}

// Text decodes a file that was read, with line feeds for its line ends.
func (s Source) Text() (string, document.Diagnostics) {
	if s.Data == nil {
		return "", s.Problems
	}
	text, problems := document.Decode(s.Data)
	return strings.ReplaceAll(text, "\r\n", "\n"), problems
}

// InstructionsFile is the name of the files that tell any agent how to work in a folder.
const InstructionsFile = "AGENTS.md"

// Instructions finds the AGENTS.md files for work in a folder, each once, with
// links resolved: that of the user's config folder, and then each from the home
// folder, or from the root when outside it, down to the folder itself.
func Instructions(workdir string) (files []string, problems document.Diagnostics) {
	home, _ := os.UserHomeDir() // with none, the search goes up to the root
	if resolved, err := filepath.EvalSymlinks(home); home != "" && err == nil {
		home = resolved
	}
	var dirs []string
	for dir := workdir; ; dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
		if dir == home || dir == filepath.Dir(dir) {
			break
		}
	}
	settings, err := os.UserConfigDir()
	settings = filepath.Join(settings, "mision")
	if err == nil {
		dirs = append(dirs, settings)
	}
	for _, dir := range slices.Backward(dirs) {
		file := filepath.Join(dir, InstructionsFile)
		target, err := filepath.EvalSymlinks(file)
		if err != nil || slices.Contains(files, target) {
			continue
		}
		// A cloned repository must not be able to put any file of this machine in a prompt.
		if inside, err := filepath.Rel(dir, target); dir != home && dir != settings &&
			(err != nil || !filepath.IsLocal(inside)) {
			problems = append(problems, document.Diagnostics{notRegular()}.In(file)...)
			continue
		}
		files = append(files, target)
	}
	return files, problems
}
