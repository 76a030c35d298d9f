package web

import (
	"cmp"
	"slices"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/metrics"
)

// An agentView is an agent with its workload, and the experts to whom it delegates.
type agentView struct {
	state.Profile
	Load    status.Workload
	Experts []agentView
}

// Label is the name that the pages show.
func (m agentView) Label() string { return cmp.Or(m.DisplayName, m.Name) }

func (f *frame) agentView(p state.Profile, withExperts bool) agentView {
	m := agentView{Profile: p}
	if i := slices.IndexFunc(f.Status.Agents, func(w status.Workload) bool { return w.Name == p.Name }); i >= 0 {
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
	for _, p := range f.Profiles(f.Agents) {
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
	Chat   []messageView
}

func agentDetails(f *frame) (p agentPage, err error) {
	name := f.request.PathValue("name")
	a := f.Agents.Named(name)
	if a == nil {
		return p, i18n.Errorf("%w: no agent is called %q", errNoPage, name)
	}
	p.Member = f.agentView(f.Profile(a), true)
	f.Title = p.Member.Label()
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
	load := p.Member.Load
	seen := map[string]bool{}
	for _, refs := range [][]string{load.Working, load.Ready, load.Pending} {
		for _, ref := range refs[:min(len(refs), 2*perColumn)] {
			task, _ := f.Task(ref) // one that is gone is left out
			if task != nil && !seen[ref] && len(p.Queue) < perColumn {
				p.Queue = append(p.Queue, task)
				seen[ref] = true
			}
		}
	}
	p.Hidden = len(load.Working) + len(load.Pending) - len(p.Queue)
	p.Chat = f.messageViews(f.MessagesOf(func(m *message.Message) bool {
		from, _ := f.Member(m.From)
		to, _ := f.Member(m.To)
		return m.Mission == "" && m.Repeats == "" && (from == a.Name && to == f.User || from == f.User && to == a.Name)
	}))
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
