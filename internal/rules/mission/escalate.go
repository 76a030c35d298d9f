package mission

import (
	"cmp"
	"fmt"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
)

// BlockKind says what the coordinator can do about a block. An empty kind counts as External.
type BlockKind string

// The kinds.
const (
	External      BlockKind = "externo"
	Architectural BlockKind = "arquitectura"
	OwnFailure    BlockKind = "fallo"
)

// ParseBlockKind reads a kind as people type it. It returns "" for any other word.
func ParseBlockKind(text string) BlockKind { return BlockKind(blockKinds.Lookup(text)) }

// MaxRounds limits how many times a subtask is reassigned, and how many consultations it gets.
const MaxRounds = 2

// A Remedy is what the coordinator does about a block.
type Remedy struct {
	// Agent takes over the subtask or, if Consultation is set, does that new subtask. If it is empty, a person must act.
	Agent        string
	Consultation SubtaskID
	// Why says what keeps the coordinator from acting.
	Why i18n.Text
}

// Remedy chooses what to do about a blocked subtask.
func (r *Rules) Remedy(m *Mission, s *Subtask, load func() agent.Load) Remedy {
	worker, _ := r.Member(cmp.Or(s.StartedBy, s.Assignee))
	others := func(excluded ...string) agent.Roster {
		return slices.DeleteFunc(slices.Clone(r.Agents.Roster), func(a *agent.Agent) bool {
			return slices.Contains(excluded, a.Name)
		})
	}
	switch {
	case s.BlockKind == OwnFailure && r.IsAgent(worker) && s.Type != "":
		if len(s.Relieved) >= MaxRounds {
			return Remedy{Why: i18n.Textf("it was reassigned %d times already", MaxRounds)}
		}
		if a := others(append([]string{worker}, s.Relieved...)...).Route(s.Type, "", load(), r.teamOf(m)...); a != nil {
			return Remedy{Agent: a.Name}
		}
		return Remedy{Why: i18n.Textf("no other agent handles %s", s.Type)}
	case s.BlockKind == Architectural:
		a := others(worker).Route(agent.Architecture, "", load(), r.teamOf(m)...)
		if a == nil {
			return Remedy{Why: "there is no other architect to consult"}
		}
		stem := consultationStem(s, r.Config.Language)
		for round := 1; round <= MaxRounds && len(m.Subtasks) < MaxSubtasks; round++ {
			id := stem
			if round > 1 {
				id = fmt.Sprint(stem, "-", round)
			}
			if m.Subtask(SubtaskID(id)) == nil {
				return Remedy{Agent: a.Name, Consultation: SubtaskID(id)}
			}
		}
		return Remedy{Why: "its rounds of consultation are spent"}
	}
	return Remedy{Why: "no agent can resolve it"}
}

// consultationStem starts the id of each consultation about a subtask.
func consultationStem(s *Subtask, language i18n.Language) string {
	about := cmp.Or(document.Slug(string(s.ID), 100), i18n.Terms("tarea").In(language))
	return i18n.Terms("consulta").In(language) + "-" + about
}

// An escalator takes the coordinator's decisions on blocked subtasks: it reassigns them, or consults an architect.
type escalator struct{ *stepBuilder }

// resolveBlocks applies the remedy for each blocked subtask that has one.
func (e escalator) resolveBlocks() {
	for i := 0; e.m.Active() && i < len(e.m.Subtasks); i++ {
		s := &e.m.Subtasks[i]
		if s.State != Blocked || s.BlockKind == "" {
			continue
		}
		remedy := e.Remedy(e.m, s, e.load)
		if remedy.Agent == "" {
			continue
		}
		if s.BlockedAt.IsZero() { // record a typed block first, so that it is reported before it is resolved
			e.record(Step{Transition: Transition{Event: Edit}, Actor: e.Coordinator(), Summary: "record the times"})
		}
		e.updateTimestamps()
		counting := e.keepRetries
		e.keepRetries = true
		e.load()[remedy.Agent]++
		if remedy.Consultation != "" {
			e.consult(i, remedy)
		} else {
			e.reassign(s, remedy.Agent)
		}
		e.keepRetries = counting
	}
}

func (e escalator) reassign(s *Subtask, to string) {
	from, _ := e.Member(cmp.Or(s.StartedBy, s.Assignee))
	s.Relieved = append(slices.Clone(s.Relieved), from)
	s.Assignee = to
	s.LastFailure = cmp.Or(s.LastFailure, s.Block)
	e.moveAs(Decide, s, Pending, Step{
		Actor: e.Coordinator(), Summary: "reassign to " + to,
		Reason: e.Localize("The block is %s's own failure, and %s also handles %s.\n\n%s", from, to, s.Type, s.Block),
	})
}

// consult adds a subtask in which an architect answers the block of subtask i, which then waits for it.
func (e escalator) consult(i int, remedy Remedy) {
	question := cmp.Or(e.m.Subtasks[i].Block, e.m.Subtasks[i].Name)
	e.m.Subtasks = append(e.m.Subtasks, Subtask{
		ID: remedy.Consultation, Status: Status{State: Pending}, Type: agent.Architecture, Assignee: remedy.Agent,
		Name:        e.Localize("Architecture consultation: %s", Clean(document.Shorten(e.m.Subtasks[i].Name, 80))),
		Description: Clean(question),
	})
	s := &e.m.Subtasks[i]
	s.addDependency(remedy.Consultation)
	e.moveAs(Decide, s, Pending, Step{
		Actor: e.Coordinator(), Summary: "consult " + remedy.Agent,
		Reason: e.Localize("The block is architectural, so %s now waits for %s's answer in %s.\n\n%s",
			s.ID, remedy.Agent, remedy.Consultation, question),
	})
}
