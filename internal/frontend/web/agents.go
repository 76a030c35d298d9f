package web

import (
	"slices"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
)

// An agentView is an agent with its workload, and the experts to whom it delegates.
type agentView struct {
	state.Profile
	Who     member
	Load    status.Workload
	Experts []agentView
}

func (f *frame) agentView(p state.Profile, withExperts bool) agentView {
	m := agentView{Profile: p, Who: f.Who(p.Name)}
	i, found := slices.BinarySearchFunc(f.Status.Agents, p.Name, func(w status.Workload, name string) int {
		return strings.Compare(w.Name, name)
	})
	if found {
		m.Load = f.Status.Agents[i]
	}
	if withExperts {
		for _, expert := range f.Experts(p.Agent) {
			m.Experts = append(m.Experts, f.agentView(expert, false))
		}
	}
	return m
}

// agents builds the list of agents. An expert is listed under its bosses, and by itself only if it has none.
func agents(f *frame) (views []agentView, _ error) {
	f.Title = f.t("Agents")
	for _, p := range f.Profiles(f.Agents.Roster) {
		if p.Kind != agent.Expert || len(p.Bosses) == 0 {
			views = append(views, f.agentView(p, true))
		}
	}
	return views, nil
}

type skillLine struct{ Name, Description string }

type agentPage struct {
	Member agentView
	Skills []skillLine
	Queue  []*state.Task
	// Hidden is how many more subtasks it has.
	Hidden int
	Work   metrics.Load
	Blocks metrics.Blocks
	Rate   string
	Chat   thread
}

func agentDetails(f *frame) (p agentPage, err error) {
	name := f.request.PathValue("name")
	a := f.Agents.Named(name)
	if a == nil {
		return p, i18n.Errorf("%w: no agent is called %q", errNoPage, name)
	}
	p.Member = f.agentView(f.Profile(a), true)
	f.Title = p.Member.Who.Label
	f.Section = "agents"
	for _, name := range a.Skills {
		line := skillLine{Name: name}
		for _, s := range f.Skills {
			if s.Name == name {
				line.Description = s.Description
			}
		}
		p.Skills = append(p.Skills, line)
	}
	p.addQueue(f)
	p.Chat, err = f.chatWith(a.Name)
	if err != nil {
		return p, err
	}
	all, err := f.Metrics(f.ctx(), "")
	if err != nil {
		return p, err
	}
	if i := slices.IndexFunc(all.Load, func(l metrics.Load) bool { return l.Agent == a.Name }); i >= 0 {
		p.Work = all.Load[i]
	}
	if i := slices.IndexFunc(all.Blocks, func(b metrics.Blocks) bool { return b.Agent == a.Name }); i >= 0 {
		p.Blocks = all.Blocks[i]
	}
	p.Rate = f.percentage(100*p.Blocks.Rate, 0)
	return p, nil
}

// addQueue lists what the agent is doing, what is blocked or in a paused mission, and what it will do.
func (p *agentPage) addQueue(f *frame) {
	load := p.Member.Load
	refs := slices.Clone(load.Working)
	for _, m := range f.Status.Missions {
		for i := range m.Subtasks {
			sub := &m.Subtasks[i]
			paused := m.State == mission.Blocked && !m.Active() && sub.State.Open()
			if (sub.State == mission.Blocked || paused) && sub.Assignee == p.Member.Name {
				refs = append(refs, mission.Ref{Mission: m.ID, Subtask: sub.ID}.String())
			}
		}
	}
	total := len(refs) + len(load.Pending)
	limit := f.limitOf("queue", perColumn)
	seen := map[string]bool{}
	for _, ref := range slices.Concat(refs, load.Ready, load.Pending) {
		if len(p.Queue) == limit {
			break
		}
		task, _ := f.Task(ref) // one that is gone is left out
		if task != nil && !seen[ref] {
			p.Queue = append(p.Queue, task)
			seen[ref] = true
		}
	}
	p.Hidden = total - len(p.Queue)
}
