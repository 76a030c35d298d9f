package workspace

import (
	"context"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/rules/persona"
	"control-mision/internal/rules/skill"
	"control-mision/internal/store/gitrepo"
)

// A Catalog is all that a workspace has beside its missions.
type Catalog struct {
	mission.Rules
	Skills []*skill.Skill
	// Personas has all of them if their kind was read, and otherwise those that give an agent its display name.
	Personas persona.Set
	Partners []*partner.Partner
	// Files are the ones that were read, valid or not.
	Files []*CatalogFile
	// Skipped are about folders that are not read.
	Skipped document.Diagnostics
	// Roles are the agents' deprecated role files.
	Roles []string
	// ConfigErrors is set when no version of the config can be read: Config is then the default.
	ConfigErrors document.Diagnostics
}

// A CatalogFile is a working file of the catalog.
type CatalogFile struct {
	Path string
	Kind *Kind
	Source
	// lastValid is the text that is in force: the file's or, if that is invalid, a committed one. It may be nil.
	lastValid []byte
}

// ReadCatalog reads the files of some kinds. In place of an invalid one, its last valid committed version is in force.
func (w *Workspace) ReadCatalog(ctx context.Context, head gitrepo.ID, kinds []*Kind) (*Catalog, error) {
	c := &Catalog{}
	c.User = func() (name, email string) {
		user, _ := w.User()
		return user.Name, user.Email
	}
	var group errgroup.Group
	read := make([][]*CatalogFile, len(kinds))
	for i, kind := range kinds {
		files := w.filesOf(c, kind)
		if kind != Agents && kind != Personas { // among those, a twin is an error
			c.Skipped = append(c.Skipped, collidingFiles(kind, files)...)
		}
		group.Go(func() (err error) {
			read[i], err = w.readFiles(ctx, c, head, kind, files)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	c.Files = slices.Concat(read...)
	if !slices.Contains(kinds, Personas) {
		files, err := w.readFiles(ctx, c, head, Personas, w.namingPersonas(c))
		if err != nil {
			return nil, err
		}
		c.Files = append(c.Files, files...)
	}
	c.finish(kinds)
	return c, nil
}

func (w *Workspace) readFiles(
	ctx context.Context, c *Catalog, head gitrepo.ID, kind *Kind, files []string,
) (read []*CatalogFile, _ error) {
	add := kind.Add
	if kind == Agents {
		add = w.addAgent
	}
	for _, file := range files {
		f := &CatalogFile{Path: file, Kind: kind, Source: w.ReadFile(file)}
		if f.Data != nil {
			f.Problems = add(c, file, f.Data)
		} else if !f.Exists() && kind == Configs {
			f.Problems = document.Diagnostics{document.Top.Error("missing-file",
				"the config is missing", i18n.Textf("bring it back: git restore %s", file))}
		}
		f.Problems, read = f.Problems.In(file), append(read, f)
		if !f.Problems.Failed() {
			f.lastValid = f.Data
		} else if f.Problems[0].Code != config.CodeNewerFormat {
			if err := w.addCommitted(ctx, c, head, f); err != nil {
				return nil, err
			}
		}
	}
	return read, nil
}

// namingPersonas finds the persona files that missions depend on, since a mission may call an agent by its display
// name.
func (w *Workspace) namingPersonas(c *Catalog) []string {
	wanted := map[string]bool{}
	for _, a := range c.Agents.Roster {
		if a.Persona != "" && a.DisplayName == "" {
			wanted[document.Squash(a.Persona)] = true
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	return slices.DeleteFunc(w.filesOf(c, Personas), func(file string) bool {
		return !wanted[document.Squash(persona.ID(file))]
	})
}

// maxFallback is how far back a valid version is looked for.
const maxFallback = 20

func (w *Workspace) addCommitted(ctx context.Context, c *Catalog, head gitrepo.ID, f *CatalogFile) error {
	tried := 0
	for rev, err := range w.Log(ctx, head, f.Path) {
		if err != nil {
			return err
		}
		if len(rev.Files) == 0 || rev.Files[0].After == "" {
			continue
		}
		// One that cannot be read is no better than an invalid one.
		data, err := w.Content(f.Path, rev.Files[0].After)
		tried++
		if err == nil && !f.Kind.Add(c, f.Path, data).Failed() {
			f.lastValid = data
		}
		if f.lastValid != nil || tried == maxFallback {
			break
		}
	}
	return nil
}

// finish checks what one file says of another.
func (c *Catalog) finish(kinds []*Kind) {
	agents := unique(c, c.Agents.Roster, func(a *agent.Agent) (string, string) { return a.Name, a.Path })
	c.Personas = unique(c, c.Personas, func(p *persona.Persona) (string, string) { return p.ID, p.Path })
	slices.SortFunc(agents, func(a, b *agent.Agent) int { return strings.Compare(a.Name, b.Name) })
	for _, a := range agents {
		if p := c.Personas.Find(a.Persona); p != nil {
			a.InheritDisplayName(p.Name)
		}
	}
	c.Agents = agent.NewTeam(agents)
	i := slices.IndexFunc(c.Files, func(f *CatalogFile) bool { return f.Kind == Configs })
	if c.Config == nil {
		c.Config = config.Default()
		if i >= 0 {
			c.ConfigErrors = c.Files[i].Problems.Errors()
		}
	}
	if _, known := c.Member(c.Config.Coordinator); !known && i >= 0 && !c.Files[i].Problems.Failed() {
		c.Files[i].Problems = append(c.Files[i].Problems,
			document.Diagnostics{c.Config.CoordinatorAt.Warning("unknown-coordinator",
				i18n.Textf("the coordinator, %s, is not an agent", document.Quote(c.Config.Coordinator)),
				"name one of the folders in agents/")}.In(config.Path)...)
	}
	if slices.Contains(kinds, Skills) && slices.Contains(kinds, Personas) {
		c.checkReferences()
	}
}

// unique keeps the first of those that share a name, and reports the others.
func unique[S ~[]T, T any](c *Catalog, list S, identify func(T) (name, file string)) S {
	first := make(map[string]string, len(list))
	return slices.DeleteFunc(list, func(item T) bool {
		name, file := identify(item)
		other, taken := first[document.Fold(name)]
		if taken {
			c.report(file, document.Top.Error("duplicate-name", i18n.Textf("the name %s is taken by %s",
				document.Quote(name), other), "rename or delete one of the two"))
		} else {
			first[document.Fold(name)] = file
		}
		return taken
	})
}

// Known lists the names that agents are checked against.
func (c *Catalog) Known() agent.Known {
	known := agent.Known{Personas: c.Personas.IDs()}
	for _, s := range c.Skills {
		known.Skills = append(known.Skills, s.Name)
	}
	for _, person := range c.Config.People {
		known.People = append(known.People, person.Name)
	}
	return known
}

func (c *Catalog) checkReferences() {
	known := c.Known()
	for _, a := range c.Agents.Roster {
		c.report(a.Path, c.Agents.Check(a, known)...)
	}
	if id := c.Config.Persona; id != "" && c.Personas.Find(id) == nil {
		c.report(config.Path, agent.UnknownPersona(c.Config.PersonaAt, id, known.Personas))
	}
}

// report adds to a file's problems, unless it is invalid: the places would be those of its committed version.
func (c *Catalog) report(file string, problems ...document.Diagnostic) {
	if len(problems) == 0 {
		return
	}
	if f := c.File(file); f != nil && !f.Problems.Failed() {
		f.Problems = append(f.Problems, document.Diagnostics(problems).In(file)...)
	}
}

// File returns the one that was read at a path, or nil.
func (c *Catalog) File(file string) *CatalogFile {
	if i := slices.IndexFunc(c.Files, func(f *CatalogFile) bool { return f.Path == file }); i >= 0 {
		return c.Files[i]
	}
	return nil
}

// Skill finds a skill by its name, in any case.
func (c *Catalog) Skill(name string) *skill.Skill {
	for _, same := range []func(*skill.Skill) bool{
		func(s *skill.Skill) bool { return s.Name == name },
		func(s *skill.Skill) bool { return document.Squash(s.Name) == document.Squash(name) },
	} {
		if i := slices.IndexFunc(c.Skills, same); i >= 0 {
			return c.Skills[i]
		}
	}
	return nil
}

// Problems lists what is wrong in the catalog.
func (c *Catalog) Problems() document.Diagnostics {
	problems := slices.Clone(c.Skipped)
	for _, f := range c.Files {
		problems = append(problems, f.Problems...)
	}
	return problems
}

func (w *Workspace) filesOf(c *Catalog, kind *Kind) (files []string) {
	if kind == Configs {
		c.Skipped = slices.Concat(c.Skipped, w.copiesIn(path.Dir(config.Path)), w.copiesIn("hooks"))
		return []string{config.Path}
	}
	for _, dir := range kind.dirs {
		entries, problems := w.list(dir)
		entries, copies := w.WithoutCopies(dir, entries)
		c.Skipped = slices.Concat(c.Skipped, problems, copies)
		for _, e := range entries {
			file := path.Join(dir, e.Name())
			switch {
			case kind.file == "":
				if kind.Matches(file) {
					files = append(files, file)
				}
			case !kind.Matches(file + "/" + kind.file), e.Type().IsRegular():
			case !e.IsDir():
				c.Skipped = append(c.Skipped, document.Diagnostics{notRegular()}.In(file)...)
			default:
				files = append(files, w.fileIn(c, kind, file)...)
			}
		}
	}
	return files
}

// fileIn finds the one file that makes a folder what it is, in any case.
func (w *Workspace) fileIn(c *Catalog, kind *Kind, dir string) (found []string) {
	entries, problems := w.readDir(dir)
	entries, copies := w.WithoutCopies(dir, entries)
	c.Skipped = slices.Concat(c.Skipped, problems, copies)
	role, migrate := "", i18n.Textf("mision agent migrate %s", path.Base(dir))
	for _, e := range entries {
		if strings.EqualFold(e.Name(), kind.file) && found == nil {
			found = []string{dir + "/" + e.Name()}
		} else if kind == Agents && agent.IsRoleFile(e.Name()) {
			role, c.Roles = e.Name(), append(c.Roles, dir+"/"+e.Name())
		}
	}
	switch {
	case found == nil && (len(entries) > 0 || kind == Agents && problems == nil):
		hint := i18n.Textf("add %s/%s", dir, kind.file)
		if role != "" {
			hint = i18n.Textf("make one from its %s: %s", role, migrate)
		}
		c.Skipped = append(c.Skipped, document.Diagnostics{document.Top.Warning("missing-file",
			i18n.Textf("the folder has no %s, so it is not read", kind.file), hint)}.In(dir)...)
	case role != "":
		c.Skipped = append(c.Skipped, document.Diagnostics{
			document.Top.Warning(
				"deprecated-role",
				i18n.Textf(
					"%s is deprecated, and is not read",
					role,
				),
				i18n.Textf("move its text into %s: %s", kind.file, migrate),
			),
		}.In(dir+"/"+role)...)
	}
	return found
}
