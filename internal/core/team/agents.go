// Package team edits the agents, the skills and the partners.
package team

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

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

// EditCatalog plans a change to the catalog in a transaction, and commits it.
func EditCatalog(
	ctx context.Context,
	c *state.Store,
	caller state.Caller,
	change func(*state.View, *txn.Changeset, state.Actor) error,
) error {
	return txn.Update(ctx, c, txn.Options{Caller: caller, Scope: state.Scope{Library: true}}, func(tx *txn.Tx) error {
		p := txn.NewChangeset(tx.View)
		if err := change(tx.View, p, tx.Actor); err != nil {
			return err
		}
		_, err := tx.Commit(ctx, p)
		return err
	})
}

// openCatalogFile adds a file to a plan, with its pending edit as a commit of its own.
func openCatalogFile(s *state.View, p *txn.Changeset, f *workspace.CatalogFile) error {
	if f.Problems.Failed() {
		return &fault.Invalid{Message: i18n.Textf("%s must be mended first", f.Path), Diagnostics: f.Problems.Errors()}
	}
	p.Seen[f.Path] = f.Data
	committed, err := s.Workspace.Find(s.Head.Commit, f.Path)
	if err != nil {
		return err
	}
	blob, err := s.Workspace.Hash(f.Path, f.Data, committed.ID)
	if event := mission.Edit; err == nil && blob != committed.ID {
		if committed.ID == "" {
			event = mission.Create
		}
		p.Add(txn.CatalogRecord(f.Kind, f.Path, event), s.ActorNamed(""), gitrepo.Change{Path: f.Path, Data: f.Data})
	}
	return err
}

// nameIsFree refuses a name that would then stand for two members.
func nameIsFree(s *state.View, name string, except *agent.Agent) error {
	if other := s.Agents.NameOwner(name, except); other != nil {
		return mission.Refuse("choose another name", "%s is already a name of %s", document.Quote(name), other.Label())
	}
	if person, ok := s.Config.Person(name); ok {
		return mission.Refuse("choose another name", "%s is already the name of a person, %s",
			document.Quote(name), person.Name)
	}
	return nil
}

func displayNameFits(s *state.View, name string, of *agent.Agent) error {
	if document.Squash(name) == "" || utf8.RuneCountInString(name) > 60 {
		return mission.Refuse("use up to 60 characters, with a letter or a digit", "%s cannot be a display name",
			document.Quote(name))
	}
	return nameIsFree(s, name, of)
}

// RenameAgent changes the display name of an agent. The warnings are about files that use the old one.
func RenameAgent(
	ctx context.Context, c *state.Store, caller state.Caller, name, display string,
) (warnings document.Diagnostics, err error) {
	display = document.OneLine(display)
	err = EditCatalog(ctx, c, caller, func(s *state.View, p *txn.Changeset, by state.Actor) error {
		a, err := s.Directory().Agent(name)
		if err != nil || a.DisplayName == display && display != "" {
			return err
		}
		f := s.File(a.Path)
		if err := cmp.Or(displayNameFits(s, display, a.Agent), openCatalogFile(s, p, f)); err != nil {
			return err
		}
		data, err := agent.Rename(f.Data, display)
		record := txn.CatalogRecord(f.Kind, f.Path, mission.Edit)
		record.Summary, warnings = "rename to "+display, orphanedBy(s, a.Agent, display)
		p.Add(record, by, gitrepo.Change{Path: f.Path, Data: data})
		return err
	})
	return warnings, err
}

// orphanedBy warns of the files that call an agent by a display name that it is about to lose.
func orphanedBy(s *state.View, a *agent.Agent, display string) (warnings document.Diagnostics) {
	lost := func(name string) bool {
		return s.Agents.Named(name) == a && document.Squash(name) != document.Squash(a.Name) &&
			document.Squash(name) != document.Squash(display)
	}
	warn := func(file string, hint i18n.Text) {
		warnings = append(warnings, document.Diagnostics{document.Top.Warning("old-name",
			i18n.Textf("it calls %s by its old name, %s", a.Name, document.Quote(a.DisplayName)), hint)}.In(file)...)
	}
	if lost(s.Config.Coordinator) {
		warn(workspace.Configs.Dirs()[0], i18n.Textf(`write "coordinator: %s"`, a.Name))
	}
	for _, it := range s.InOrder(func(it *state.Item) bool { return it.Current.State.Open() }) {
		for _, sub := range it.Current.Subtasks {
			if sub.State.Open() && lost(sub.Assignee) {
				warn(it.Path, i18n.Textf("mision task assign %s/%s %s", it.ID(), sub.ID, a.Name))
			}
		}
	}
	return warnings
}

// An AgentDraft is an agent to create, with its values as a person would type them.
type AgentDraft struct {
	Name, Kind, Description, DisplayName, Character, Persona string
	Handles, Keywords, Skills, Experts                       []string
}

// missionSkill is the one that teaches an agent the command line.
const missionSkill i18n.Terms = "trabajar-mision"

// CreateAgent writes and commits a new agent, and returns its system name.
func CreateAgent(ctx context.Context, c *state.Store, caller state.Caller, d AgentDraft) (name string, err error) {
	name, err = folderFor(d.Name)
	if err != nil {
		return "", err
	}
	err = EditCatalog(ctx, c, caller, func(s *state.View, p *txn.Changeset, by state.Actor) error {
		a, err := d.agent(name, s)
		if err != nil {
			return err
		}
		file, data := path.Join(a.Kind.Dir(), name, skill.File), a.File(s.Config.Language)
		if other := s.FileNamed(workspace.Agents, name); other != nil {
			return mission.Refuse("edit it, or choose another name", "%s already exists", other.Path)
		}
		written, problems := agent.Parse(name, data)
		if written != nil {
			problems = s.Agents.Check(written, s.Known())
		}
		if len(problems) > 0 {
			return mission.Refuse(problems[0].Hint, "%s", problems[0].Message)
		}
		p.Seen[file] = nil
		p.Add(txn.CatalogRecord(workspace.Agents, file, mission.Create), by, gitrepo.Change{Path: file, Data: data})
		return nil
	})
	return name, err
}

func folderFor(typed string) (string, error) {
	name := skill.Slug(typed)
	if name == "" || name == "personas" || name == "all" || strings.ContainsAny(typed, `/\`) {
		return "", mission.Refuse("use letters, digits and hyphens, as in tax-agent", "%s cannot be the name",
			document.Quote(typed))
	}
	return name, nil
}

func (d AgentDraft) agent(name string, s *state.View) (*agent.Agent, error) {
	a := &agent.Agent{
		Skill: skill.Skill{
			Name: name, Description: cmp.Or(mission.Clean(d.Description), document.OneLine(d.Name)),
			Body: outline(name, s.Config.Language, workspace.Agents),
		},
		Kind: agent.ParseKind(cmp.Or(d.Kind, string(agent.Plain))), DisplayName: document.OneLine(d.DisplayName),
		Character: mission.Clean(d.Character),
		Persona:   d.Persona, Keywords: d.Keywords, Skills: d.Skills,
	}
	if a.Kind == "" {
		return nil, mission.Refuse("use one of: boss-agent, agent, expert", "%s is not a type of agent",
			document.Quote(d.Kind))
	}
	for _, name := range []string{string(missionSkill), missionSkill.In(i18n.English)} {
		if a.Skills == nil && s.Skill(name) != nil {
			a.Skills = []string{name}
		}
	}
	for _, work := range d.Handles {
		a.Handles = append(a.Handles, agent.ParseWork(work))
	}
	for _, typed := range d.Experts {
		expert, err := s.Directory().Agent(typed)
		if err != nil {
			return nil, err
		}
		a.Orchestrates.Experts = append(a.Orchestrates.Experts, expert.Name)
	}
	if a.DisplayName != "" {
		return a, cmp.Or(nameIsFree(s, name, nil), displayNameFits(s, a.DisplayName, nil))
	}
	return a, nameIsFree(s, name, nil)
}

// A Migration is a role file that became part of a SKILL.md.
type Migration struct {
	Name string `json:"name"`
	From string `json:"from"`
	Path string `json:"path"`
}

// MigrateAgents moves the text of each role file into its agent's SKILL.md: that of one folder, or with no name of all.
func MigrateAgents(
	ctx context.Context,
	c *state.Store,
	caller state.Caller,
	name string,
) (migrated []Migration, err error) {
	err = EditCatalog(ctx, c, caller, func(s *state.View, p *txn.Changeset, by state.Actor) error {
		roles, err := rolesOf(s, name)
		migrated = []Migration{}
		// A folder may have both spellings, and the second then adds to what the first wrote.
		written := map[string][]byte{}
		for i := 0; i < len(roles) && err == nil; i++ {
			var m Migration
			m, err = migrateRole(s, p, by, roles[i], written)
			migrated = append(migrated, m)
		}
		return err
	})
	return migrated, err
}

func rolesOf(s *state.View, name string) ([]string, error) {
	of := func(name string) []string {
		return slices.DeleteFunc(slices.Clone(s.Roles), func(role string) bool {
			return name != "" && document.Squash(workspace.Agents.Name(role)) != document.Squash(name)
		})
	}
	if roles := of(name); len(roles) > 0 || name == "" {
		return roles, nil
	}
	a, err := s.Directory().Agent(name)
	if err != nil {
		return nil, err
	}
	return of(a.Name), nil
}

func migrateRole(
	s *state.View,
	p *txn.Changeset,
	by state.Actor,
	role string,
	written map[string][]byte,
) (Migration, error) {
	m := Migration{
		workspace.Agents.Name(role),
		role,
		path.Dir(role) + "/" + skill.File,
	}
	source := s.Workspace.ReadFile(role)
	text, problems := source.Text()
	if problems != nil {
		return m, &fault.Invalid{Message: i18n.Textf("%s cannot be read", role), Diagnostics: problems.In(role)}
	}
	event, kind := mission.Create, agent.Plain
	if path.Dir(path.Dir(role)) == agent.ExpertsDir {
		kind = agent.Expert
	}
	f := s.FileNamed(workspace.Agents, m.Name)
	switch {
	case f != nil && path.Dir(f.Path) != path.Dir(role):
		return m, mission.Refuse("rename one of the folders", "%s has the name of %s", path.Dir(role), f.Path)
	case f != nil:
		m.Path, event = f.Path, mission.Edit
		if written[m.Path] == nil {
			written[m.Path] = f.Data
			if err := openCatalogFile(s, p, f); err != nil {
				return m, err
			}
		}
	default:
		p.Seen[m.Path] = nil
	}
	data, err := agent.Migrate(m.Name, kind, written[m.Path], text)
	if err != nil {
		return m, mission.Refuse("save both as UTF-8", "the text of %s cannot go into %s: %v", role, m.Path, err)
	}
	if a, problems := agent.Parse(m.Name, data); a == nil {
		return m, &fault.Invalid{
			Message:     i18n.Textf("with the text of %s, the file would be invalid", role),
			Diagnostics: problems.In(m.Path),
		}
	}
	record := txn.CatalogRecord(workspace.Agents, m.Path, event)
	record.Summary, p.Seen[role] = "migrate "+path.Base(role), source.Data
	changes := []gitrepo.Change{{Path: role}}
	if !bytes.Equal(data, written[m.Path]) {
		changes = append(changes, gitrepo.Change{Path: m.Path, Data: data})
	}
	written[m.Path] = data
	p.Add(record, by, changes...)
	return m, nil
}

// A UserDir is an agent's private folder.
type UserDir struct {
	Name    string `json:"name"`
	Path    string `json:"path"`
	Created bool   `json:"created"`
}

// InitAgents makes the private folder of each agent. Nothing is committed: git ignores them.
func InitAgents(ctx context.Context, c *state.Store, agents agent.Roster) (dirs []UserDir, err error) {
	err = txn.Update(ctx, c, txn.Options{NoView: true}, func(*txn.Tx) error {
		dirs = []UserDir{}
		for _, a := range agents {
			dir := UserDir{Name: a.Name, Path: path.Join(workspace.UserDir, a.Name)}
			dir.Created = !c.HasFile(dir.Path)
			// The folder ignores itself, as the repository's own .gitignore may know nothing of it.
			if ignore := dir.Path + "/.gitignore"; !c.HasFile(ignore) {
				if err := c.Workspace.Replace(ignore, nil, []byte("*\n")); err != nil {
					return err
				}
			}
			dirs = append(dirs, dir)
			if dir.Created {
				if err := os.Chmod(c.Workspace.Abs(dir.Path), 0o700); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return dirs, err
}
