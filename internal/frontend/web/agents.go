package web

import (
	"cmp"
	"fmt"
	"slices"

	"control-mision/internal/core/control"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/metrics"
)

// A member is an agent with its work, and the experts to whom it delegates.
type member struct {
	control.Profile
	Load control.Workload
	Team []member
}

// Shown is the name that people call it by.
func (m member) Shown() string { return cmp.Or(m.DisplayName, m.Name) }

func (f *frame) member(p control.Profile, withTeam bool) member {
	m := member{Profile: p}
	if i := slices.IndexFunc(f.Status.Agents, func(w control.Workload) bool { return w.Name == p.Name }); i >= 0 {
		m.Load = f.Status.Agents[i]
	}
	if withTeam {
		for _, expert := range f.Experts(p.Agent) {
			m.Team = append(m.Team, f.member(expert, false))
		}
	}
	return m
}

// agents lists an expert under its bosses, and by itself only if it has none.
func agents(f *frame) (members []member, _ error) {
	f.Title = f.t("Agents")
	for _, p := range f.Profiles(f.Agents) {
		if p.Kind != agent.Expert || len(p.Bosses) == 0 {
			members = append(members, f.member(p, true))
		}
	}
	return members, nil
}

type skillLine struct{ Name, Description string }

type agentPage struct {
	Member member
	Skills []skillLine
	Queue  []*control.Task
	// Hidden is how many more subtasks it has.
	Hidden int
	Work   metrics.Load
	Blocks metrics.Blocks
	Rate   string
	Chat   []letter
}

func oneAgent(f *frame) (p agentPage, err error) {
	name := f.request.PathValue("name")
	a := f.Agents.Named(name)
	if a == nil {
		return p, fmt.Errorf("%w: no agent is called %q", errNoPage, name)
	}
	p.Member = f.member(f.Profile(a), true)
	f.Title, f.Section = p.Member.Shown(), "agents"
	for _, name := range a.Skills {
		line := skillLine{Name: name}
		for _, s := range f.Skills {
			if s.Name == name {
				line.Description = s.Description
			}
		}
		p.Skills = append(p.Skills, line)
	}
	load, seen := p.Member.Load, map[string]bool{}
	for _, refs := range [][]string{load.Working, load.Ready, load.Pending} {
		for _, ref := range refs[:min(len(refs), 2*perColumn)] {
			if task, _ := f.Task(ref); task != nil && !seen[ref] && len(p.Queue) < perColumn {
				p.Queue, seen[ref] = append(p.Queue, task), true
			}
		}
	}
	p.Hidden = len(load.Working) + len(load.Pending) - len(p.Queue)
	p.Chat = f.letters(f.Letters(func(m *message.Message) bool {
		from, _ := f.Member(m.From)
		to, _ := f.Member(m.To)
		return m.Mission == "" && m.Repeats == "" && (from == a.Name && to == f.Me || from == f.Me && to == a.Name)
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
