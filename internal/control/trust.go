package control

import (
	"bytes"
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"control-mision/internal/config"
	"control-mision/internal/document"
	"control-mision/internal/gitrepo"
	"control-mision/internal/mission"
	"control-mision/internal/trust"
	"control-mision/internal/workspace"
)

const scriptPrefix = "hooks/on-"

func isScript(file string) bool {
	return strings.HasPrefix(file, scriptPrefix) && path.Dir(file) == "hooks" && !workspace.Scratch(path.Base(file))
}

func (s *Survey) scripts() map[string][]byte {
	scripts := map[string][]byte{}
	entries, _ := os.ReadDir(s.ws.Abs("hooks")) // with no folder there are none
	for _, e := range entries {
		if file := "hooks/" + e.Name(); isScript(file) {
			scripts[file] = s.ws.ReadFile(file).Data
		}
	}
	return scripts
}

// A trustState compares what the workspace says with what this machine has accepted.
type trustState struct{ current, accepted trust.Settings }

func (s *Survey) trust() trustState {
	t := trustState{settingsOf(s.Catalog, s.scripts()), trust.Load(s.ws.Root)}
	if s.untrustedApproval {
		t.current[settingApproval] = "auto\n"
	}
	return t
}

func (t trustState) holds(name string) bool  { return t.current[name] == t.accepted[name] }
func (t trustState) pending() []trust.Change { return trust.Diff(t.accepted, t.current) }

// Untrusted lists the changes that wait for "mision trust".
func (s *Survey) Untrusted() []trust.Change { return s.trust().pending() }

// Trusted is the config without the settings that are not trusted yet.
func (s *Survey) Trusted() *config.Config {
	t, c := s.trust(), *s.Config
	if !t.holds(settingGitea) {
		c.Gitea = config.Gitea{}
	}
	if !t.holds(settingExecutor) {
		c.Temporal = config.Temporal{}
	}
	if !t.holds(settingRepos) {
		c.Repos = nil
	}
	if !t.holds(settingAccounts) {
		c.People = slices.Clone(c.People)
		for i := range c.People {
			c.People[i].Gitea, c.People[i].Telegram = "", 0
		}
	}
	return &c
}

// Trust accepts exactly the changes that were shown, whatever the files say by now.
func (c *Control) Trust(ctx context.Context, as string, changes []trust.Change) error {
	s, err := c.Survey(ctx)
	if err != nil {
		return err
	}
	if err := notInRun("trust a change"); err != nil {
		return err
	}
	if s.Agents.Named(as) != nil {
		return mission.Refuse("ask a person to run it", "only a person can trust a change, and %s is an agent", as)
	}
	// The first script is not told of all that happened before it.
	if !hasScripts(trust.Load(c.ws.Root)) {
		c.markAnnounced(s.Head.Commit)
	}
	return trust.Accept(c.ws.Root, changes)
}

func hasScripts(settings trust.Settings) bool {
	for name := range settings {
		if isScript(name) {
			return true
		}
	}
	return false
}

// A Setting is a value at a path of keys in the config.
type Setting struct {
	Keys  []string
	Value string
}

// Configure commits settings. They come from a command on this machine, so they are trusted with it.
func (c *Control) Configure(ctx context.Context, as, summary string, settings ...Setting) (made []Made, err error) {
	return c.editTrusted(ctx, as, config.Path, summary, func(data []byte) ([]byte, error) {
		for _, setting := range settings {
			if data, err = config.Set(data, document.Text(setting.Value), setting.Keys...); err != nil {
				return nil, err
			}
		}
		return data, nil
	}, settingGitea)
}

// editTrusted commits a change to one file of the catalog, and trusts the settings that the command is about.
func (c *Control) editTrusted(ctx context.Context, as, file, summary string, edit func([]byte) ([]byte, error), about ...string) (made []Made, err error) {
	err = c.write(ctx, func() error {
		s, err := c.writable(ctx)
		if err != nil {
			return err
		}
		kind, old := workspace.KindOf(file), c.ws.ReadFile(file)
		if old.Data != nil {
			old.Problems = kind.Add(&workspace.Catalog{}, file, old.Data)
		}
		if old.Problems.Failed() {
			return &InvalidError{file + " must be mended first", old.Problems.Errors().In(file)}
		}
		data, err := edit(old.Data)
		if err != nil {
			return err
		}
		if problems := kind.Add(&workspace.Catalog{}, file, data); problems.Failed() {
			return mission.Refuse(problems.Errors()[0].Hint, "%s", problems.Errors()[0].Message)
		}
		committed, err := c.ws.Find(s.Head.Commit, file)
		if err != nil {
			return err
		}
		if blob, err := c.ws.Hash(file, data, committed.ID); err != nil || blob == committed.ID && bytes.Equal(data, old.Data) {
			return err
		}
		record := catalogRecord(kind, file, mission.Edit)
		if record.Summary = summary; committed.ID == "" {
			record.Event = mission.Create
		}
		p := newPlan(file, old.Data)
		p.add(record, c.actor(&s.Rules, as), gitrepo.Change{Path: file, Data: data})
		made, err = c.land(ctx, s.Head, p)
		return err
	})
	if err != nil {
		return nil, err
	}
	s, err := c.usable(c.look(ctx, workspace.Kinds))
	if err != nil {
		return made, err
	}
	return made, c.acceptOwn(s, about...)
}

// acceptOwn trusts the settings that a command has just written, and no other that is pending.
func (c *Control) acceptOwn(s *Survey, names ...string) error {
	return trust.Accept(c.ws.Root, slices.DeleteFunc(s.Untrusted(), func(change trust.Change) bool { return !slices.Contains(names, change.Name) }))
}
