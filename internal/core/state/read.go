package state

import (
	"context"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// A Scope says how much of the workspace to read. The zero value is the rules and every mission.
type Scope struct {
	// Library adds the skills and the personas, which no rule needs.
	Library bool
	// NoMissions leaves out every mission.
	NoMissions bool
	// Mission allows a partial view, which has only that mission and those that it depends on.
	Mission mission.ID
	// Outlines allows missions without their subtasks. Of the view's missions, only Summaries and Errors may then be asked.
	Outlines bool
	// AnyConfig gives a view, with no missions, even if the config cannot be used. View.Unusable then says why.
	AnyConfig bool
}

// ReadScope reads a part of the workspace, or more than Read does.
func (c *Store) ReadScope(ctx context.Context, scope Scope) (*View, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ReadLocked(ctx, scope)
}

// ReadLocked is ReadScope for a caller who holds Lock.
func (c *Store) ReadLocked(ctx context.Context, scope Scope) (*View, error) {
	kinds := workspace.RuleKinds
	if scope.Library {
		kinds = workspace.Kinds
	}
	s, err := c.surveyCatalog(ctx, kinds)
	switch {
	case err != nil:
		return nil, err
	case s.ConfigErrors != nil && !scope.AnyConfig:
		return nil, s.ConfigError()
	case s.ConfigErrors != nil || scope.NoMissions:
		return s, nil
	case scope.Mission != "" && (loader{s}).addOnly(scope.Mission):
		return s, nil
	case scope.Outlines:
		return s, (loader{s}).addOutlines(ctx)
	}
	return s, (loader{s}).addMissions(ctx)
}

// ConfigError says why the config cannot be used, or is nil.
func (s *View) ConfigError() error {
	if s.ConfigErrors == nil {
		return nil
	}
	return &fault.Invalid{Message: "the config cannot be used", Diagnostics: s.ConfigErrors}
}

func (c *Store) surveyCatalog(ctx context.Context, kinds []*workspace.Kind) (*View, error) {
	head, err := c.Workspace.Head()
	if err != nil {
		return nil, err
	}
	catalog, err := c.readCatalog(ctx, head.Commit, kinds)
	if err != nil {
		return nil, err
	}
	s := &View{
		Head: head, Catalog: catalog, Board: mission.NewBoard(), Workspace: c.Workspace, Store: c,
		History: history.New(c.Workspace.Repo, catalog.Config.Calendar),
	}
	if catalog.ConfigErrors != nil {
		return s, nil
	}
	if s.Config.AutoApproval && !s.TrustState().Holds(settingApproval) {
		s.UntrustedApproval, s.Config.AutoApproval = true, false
	}
	s.Board.Now = c.Now()
	return s, nil
}

func (c *Store) readCatalog(ctx context.Context, head gitrepo.ID, kinds []*workspace.Kind) (*workspace.Catalog, error) {
	catalog, err := c.Workspace.ReadCatalog(ctx, head, kinds)
	if err == nil && catalog.ConfigErrors == nil && c.OnConfig != nil {
		c.OnConfig(catalog.Config)
	}
	return catalog, err
}

// Language is the workspace's, or the default while its config cannot be read. It must not be called under Lock.
func (c *Store) Language(ctx context.Context) i18n.Language {
	s, err := c.ReadScope(ctx, Scope{NoMissions: true})
	if err != nil {
		return config.Default().Language
	}
	return s.Config.Language
}
