package txn

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/trust"
	"control-mision/internal/store/workspace"
)

// CatalogRecord is the commit message of an event on a file of the catalog.
func CatalogRecord(kind *workspace.Kind, file string, event mission.Event) history.Record {
	return history.Record{
		Topic: strings.TrimSpace(kind.Noun + " " + kind.Name(file)), Transition: mission.Transition{Event: event},
	}
}

// Trust accepts exactly the changes that were shown, whatever the files say by now.
func Trust(ctx context.Context, c *state.Store, caller state.Caller, changes []trust.Change) error {
	s, err := c.Read(ctx)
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
	if !state.HasScripts(trust.Load(c.Workspace.Root)) {
		c.Local.Announced().Set(s.Head.Commit)
	}
	return trust.Accept(c.Workspace.Root, changes)
}

// A Setting is a value at a path of keys in the config.
type Setting struct {
	Keys  []string
	Value string
}

// Configure commits settings of the config, and trusts the address of Gitea if they give it.
// What else the file holds, in that section too, waits for "mision trust".
func Configure(
	ctx context.Context,
	c *state.Store,
	caller state.Caller,
	summary string,
	settings ...Setting,
) ([]Commit, error) {
	apply := func(data []byte) (_ []byte, err error) {
		for _, setting := range settings {
			data, err = config.Set(data, document.Text(setting.Value), setting.Keys...)
			if err != nil {
				return nil, err
			}
		}
		return data, nil
	}
	edit, err := EditFile(ctx, c, caller, config.Path, summary, apply)
	if err != nil {
		return nil, err
	}
	// The same edit of a config that has nothing else shows what is the command's own.
	alone, err := apply([]byte("format: 1\n"))
	if err != nil {
		return edit.Commits, err
	}
	own, _ := config.Parse(alone)
	if own == nil || own.Gitea.URL == "" {
		return edit.Commits, nil
	}
	gitea := state.SettingsOf(&workspace.Catalog{Rules: mission.Rules{Config: own}}, nil)[state.SettingGitea]
	return edit.Commits, trust.Accept(c.Workspace.Root, []trust.Change{{Name: state.SettingGitea, After: gitea}})
}

// A Rewrite gives a file its new content. The old one is nil if there is no file.
type Rewrite func(old []byte) ([]byte, error)

// A CatalogEdit is what a command made of one file of the catalog.
type CatalogEdit struct {
	Commits []Commit
	// Data is what it wrote. Trust goes by this, since the file may have changed again by now.
	Data []byte
	// Created is set if the last commit did not have the file.
	Created bool
}

// EditFile commits a change to one file of the catalog. It trusts nothing.
func EditFile(
	ctx context.Context, c *state.Store, caller state.Caller, file, summary string, edit Rewrite,
) (done CatalogEdit, err error) {
	err = Update(ctx, c, Options{Caller: caller}, func(tx *Tx) (err error) {
		s := tx.View
		kind, old := workspace.KindOf(file), c.Workspace.ReadFile(file)
		if old.Data != nil {
			old.Problems = kind.Add(&workspace.Catalog{}, file, old.Data)
		}
		if old.Problems.Failed() {
			return &fault.Invalid{
				Message:     i18n.Textf("%s must be mended first", file),
				Diagnostics: old.Problems.Errors().In(file),
			}
		}
		data, err := edit(old.Data)
		if err != nil {
			return err
		}
		if problems := kind.Add(&workspace.Catalog{}, file, data); problems.Failed() {
			return mission.Refuse(problems.Errors()[0].Hint, "%s", problems.Errors()[0].Message)
		}
		committed, err := c.Workspace.Find(s.Head.Commit, file)
		if err != nil {
			return err
		}
		done = CatalogEdit{Data: data, Created: committed.ID == ""}
		if blob, err := c.Workspace.Hash(file, data, committed.ID); err != nil ||
			blob == committed.ID && bytes.Equal(data, old.Data) {
			return err
		}
		record := CatalogRecord(kind, file, mission.Edit)
		record.Summary = summary
		if done.Created {
			record.Event = mission.Create
		}
		p := ChangesetFor(s, file, old.Data)
		p.Add(record, s.ActorNamed(caller.Name), gitrepo.Change{Path: file, Data: data})
		done.Commits, err = tx.Commit(ctx, p)
		return err
	})
	return done, err
}

// AcceptOwn trusts the named settings of a file that a command has just written whole, and no other pending change.
func AcceptOwn(s *state.View, names ...string) error {
	return trust.Accept(s.Workspace.Root, slices.DeleteFunc(s.Untrusted(), func(change trust.Change) bool {
		return !slices.Contains(names, change.Name)
	}))
}
