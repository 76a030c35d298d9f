package workspace

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/base/parallel"
	"control-mision/internal/rules/filename"
	"control-mision/internal/rules/mission"
)

// MissionsDir holds the missions, each in a folder, at any depth.
const MissionsDir = "control-mision/proyectos"

// MissionFile is the name that new mission files get.
const MissionFile = "mision.md"

// sideDirs are a mission's own folders, which hold no other mission.
var sideDirs = []string{MessagesDirName, DeliveriesDirName}

// IsMissionFile reports whether a file's name is one that a mission may have, in any case.
func IsMissionFile(name string) bool {
	if name == MissionFile {
		return true
	}
	name = document.Fold(name)
	return name == MissionFile || name == "mission.md"
}

// MissionID returns the id of the mission whose file is at a path, if it is one.
func MissionID(file string) (mission.ID, bool) {
	rest, ok := strings.CutPrefix(file, MissionsDir+"/")
	dir, name := path.Split(rest)
	if !ok || dir == "" || !IsMissionFile(name) {
		return "", false
	}
	folders := strings.Split(dir[:len(dir)-1], "/")
	for i, folder := range folders {
		if IsScratch(folder) || isConflicted(folder) || i > 0 && slices.Contains(sideDirs, folder) {
			return "", false
		}
	}
	return mission.ID(folders[len(folders)-1]), true
}

// A walker finds the mission files, and what looks like one and is not in a mission's place.
type walker struct {
	*Workspace
	folders *lister
	// found is given a guess at the file's place among the known ones, and returns the true one.
	found func(guess int, dir, name string) int

	mu       sync.Mutex
	problems document.Diagnostics
	// unreadableDirs are the folders that could not be listed: what is in them is not gone.
	unreadableDirs []string
	// messageDirs are the missions' folders of messages, which the walk does not enter.
	messageDirs []string
}

func (wk *walker) report(problems document.Diagnostics) {
	wk.mu.Lock()
	defer wk.mu.Unlock()
	wk.problems = append(wk.problems, problems...)
}

func (wk *walker) skip(problems document.Diagnostics) {
	wk.report(problems)
	wk.mu.Lock()
	defer wk.mu.Unlock()
	wk.unreadableDirs = append(wk.unreadableDirs, problems[0].Path)
}

// A cursor guesses where the next folder and the next file are in the cache.
type cursor struct{ folder, file int }

func (wk *walker) walk(at *cursor, parent, name string, inMission bool) {
	i, dir, known := wk.folders.locate(at.folder, parent, name)
	l, problems := wk.folders.list(dir, i, known)
	at.folder = i + 1
	if problems != nil {
		wk.skip(problems)
	}
	if dir != MissionsDir && l.children == "f"+MissionFile { // as in most folders
		at.file = wk.found(at.file, dir, MissionFile) + 1
		return
	}
	children := l.appendTo(nil)
	isMission := func(c child) bool { return dir != MissionsDir && !c.isDir() && IsMissionFile(c.name()) }
	within := inMission || slices.ContainsFunc(children, isMission)
	parallel.Ranges(len(children), func(from, to int) {
		own := at
		if to-from < len(children) {
			own = &cursor{}
		}
		for _, c := range children[from:to] {
			name := c.name()
			switch {
			case isMission(c):
				own.file = wk.found(own.file, dir, name) + 1
			case within && name == MessagesDirName && c.isDir():
				wk.mu.Lock()
				wk.messageDirs = append(wk.messageDirs, dir+"/"+name)
				wk.mu.Unlock()
			case IsScratch(name), c.isDir() && within && slices.Contains(sideDirs, name):
			case wk.isCopy(dir, c):
				original, _ := wk.copyOf(dir, name)
				wk.report(filename.CopyWarning(dir+"/"+name, original))
			case c.isDir() && dir != MissionsDir && slices.Contains(sideDirs, name):
				wk.reserved(dir + "/" + name)
			case c.isDir():
				wk.walk(own, dir, name, within)
			case within:
				wk.misnamed(dir, name)
			case c.isLink():
				wk.skip(document.Diagnostics{notRegular()}.In(dir + "/" + name))
			default:
				wk.stray(dir + "/" + name)
			}
		}
	})
}

// isCopy reports whether something in a folder is a syncing service's copy. A name such as "fase 2" is also
// given to groups and attachments, so it counts only as the copy of a mission's file or of one of its own folders.
// The copy of a whole mission under such a name is reported for its id, which cannot have a space.
func (wk *walker) isCopy(dir string, c child) bool {
	if isConflicted(c.name()) {
		return true
	}
	original, found := wk.copyOf(dir, c.name())
	return found && (IsMissionFile(original) || slices.Contains(sideDirs, original))
}

// misnamed reports a file such as "mision-OFICINA.md" beside a mission's own. OneDrive names a copy after its machine.
func (wk *walker) misnamed(dir, name string) {
	stem, machine, found := strings.Cut(strings.TrimSuffix(name, ".md"), "-")
	if found && path.Ext(name) == ".md" && IsMissionFile(stem+".md") && machine != strings.ToLower(machine) {
		wk.report(filename.CopyWarning(dir+"/"+name, stem+".md"))
	}
}

func (wk *walker) reserved(dir string) {
	if file := dir + "/" + MissionFile; wk.ReadFile(file).Exists() {
		wk.report(document.Diagnostics{document.Top.Error("invalid-id",
			i18n.Textf("inside a group, %q is the name of a mission's own folder, and cannot be an id", path.Base(dir)),
			"rename the folder")}.In(file))
	}
}

// stray reports a file outside any mission's folder that was probably meant as a mission.
func (wk *walker) stray(file string) {
	dir, name := path.Split(file)
	folded := document.Fold(name)
	stem, extension, _ := strings.Cut(folded, ".")
	if slices.Contains([]string{"readme", "leeme", "agents", "claude", "informe"}, stem) ||
		!slices.Contains([]string{"md", "markdown", "md.txt", "md.md", "txt", "yaml", "yml", ""}, extension) {
		return
	}
	atTop := dir == MissionsDir+"/"
	misspelled := document.Nearest(stem, []string{"mision"}) != ""
	meant := misspelled
	if doc, _ := document.Parse(wk.ReadFile(file).Data, mission.Keys); doc != nil {
		meant = meant || mission.Keys.Find(doc.Root, "nombre") >= 0
	}
	target := dir + MissionFile
	if atTop || !misspelled {
		target = dir + cmp.Or(document.Slug(stem, 60), "nombre") + "/" + MissionFile
	}
	problem := document.Top.Error("loose-file",
		"this file is not read as a mission: each is a folder with a "+MissionFile, i18n.Textf("move it to %s", target))
	if !meant {
		problem.Severity = document.Warning
	}
	if meant || atTop && extension == "md" {
		wk.report(document.Diagnostics{problem}.In(file))
	}
}
