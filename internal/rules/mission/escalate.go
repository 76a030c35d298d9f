package mission

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/agent"
)

// BlockKind says what the coordinator can do about a block. With none, it is external.
type BlockKind string

// The kinds.
const (
	External      BlockKind = "externo"
	Architectural BlockKind = "arquitectura"
	OwnFailure    BlockKind = "fallo"
)

// maxRounds caps a subtask's reassignments, and its consultations.
const maxRounds = 2

// A Remedy is the coordinator's answer to a block.
type Remedy struct {
	// Agent takes the subtask over or, with Consultation, answers that. With none, a person must act.
	Agent        string
	Consultation SubtaskID
	// Why says what keeps the coordinator from acting.
	Why string
}

// Remedy chooses what to do about a blocked subtask.
func (r *Rules) Remedy(m *Mission, s *Subtask, load func() agent.Load) Remedy {
	worker, _ := r.Member(cmp.Or(s.StartedBy, s.Assignee))
	others := func(unfit ...string) agent.Roster {
		return slices.DeleteFunc(slices.Clone(r.Agents), func(a *agent.Agent) bool { return slices.Contains(unfit, a.Name) })
	}
	switch {
	case s.BlockKind == OwnFailure && r.IsAgent(worker) && s.Type != "":
		if len(s.Relieved) >= maxRounds {
			return Remedy{Why: fmt.Sprintf("it was reassigned %d times already", maxRounds)}
		}
		if a := others(append([]string{worker}, s.Relieved...)...).Route(s.Type, "", load(), r.team(m)...); a != nil {
			return Remedy{Agent: a.Name}
		}
		return Remedy{Why: fmt.Sprintf("no other agent handles %s", s.Type)}
	case s.BlockKind == Architectural:
		a := others(worker).Route(agent.Architecture, "", load(), r.team(m)...)
		if a == nil {
			return Remedy{Why: "there is no other architect to consult"}
		}
		stem := "consulta-" + cmp.Or(document.Slug(string(s.ID), 100), "tarea")
		for id, round := stem, 1; round <= maxRounds && len(m.Subtasks) < MaxSubtasks; id, round = fmt.Sprint(stem, "-",
			round+1), round+1 {
			if m.Subtask(SubtaskID(id)) == nil {
				return Remedy{Agent: a.Name, Consultation: SubtaskID(id)}
			}
		}
		return Remedy{Why: "its rounds of consultation are spent"}
	}
	return Remedy{Why: "no agent can resolve it"}
}

// resolveBlocks takes the coordinator's decisions. A block with no remedy leaves the file as it is.
func (mc *Machine) resolveBlocks() {
	for i := 0; mc.m.Active() && i < len(mc.m.Subtasks); i++ {
		s := &mc.m.Subtasks[i]
		if s.State != Blocked || s.BlockKind == "" {
			continue
		}
		remedy := mc.Remedy(mc.m, s, mc.load)
		if remedy.Agent == "" {
			continue
		}
		if s.BlockedAt.IsZero() { // a typed block is put on record, and so reported, before it is resolved
			mc.record(Step{Transition: Transition{Event: Edit}, Actor: mc.Coordinator(), Summary: "record the times"})
		}
		mc.stamp()
		counting := mc.counting
		mc.counting = true
		mc.load()[remedy.Agent]++
		if remedy.Consultation != "" {
			mc.consult(i, remedy)
		} else {
			mc.reassign(s, remedy.Agent)
		}
		mc.counting = counting
	}
}

func (mc *Machine) reassign(s *Subtask, to string) {
	from, _ := mc.Member(cmp.Or(s.StartedBy, s.Assignee))
	s.Relieved, s.Assignee, s.LastFailure = append(slices.Clone(s.Relieved), from), to, cmp.Or(s.LastFailure, s.Block)
	mc.moveAs(Decide, s, Pending, Step{
		Actor: mc.Coordinator(), Summary: "reassign to " + to,
		Reason: fmt.Sprintf("The block is %s's own failure, and %s also handles %s.\n\n%s", from, to, s.Type, s.Block),
	})
}

func (mc *Machine) consult(i int, remedy Remedy) {
	question := cmp.Or(mc.m.Subtasks[i].Block, mc.m.Subtasks[i].Name)
	mc.m.Subtasks = append(mc.m.Subtasks, Subtask{
		ID: remedy.Consultation, Status: Status{State: Pending}, Type: agent.Architecture, Assignee: remedy.Agent,
		Name: mc.Say("Consulta de arquitectura: ",
			"Architecture consultation: ") + Clean(document.Shorten(mc.m.Subtasks[i].Name, 80)), Description: Clean(question),
	})
	s := &mc.m.Subtasks[i]
	s.DependsOn = append(slices.Clone(s.DependsOn), string(remedy.Consultation))
	mc.moveAs(Decide, s, Pending, Step{
		Actor: mc.Coordinator(), Summary: "consult " + remedy.Agent,
		Reason: fmt.Sprintf("The block is architectural, so %s now waits for %s's answer in %s.\n\n%s",
			s.ID, remedy.Agent, remedy.Consultation, question),
	})
}

// A Contest is two urgent missions that want one agent, in the order in which they get it.
type Contest struct {
	Agent         string
	First, Second *Mission
}

// maxContenders is how far down an agent's queue contests are settled. The rest are settled as they move up.
const maxContenders = 10

// Contests lists each urgent mission with the one just ahead of it in an agent's queue, each pair once.
func (b *Board) Contests(r *Rules) (contests []Contest) {
	queues := map[string][]*Mission{}
	for _, m := range b.missions {
		for i := 0; m.Priority.Rank() >= High.Rank() && m.Active() && !m.Draft && m.Block == "" && i < len(m.Subtasks); i++ {
			s := &m.Subtasks[i]
			if s.State != InProgress && !b.Ready(m, s) {
				continue
			}
			if a := r.Agents.Named(cmp.Or(s.StartedBy, s.Assignee)); a != nil {
				if queue := queues[a.Name]; len(queue) == 0 || queue[len(queue)-1] != m {
					queues[a.Name] = append(queue, m)
				}
			}
		}
	}
	for _, name := range r.Agents.Names() {
		queue := queues[name]
		slices.SortFunc(queue, Compare)
		for i := 1; i < min(len(queue), maxContenders); i++ {
			if !slices.ContainsFunc(contests, func(c Contest) bool { return c.First == queue[i-1] && c.Second == queue[i] }) {
				contests = append(contests, Contest{name, queue[i-1], queue[i]})
			}
		}
	}
	return contests
}

// Why gives the ground for the order, in Spanish and in English.
func (c Contest) Why() (spanish, english string) {
	a, b := c.First, c.Second
	switch {
	case a.Priority != b.Priority:
		return fmt.Sprintf("su prioridad es %s, y la otra, %s",
			a.Priority, b.Priority), fmt.Sprintf("its priority is %s, and the other's is %s", a.Priority, b.Priority)
	case !a.Deadline.Equal(b.Deadline):
		due := a.Deadline.Format(time.RFC3339)
		return "vence antes, el " + due, "it is due sooner, on " + due
	case !a.CreatedAt.Equal(b.CreatedAt):
		return "son igual de urgentes y es más antigua", "they are equally urgent, and it is older"
	}
	return "empatan en todo y su id va antes", "they are level in all else, and its id sorts first"
}

// Remaining is the least time that a mission still needs by its estimates: its longest chain of
// dependencies, or the queue of its busiest assignee.
func (m *Mission) Remaining(now time.Time) (longest time.Duration) {
	byID, chains, queues := m.index(), map[SubtaskID]time.Duration{}, map[string]time.Duration{}
	left := func(s *Subtask) time.Duration {
		d, _ := document.ParseDuration(s.Estimate)
		if s.State == InProgress && !s.StartedAt.IsZero() {
			d -= max(now.Sub(s.StartedAt), 0)
		}
		return max(d, 0)
	}
	var chain func(*Subtask) time.Duration
	chain = func(s *Subtask) (before time.Duration) {
		if s == nil || !s.State.Open() {
			return 0
		}
		if d, seen := chains[s.ID]; seen {
			return d
		}
		chains[s.ID] = 0 // a cycle ends here
		for _, entry := range s.DependsOn {
			if ref := m.Dependency(entry); ref.Mission == m.ID {
				before = max(before, chain(byID[ref.Subtask]))
			}
		}
		chains[s.ID] = before + left(s)
		return chains[s.ID]
	}
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		if s.State.Open() && s.Assignee != "" {
			queues[s.Assignee] += left(s)
		}
		longest = max(longest, chain(s), queues[s.Assignee])
	}
	return longest
}
