package state

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/rules/persona"
	"control-mision/internal/rules/skill"
	"control-mision/internal/store/workspace"
)

// A Directory is the agents, skills and personas of a workspace at one moment. It reads no mission.
type Directory struct {
	*workspace.Catalog
	Workspace *workspace.Workspace
}

// Directory reads the whole catalog.
func (c *Store) Directory(ctx context.Context) (*Directory, error) {
	return c.directory(ctx, workspace.Kinds...)
}

func (c *Store) directory(ctx context.Context, kinds ...*workspace.Kind) (*Directory, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	head, err := c.Workspace.Head()
	if err != nil {
		return nil, err
	}
	catalog, err := c.readCatalog(ctx, head.Commit, kinds)
	if err != nil {
		return nil, err
	}
	if catalog.ConfigErrors != nil {
		return nil, &fault.Invalid{Message: "the config cannot be used", Diagnostics: catalog.ConfigErrors}
	}
	return &Directory{catalog, c.Workspace}, nil
}

// Directory returns the view's agents, skills and personas.
func (s *View) Directory() *Directory { return &Directory{s.Catalog, s.Workspace} }

// Agent finds the agent that a name stands for, or that a sentence is addressed to.
func (d *Directory) Agent(typed string) (agent.Match, error) {
	match, err := d.Agents.Resolve(typed)
	if match.Agent != nil && match.Notice() == "" {
		return match, nil
	}
	// The name of one that cannot be read must not fall to a neighbour.
	if broken := d.WhyInvalid(workspace.Agents, typed); broken != nil {
		return agent.Match{}, broken
	}
	if match.Agent == nil && err == nil && len(strings.Fields(typed)) > 1 {
		match, err = d.Agents.Addressee(typed)
	}
	if match.Agent == nil && err == nil {
		err = mission.Refuse(`"mision agent list" shows them all`, "there is no agent %s", document.Quote(typed))
	}
	return match, refuseTie(err)
}

func refuseTie(err error) error {
	if tie, ok := errors.AsType[*agent.AmbiguousError](err); ok {
		return mission.Refuse("use the system name of the one you mean", "%s", tie)
	}
	return err
}

// WhyInvalid returns the errors of the agent or skill in the folder with some name, or nil.
func (d *Directory) WhyInvalid(kind *workspace.Kind, name string) error {
	problems := slices.DeleteFunc(d.ProblemsOf(kind), func(p document.Diagnostic) bool {
		dir := p.Path
		if kind.Matches(dir) {
			dir = path.Dir(dir)
		}
		return document.Squash(path.Base(dir)) != document.Squash(name)
	})
	if len(problems) == 0 {
		return nil
	}
	return &fault.Invalid{
		Message:     i18n.Textf("the %s %s cannot be read", kind.Noun, document.Quote(name)),
		Diagnostics: problems,
	}
}

// ProblemsOf lists the errors in a kind's files, and its folders that are not read.
func (d *Directory) ProblemsOf(kind *workspace.Kind) document.Diagnostics {
	return slices.DeleteFunc(d.Problems(), func(p document.Diagnostic) bool {
		return !strings.HasPrefix(p.Path, kind.Dirs()[0]+"/") || p.Severity != document.Error && p.Code != "missing-file"
	})
}

// ResolveMember gives the name under which a command acts or assigns. One that
// is clearly an agent's becomes its system name, and any other stays a person's.
// The notice is set when the match was loose.
func (c *Store) ResolveMember(ctx context.Context, typed string) (name, notice string, err error) {
	// A system name is what scripts give on every call, and needs no file parsed.
	name = strings.TrimPrefix(typed, "@")
	if name == "" || name == skill.Slug(name) && c.HasFile(path.Join(agent.Dir, name, skill.File)) {
		return name, "", nil
	}
	d, err := c.directory(ctx, workspace.Configs, workspace.Agents)
	if err != nil {
		return name, "", nil //nolint:nilerr // the command meets the same fault, and knows whether it matters
	}
	if canonical, known := d.Member(name); known {
		return canonical, "", nil
	}
	if user, _ := c.Workspace.User(); document.Squash(user.Name) == document.Squash(name) {
		return name, "", nil
	}
	match, err := d.Agents.ResolveStrict(name)
	if match.Agent != nil {
		name = match.Name
	}
	return name, match.Notice(), refuseTie(err)
}

// HasFile reports whether the work tree has a file.
func (c *Store) HasFile(file string) bool {
	_, err := os.Lstat(c.Workspace.Abs(file))
	return err == nil
}

// A Profile is an agent as every front end shows it.
type Profile struct {
	*agent.Agent
	// Experts and Bosses are system names. Synergies includes those that others declare.
	Experts   []string        `json:"experts"`
	Bosses    []string        `json:"bosses"`
	Synergies []agent.Synergy `json:"synergies"`
	// Voice is the persona file in force: the agent's or, if it has no persona, the workspace's.
	Voice *persona.Persona `json:"voice,omitempty"`
	// Concept and UserDir are paths, set if they exist.
	Concept string `json:"concept,omitempty"`
	UserDir string `json:"user_dir,omitempty"`
	Body    string `json:"body,omitempty"`
}

// Profile gives all that is known of an agent.
func (d *Directory) Profile(a *agent.Agent) Profile { return d.profile(a, d.Agents.Relations()) }

func (d *Directory) profile(a *agent.Agent, relations agent.Relations) Profile {
	p := Profile{
		Agent: a, Experts: d.Agents.Experts(a).Names(), Bosses: relations.Bosses[a].Names(),
		Synergies: append([]agent.Synergy{}, relations.Synergies[a]...), Voice: d.WithPersona(a), Body: a.Body,
	}
	present := func(file string) string {
		if _, err := os.Lstat(d.Workspace.Abs(file)); err != nil {
			return ""
		}
		return file
	}
	p.Concept = present(path.Dir(a.Path) + "/CONCEPT.md")
	p.UserDir = present(path.Join(workspace.UserDir, a.Name))
	return p
}

// WithPersona returns an agent's persona file: its own or, if it names none, the workspace's.
func (d *Directory) WithPersona(a *agent.Agent) *persona.Persona {
	if a.Persona != "" {
		return d.Personas.Find(a.Persona)
	}
	return d.Personas.Find(d.Config.Persona)
}

// Profiles lists some agents without their bodies: bosses first, and experts last.
func (d *Directory) Profiles(agents agent.Roster) []Profile {
	profiles, relations := []Profile{}, d.Agents.Relations()
	for _, kind := range []agent.Kind{agent.Boss, agent.Plain, agent.Expert} {
		for _, a := range agents {
			if a.Kind == kind {
				p := d.profile(a, relations)
				p.Body, p.Voice = "", nil
				profiles = append(profiles, p)
			}
		}
	}
	return profiles
}

// Experts lists those to whom a boss delegates or, with no boss, every expert.
func (d *Directory) Experts(boss *agent.Agent) []Profile {
	if boss != nil {
		return d.Profiles(d.Agents.Experts(boss))
	}
	return d.Profiles(slices.DeleteFunc(slices.Clone(d.Agents.Roster), func(a *agent.Agent) bool {
		return a.Kind != agent.Expert
	}))
}

// FileNamed finds the file of an agent, a skill or a persona, valid or not.
func (s *View) FileNamed(kind *workspace.Kind, name string) *workspace.CatalogFile {
	name = document.Squash(name)
	for _, f := range s.Files {
		if f.Kind == kind && document.Squash(kind.Name(f.Path)) == name {
			return f
		}
	}
	return nil
}

// Partner finds a partner by its name, or by a prefix that no other has.
func (s *View) Partner(name string) (*partner.Partner, error) {
	var names []string
	for _, p := range s.Partners {
		names = append(names, p.Name)
	}
	found, err := MatchName(
		"the|partner",
		name,
		names,
		`"mision partner list" shows them, and "mision partner add" makes one`,
	)
	return partner.Find(s.Partners, found), err
}

// SkillsOf returns those of an agent's skills that exist.
func (d *Directory) SkillsOf(a *agent.Agent) (skills []*skill.Skill) {
	for _, name := range a.Skills {
		if s := d.Skill(name); s != nil && !slices.Contains(skills, s) {
			skills = append(skills, s)
		}
	}
	return skills
}
