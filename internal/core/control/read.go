package control

import (
	"context"

	"control-mision/internal/rules/mission"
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
	// AnyConfig gives a view, with no missions, even if the config cannot be used. View.Unusable then says why.
	AnyConfig bool
}

// Survey reads the rules and every mission. It writes nothing to the work tree.
func (c *Control) Survey(ctx context.Context) (*Survey, error) { return c.ReadScope(ctx, Scope{}) }

// ReadScope reads a part of the workspace, or more than Read does.
func (c *Control) ReadScope(ctx context.Context, scope Scope) (*Survey, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ReadLocked(ctx, scope)
}

// ReadLocked is ReadScope for a caller who holds Lock.
func (c *Control) ReadLocked(ctx context.Context, scope Scope) (*Survey, error) {
	kinds := workspace.RuleKinds
	if scope.Library {
		kinds = workspace.Kinds
	}
	s, err := c.surveyCatalog(ctx, kinds)
	switch {
	case err != nil:
		return nil, err
	case s.ConfigErrors != nil && !scope.AnyConfig:
		return nil, s.configError()
	case s.ConfigErrors != nil || scope.NoMissions:
		return s, nil
	case scope.Mission != "" && s.addOnly(scope.Mission):
		return s, nil
	}
	return s, s.addMissions(ctx)
}

// configError says why the config cannot be used, or is nil.
func (s *Survey) configError() error {
	if s.ConfigErrors == nil {
		return nil
	}
	return &InvalidError{"the config cannot be used", s.ConfigErrors}
}
func (c *Control) surveyCatalog(ctx context.Context, kinds []*workspace.Kind) (*Survey, error) {
	head, err := c.ws.Head()
	if err != nil {
		return nil, err
	}
	catalog, err := c.ws.ReadCatalog(ctx, head.Commit, kinds)
	if err != nil {
		return nil, err
	}
	s := &Survey{
		Head: head, Catalog: catalog, Board: mission.NewBoard(), ws: c.ws, Store: c,
		history: history.New(c.ws.Repo, catalog.Config.Calendar),
	}
	if catalog.ConfigErrors != nil {
		return s, nil
	}
	if s.Config.AutoApproval && !s.trust().holds(settingApproval) {
		s.untrustedApproval, s.Config.AutoApproval = true, false
	}
	s.Board.Now = c.Now()
	return s, nil
}
