package control

import (
	"bytes"
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/trust"
	"control-mision/internal/store/workspace"
)

const scriptPrefix = "hooks/on-"

func isScript(file string) bool {
	return strings.HasPrefix(file, scriptPrefix) && path.Dir(file) == "hooks" && !workspace.IsScratch(path.Base(file))
}

func (s *Survey) scripts() map[string][]byte {
	scripts := map[string][]byte{}
	entries, _ := os.ReadDir(s.ws.Abs("hooks"))       // with no folder there are none
	entries, _ = s.ws.WithoutCopies("hooks", entries) // the catalog reports them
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
func (c *Control) Trust(ctx context.Context, caller Caller, changes []trust.Change) error {
	s, err := c.Survey(ctx)
	if err != nil {
		return err
	}
	if err := c.Caller(caller).NotInRun("trust a change"); err != nil {
		return err
	}
	if s.Agents.Named(caller.Name) != nil {
		return mission.Refuse("ask a person to run it", "only a person can trust a change, and %s is an agent", caller.Name)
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

// Configure commits settings of the config, and trusts the address of Gitea if they give it.
// What else the file holds, in that section too, waits for "mision trust".
func (c *Control) Configure(ctx context.Context, caller Caller, summary string, settings ...Setting) ([]Made, error) {
	apply := func(data []byte) (_ []byte, err error) {
		for _, setting := range settings {
			data, err = config.Set(data, document.Text(setting.Value), setting.Keys...)
			if err != nil {
				return nil, err
			}
		}
		return data, nil
	}
	edit, err := c.editCatalog(ctx, caller, config.Path, summary, apply)
	if err != nil {
		return nil, err
	}
	// The same edit of a config that has nothing else shows what is the command's own.
	alone, err := apply([]byte("format: 1\n"))
	if err != nil {
		return edit.made, err
	}
	own, _ := config.Parse(alone)
	if own == nil || own.Gitea.URL == "" {
		return edit.made, nil
	}
	gitea := settingsOf(&workspace.Catalog{Rules: mission.Rules{Config: own}}, nil)[settingGitea]
	return edit.made, trust.Accept(c.ws.Root, []trust.Change{{Name: settingGitea, After: gitea}})
}

// A rewrite gives a file its new content. The old one is nil if there is no file.
type rewrite func(old []byte) ([]byte, error)

// A catalogEdit is what a command made of one file of the catalog.
type catalogEdit struct {
	made []Made
	// data is what it wrote. Trust goes by this, since the file may have changed again by now.
	data []byte
	// created is set if the last commit did not have the file.
	created bool
}

// editCatalog commits a change to one file of the catalog. It trusts nothing.
func (c *Control) editCatalog(
	ctx context.Context, caller Caller, file, summary string, edit rewrite,
) (done catalogEdit, err error) {
	err = Update(ctx, c, TxOptions{Caller: caller}, func(tx *Tx) (err error) {
		s := tx.View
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
		done = catalogEdit{data: data, created: committed.ID == ""}
		if blob, err := c.ws.Hash(file, data, committed.ID); err != nil ||
			blob == committed.ID && bytes.Equal(data, old.Data) {
			return err
		}
		record := catalogRecord(kind, file, mission.Edit)
		record.Summary = summary
		if done.created {
			record.Event = mission.Create
		}
		p := planFor(s, file, old.Data)
		p.add(record, s.actor(caller.Name), gitrepo.Change{Path: file, Data: data})
		done.made, err = tx.land(ctx, p)
		return err
	})
	return done, err
}

// acceptOwn trusts some settings of a file that a command has just written whole, and no other that is pending.
func (c *Control) acceptOwn(s *Survey, names ...string) error {
	return trust.Accept(c.ws.Root, slices.DeleteFunc(s.Untrusted(), func(change trust.Change) bool {
		return !slices.Contains(names, change.Name)
	}))
}
