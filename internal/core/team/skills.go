package team

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/skill"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// A SkillInfo is a skill as every front end shows it.
type SkillInfo struct {
	*skill.Skill
	// Agents are those who name it.
	Agents []string `json:"agents"`
	// Files are the others in its folder. Like Body, a list leaves them out.
	Files []string `json:"files,omitempty"`
	Body  string   `json:"body,omitempty"`
}

// ListSkills returns every skill.
func ListSkills(d *state.Directory) []SkillInfo {
	users := map[*skill.Skill][]string{}
	for _, a := range d.Agents.Roster {
		for _, s := range d.SkillsOf(a) {
			users[s] = append(users[s], a.Name)
		}
	}
	list := []SkillInfo{}
	for _, s := range d.Skills {
		list = append(list, SkillInfo{Skill: s, Agents: append([]string{}, users[s]...)})
	}
	return list
}

func findSkill(d *state.Directory, name string) (*skill.Skill, error) {
	if s := d.Skill(name); s != nil {
		return s, nil
	}
	if err := d.WhyInvalid(workspace.Skills, name); err != nil {
		return nil, err
	}
	found, err := state.MatchName("the|skill", name, d.Known().Skills, `"mision skill list" shows them all`)
	return d.Skill(found), err
}

// ReadSkill returns a skill with its instructions, by its name or a prefix that only it has.
func ReadSkill(d *state.Directory, name string) (SkillInfo, error) {
	s, err := findSkill(d, name)
	if err != nil {
		return SkillInfo{}, err
	}
	info := ListSkills(d)[slices.Index(d.Skills, s)]
	assets, _ := skill.Assets(os.DirFS(d.Workspace.Root), path.Dir(s.Path)) // the instructions stand without them
	for _, asset := range assets {
		info.Files = append(info.Files, path.Join(path.Dir(s.Path), asset.Path))
	}
	info.Body = s.Body
	return info, nil
}

// outline is the body with which a new agent or skill starts.
func outline(name string, language i18n.Language, kind *workspace.Kind) string {
	if kind == workspace.Agents {
		return language.Sprintf("# %s\n\n## Role\n\n## Responsibilities\n\n## When you are done\n", name)
	}
	return language.Sprintf("# %s\n\n## When to use it\n\n## Steps\n", name)
}

// CreateSkill writes and commits a new skill, and returns its name. A portable one is in the Agent Skills format.
func CreateSkill(
	ctx context.Context, c *state.Store, caller state.Caller, typed, description string, portable bool,
) (name string, err error) {
	name, err = folderFor(typed)
	if err != nil {
		return "", err
	}
	err = EditCatalog(ctx, c, caller, func(s *state.View, p *txn.Changeset, by state.Actor) error {
		if f := s.FileNamed(workspace.Skills, name); f != nil {
			return mission.Refuse("edit it, or choose another name", "%s already exists", f.Path)
		}
		file := path.Join(skill.Dir, name, skill.File)
		data := skill.New(name, cmp.Or(mission.Clean(description), document.OneLine(typed)),
			outline(name, s.Config.Language, workspace.Skills))
		doc, problems := document.Parse(data, skill.Keys)
		if doc == nil {
			return &fault.Invalid{Message: "the skill would be invalid", Diagnostics: problems.In(file)}
		}
		if portable {
			doc.Root.Set("metadata", document.Flow(document.Field{Key: "version", Value: doc.Root.Get("version")}))
			doc.Root.Set("version", nil)
			doc.Root.Set("type", nil)
			data = skill.Export(name, doc)
		}
		p.Seen[file] = nil
		p.Add(txn.CatalogRecord(workspace.Skills, file, mission.Create), by, gitrepo.Change{Path: file, Data: data})
		return nil
	})
	return name, err
}

// A SkillExport says what to export, and where.
type SkillExport struct {
	// Name is a skill's or an agent's. "agents/NAME" means the agent, where a skill has the same name.
	Name string
	// Out is the folder in which the skill's folder, or its zip, is made.
	Out        string
	Zip, Force bool
}

// An ExportedSkill is what an export wrote.
type ExportedSkill struct {
	Name  string   `json:"name"`
	Path  string   `json:"path"`
	Files []string `json:"files"`
	// Source is the file in the workspace.
	Source   string               `json:"source"`
	Warnings document.Diagnostics `json:"warnings,omitempty"`
	// Notice is set when an agent's name matched loosely.
	Notice string `json:"-"`
}

// ExportSkill writes a skill, or what an agent can do, in the Agent Skills format. The workspace does not change.
func ExportSkill(ctx context.Context, c *state.Store, e SkillExport) (*ExportedSkill, error) {
	d, err := c.Directory(ctx)
	if err != nil {
		return nil, err
	}
	s, notice, err := exportable(d, e.Name)
	if err != nil {
		return nil, err
	}
	f := d.File(s.Path)
	if f.Problems.Failed() {
		return nil, &fault.Invalid{Message: i18n.Textf("%s must be mended first", f.Path), Diagnostics: f.Problems.Errors()}
	}
	name := skill.Slug(s.Name)
	if name == "" {
		return nil, mission.Refuse("rename its folder with letters, digits and hyphens",
			"%s cannot be a name in that format", document.Quote(s.Name))
	}
	assets, problems := skill.Assets(os.DirFS(c.Workspace.Root), path.Dir(s.Path))
	if problems.Failed() {
		return nil, &fault.Invalid{Message: i18n.Textf("%s cannot be exported", s.Name), Diagnostics: problems}
	}
	doc, _ := document.Parse(f.Data, f.Kind.Vocabularies()...) // the catalog has just read it so
	assets = append([]skill.Asset{{Path: skill.File, Data: skill.Export(name, doc)}}, assets...)
	done := &ExportedSkill{
		Name: name, Path: filepath.Join(e.Out, name), Source: s.Path, Warnings: problems, Notice: notice,
	}
	for _, asset := range assets {
		done.Files = append(done.Files, asset.Path)
	}
	if e.Zip {
		done.Path += ".zip"
	}
	if err := exportMayWrite(c, done.Path, e); err != nil {
		return nil, err
	}
	if err := writeExport(done.Path, assets, e.Zip); err != nil {
		return nil, mission.Refuse("name a folder that you can write to, with --out", "cannot write %s: %v", done.Path, err)
	}
	return done, nil
}

func exportable(d *state.Directory, typed string) (s *skill.Skill, notice string, err error) {
	name, isAgent := strings.CutPrefix(typed, agent.Dir+"/")
	if a := d.Agents.Named(name); !isAgent && (a == nil || d.Skill(name) != nil) {
		if d.Skill(name) == nil && d.Personas.Find(name) != nil {
			return nil, "", mission.Refuse("name a skill or an agent", "%s is a persona, and personas are never exported",
				document.Quote(name))
		}
		s, err := findSkill(d, name)
		if _, unknown := errors.AsType[*mission.Refusal](err); !unknown {
			return s, "", err
		}
		if loose, _ := d.Agents.ResolveStrict(name); loose.Agent == nil {
			return nil, "", cmp.Or(d.WhyInvalid(workspace.Agents, name), err)
		}
	}
	a, err := d.Agent(name)
	if err != nil {
		return nil, "", err
	}
	return &a.Skill, a.Notice(), nil
}

func exportMayWrite(c *state.Store, target string, e SkillExport) error {
	if inside, ok := c.Relative(target); ok && slices.Contains(workspace.Dirs, strings.Split(inside, "/")[0]) ||
		ok && inside == "." {
		return mission.Refuse("name another folder with --out", "%s is among the workspace's own files", target)
	}
	info, err := os.Lstat(target)
	if err != nil {
		return nil //nolint:nilerr // nothing is there to lose
	}
	_, noSkill := os.Lstat(filepath.Join(target, skill.File))
	_, noRepository := os.Lstat(filepath.Join(target, ".git"))
	switch {
	case e.Zip && !info.Mode().IsRegular(), !e.Zip && (!info.IsDir() || noSkill != nil || noRepository == nil):
		return mission.Refuse("name another folder with --out", "%s exists, and is not an earlier export", target)
	case !e.Force:
		return mission.Refuse("replace it with --force, or name another folder with --out", "%s already exists", target)
	}
	return nil
}

// writeExport builds the export beside its place, so that a failure leaves neither half of one nor a gap.
func writeExport(target string, assets []skill.Asset, zip bool) error {
	out, name := filepath.Dir(target), filepath.Base(target)
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	temp, err := os.MkdirTemp(out, ".mision-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	if zip {
		data, err := skill.Zip(strings.TrimSuffix(name, ".zip"), assets)
		if err != nil {
			return err
		}
		assets = []skill.Asset{{Data: data}}
	}
	for _, asset := range assets {
		file := filepath.Join(temp, name, filepath.FromSlash(asset.Path))
		if err := cmp.Or(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, asset.Data, asset.Mode())); err != nil {
			return err
		}
	}
	if err := os.Rename(target, filepath.Join(temp, name+"~")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Rename(filepath.Join(temp, name), target)
}
