package team

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/skill"
	"control-mision/internal/rules/skillsource"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// A SkillImport says what to import.
type SkillImport struct {
	// Source is a file, a folder, a zip or a git URL, which may end in "#folder". A path is relative to Dir.
	Source, Dir string
	// Force replaces what has the same name.
	Force bool
}

// ImportedSkills is what an import did. Its errors are about what was left out.
type ImportedSkills struct {
	Imported    []*skillsource.Item  `json:"imported"`
	Diagnostics document.Diagnostics `json:"diagnostics"`
}

// ImportSkills copies the skills, agents and personas of a source into the workspace, as one commit. It runs nothing.
func ImportSkills(ctx context.Context, c *state.Store, caller state.Caller, in SkillImport) (*ImportedSkills, error) {
	found, problems, err := in.read(ctx)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 && !problems.Failed() {
		problems = append(problems, document.Diagnostics{document.Top.Error("nothing-to-import",
			`nothing here has a "name" and a "description"`,
			"name a folder with a SKILL.md, a subagent's .md, a persona's .yaml, or a folder above them")}.In(in.shown())...)
	}
	done := &ImportedSkills{}
	err = EditCatalog(ctx, c, caller, func(s *state.View, p *txn.Changeset, by state.Actor) error {
		done.Imported = []*skillsource.Item{}
		done.Diagnostics = append(document.Diagnostics{}, problems...)
		var changes []gitrepo.Change
		var lines []string
		for _, b := range found {
			more, problem, err := placeBundle(s, p, b, in.Force)
			if err != nil {
				return err
			}
			if problem != nil {
				done.Diagnostics = append(done.Diagnostics, problem.In(b.From)...)
				continue
			}
			done.Imported = append(done.Imported, b)
			if len(more) > 0 {
				changes = append(changes, more...)
				lines = append(lines, fmt.Sprintf("%s %s", b.Kind, b.Name))
			}
		}
		record := history.Record{
			Topic: "catalog", Transition: mission.Transition{Event: mission.Create}, Summary: fmt.Sprintf("import %d from %s",
				len(lines), path.Base(filepath.ToSlash(in.shown()))),
		}
		record.Body = "- " + strings.Join(lines, "\n- ")
		if len(lines) == 1 {
			record.Topic, record.Summary, record.Body = lines[0], "import", ""
		}
		if in.remote() {
			record.Body = "From " + in.shown() + "\n\n" + record.Body
		}
		if len(lines) > 0 {
			p.Add(record, by, changes...)
		}
		return nil
	})
	return done, err
}

var (
	gitURL      = document.Pattern(`^([a-z][a-z+]*://|[\w.-]+@[\w.-]+:)`)
	urlPassword = document.Pattern(`://[^/]*@`)
)

func (in SkillImport) remote() bool { return gitURL().MatchString(in.Source) }

// shown is the source without the credentials that a URL may have.
func (in SkillImport) shown() string { return urlPassword().ReplaceAllString(in.Source, "://") }

// read finds what a source has, with paths as the user would name them.
func (in SkillImport) read(ctx context.Context) (found []*skillsource.Item, problems document.Diagnostics, err error) {
	local, inside, shown := in.Source, ".", in.shown()
	if !filepath.IsAbs(local) {
		local = filepath.Join(in.Dir, local)
	}
	url, folder, _ := strings.Cut(in.Source, "#")
	if _, err := os.Stat(filepath.Join(local, "HEAD")); !in.remote() && strings.HasSuffix(local, ".git") && err == nil {
		url, folder = local, ""
	} else if !in.remote() {
		url = ""
	}
	if url != "" {
		local, err = os.MkdirTemp("", "mision-import-")
		if err != nil {
			return nil, nil, err
		}
		defer os.RemoveAll(local)
		if err := gitrepo.Download(ctx, url, local); err != nil {
			return nil, nil, fmt.Errorf("cannot fetch %s: %w", shown, err)
		}
		inside, shown = path.Clean("./"+folder), ""
	}
	var fsys fs.FS
	local = state.ResolveLinks(local)
	info, err := os.Stat(local)
	switch {
	case err != nil || !info.IsDir() && !info.Mode().IsRegular():
		return nil, nil, mission.Refuse("give a file, a folder, a zip or a git URL",
			"there is no file or folder %s", in.Source)
	case !info.IsDir() && slices.Contains([]string{".zip", ".skill"}, strings.ToLower(filepath.Ext(local))):
		archive, err := zip.OpenReader(local)
		if err != nil {
			return nil, nil, mission.Refuse("unpack it, and import the folder", "%s cannot be read as a zip: %v", in.Source, err)
		}
		defer archive.Close() //nolint:errcheck // it was only read
		fsys = archive
	case !info.IsDir():
		// The folder's name tells whether a SKILL.md owns what lies beside it.
		abs, _ := filepath.Abs(local) // it was found, so it has a path
		above := filepath.Dir(filepath.Dir(abs))
		inside, _ = filepath.Rel(above, abs)
		fsys, inside = os.DirFS(above), filepath.ToSlash(inside)
	default:
		root, err := os.OpenRoot(local)
		if err != nil {
			return nil, nil, mission.Refuse("check its owner and its permissions", "cannot read %s: %v", in.Source, err)
		}
		defer root.Close() //nolint:errcheck // it was only read
		fsys = root.FS()
	}
	// The links in a folder of this machine may lead anywhere on it. Those that came with a download may not.
	linked := fsys
	if url == "" && info.IsDir() {
		linked = os.DirFS(local)
	}
	found, problems = skillsource.Find(fsys, linked, inside)
	show := func(file string) string {
		if url == "" && inside != "." {
			return filepath.Join(filepath.Dir(shown), strings.TrimPrefix(file, path.Dir(inside)+"/"))
		}
		return filepath.Join(shown, file)
	}
	for _, b := range found {
		b.From = show(b.From)
	}
	for i := range problems {
		problems[i].Path = show(problems[i].Path)
	}
	return found, problems, nil
}

// placeBundle plans the files of one bundle, or says why it stays out.
func placeBundle(
	s *state.View, p *txn.Changeset, b *skillsource.Item, force bool,
) (changes []gitrepo.Change, problem document.Diagnostics, err error) {
	refuse := func(code document.Code, message, hint i18n.Text) ([]gitrepo.Change, document.Diagnostics, error) {
		return nil, document.Diagnostics{document.Top.Error(code, message, hint)}, nil
	}
	kind := workspace.KindOf(b.Path)
	old, files := s.FileNamed(kind, b.Name), map[string]gitrepo.Change{}
	data, places := b.Data, []string{b.Path}
	if old != nil && old.Path != b.Path {
		places = append(places, old.Path)
	}
	if kind == workspace.Agents && old == nil {
		if taken := nameIsFree(s, b.Name, nil); taken != nil {
			return refuse("duplicate-name", i18n.Of(taken), "change the name in the file that you import")
		}
	} else if kind == workspace.Agents {
		data, err = agent.KeepPersona(old.Data, data)
		if err != nil {
			return nil, nil, err
		}
	}
	files[b.Path] = gitrepo.Change{Path: b.Path, Data: data}
	for _, asset := range b.Assets {
		change := gitrepo.Change{Path: path.Join(path.Dir(b.Path), asset.Path), Data: asset.Data}
		if asset.Executable {
			change.Mode = gitrepo.Executable
		}
		files[change.Path] = change
	}
	for _, place := range places {
		if kind.OwnsFolder() {
			place = path.Dir(place)
		}
		if s.Store.HasFile(place) && !force {
			return refuse("exists", i18n.Textf("%s already exists, and is left as it is", place), "replace it with --force")
		}
		// What git has of the old one goes. What it does not have could not be brought back, so it stays.
		tracked, err := s.Workspace.Diff("", s.Head.Commit, place)
		if err != nil {
			return nil, nil, err
		}
		for _, file := range tracked {
			if _, replaced := files[file.Path]; !replaced {
				files[file.Path] = gitrepo.Change{Path: file.Path}
			}
		}
	}
	if old != nil && old.Path != b.Path {
		files[old.Path] = gitrepo.Change{Path: old.Path}
	}
	seen := map[string][]byte{}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if info, err := os.Lstat(s.Workspace.Abs(file)); err == nil {
			if !info.Mode().IsRegular() || info.Size() > skill.MaxBytes {
				return refuse("exists", i18n.Textf("%s is a link, a folder or too large to replace", file), "move it away first")
			}
			seen[file], err = os.ReadFile(s.Workspace.Abs(file))
			if err != nil {
				return nil, nil, err
			}
		}
		change := files[file]
		committed, err := s.Workspace.Find(s.Head.Commit, file)
		if err != nil {
			return nil, nil, err
		}
		if change.Data != nil && committed.ID != "" && seen[file] != nil && bytes.Equal(seen[file], change.Data) {
			if blob, err := s.Workspace.Hash(file, change.Data, committed.ID); err == nil && blob == committed.ID {
				continue
			}
		}
		changes = append(changes, change)
	}
	for _, change := range changes {
		p.Seen[change.Path] = seen[change.Path]
	}
	return changes, nil, nil
}
