package state

import (
	"os"
	"slices"
	"sync"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/rules/project"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// Planning returns the rules, knowing whether a partner would take a planning subtask, and whether there is code.
// It is a copy, as the catalog's are shared.
func Planning(rules mission.Rules, partners []*partner.Partner, ws *gitrepo.Repo) *mission.Rules {
	rules.HasCode = sync.OnceValue(func() bool {
		c := rules.Config
		besideCode := ws.GitDir() != ws.CommonDir() // as "init --branch" leaves it
		return len(c.Repos)+len(c.Checks) > 0 || !c.Setup.IsZero() || besideCode ||
			project.HasCode(os.DirFS(ws.Root), workspace.Dirs)
	})
	able := Planners(partners)
	rules.HasPlanner = len(able) > 0 && partner.Choose(able,
		partner.Need{Work: agent.Coordination, Text: mission.PlanningKeywords, Zone: partner.Open}).Partner != nil
	return &rules
}

// Planners lists the enabled partners that can write a plan.
func Planners(partners []*partner.Partner) (able []*partner.Partner) {
	for _, p := range partners {
		if p.Enabled && (p.Kind.CommandLine() || p.Kind.Server() || slices.ContainsFunc(p.Expertise, func(word string) bool {
			return document.Fold(word) == "plan"
		})) {
			able = append(able, p)
		}
	}
	return able
}

// Planning returns the view's rules, with HasPlanner and HasCode set.
func (s *View) Planning() *mission.Rules { return Planning(s.Rules, s.Partners, s.Workspace.Repo) }
