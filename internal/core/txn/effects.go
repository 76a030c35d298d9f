package txn

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/report"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// CauseTime is the time of what the changeset follows from. If that is a commit, other clones may derive the same
// changeset, so it is the commit's time, on which they all agree.
func (p *Changeset) CauseTime() (time.Time, error) {
	s := p.view
	if p.Derived && p.At.IsZero() {
		for rev, err := range s.Workspace.Log(context.Background(), s.Head.Commit, p.Path) {
			if err != nil {
				return time.Time{}, err
			}
			p.At, p.editor = rev.Time, s.NameOf(rev.Author)
			break
		}
	}
	return cmp.Or(p.At, s.Store.Now()), nil
}

// addSideEffects adds to the last commit the files that its change causes: orders, reports of blocks, and the final
// report.
func (p *Changeset) addSideEffects(before, after *mission.Mission, step mission.Step) (err error) {
	s := p.view
	var blocker string
	if step.Event == mission.Block && !p.Derived && step.Actor != s.Coordinator() {
		blocker = step.Actor
	}
	caused := func(at time.Time) []*message.Message {
		desk := message.Desk{Rules: &s.Rules, At: at}
		return append(desk.Orders(before, after), desk.Reports(before, after, blocker)...)
	}
	completed := before != nil && JustCompleted(before, after)
	if !completed && len(caused(time.Time{})) == 0 { // the time may cost a walk of the history
		return nil
	}
	at := step.Due
	if at.IsZero() {
		at, err = p.CauseTime()
		if err != nil {
			return err
		}
	}
	for _, m := range caused(at) {
		p.Attach(p.AddMessage(workspace.MessagesDirOf(p.Path), m))
		if m.Kind == message.Report && m.Subtask != "" {
			block := reportedBlock{m.Subtask, p.editor, at}
			if step.Event == mission.Block && step.Subtask == m.Subtask {
				block.by = step.Actor
			}
			p.blocks = append(p.blocks, block)
		}
	}
	if completed {
		return p.AddSummary(after, at)
	}
	return nil
}

// JustCompleted reports whether a version has its completion on record, and the one before, which may be nil, had not.
func JustCompleted(before, after *mission.Mission) bool {
	return after.State == mission.Completed && !after.CompletedAt.IsZero() && after.Repeat == "" &&
		(before == nil || before.CompletedAt.IsZero())
}

// reportedBlock is a block that the coordinator has been told of.
type reportedBlock struct {
	subtask mission.SubtaskID
	// by is who blocked it.
	by string
	at time.Time
}

// AddMessage returns the change that writes a message, under a name that no file has yet.
func (p *Changeset) AddMessage(box string, m *message.Message) gitrepo.Change {
	s := p.view
	stem := m.ID
	for n := 2; ; n++ {
		file := box + "/" + string(m.ID) + ".md"
		_, planned := p.Seen[file]
		if _, err := os.Lstat(s.Workspace.Abs(file)); err != nil && !planned {
			p.Seen[file] = nil
			return gitrepo.Change{Path: file, Data: m.Bytes(s.Config.Language)}
		}
		m.ID = message.ID(fmt.Sprint(stem, "-", n))
	}
}

// escalate tells the mission's owner of each new block that is still there, unless it is their own. The mission's file does not change.
func (p *Changeset) escalate() {
	s := p.view
	for _, block := range slices.Backward(p.blocks) {
		m := p.File.Mission
		to, _ := s.Member(m.Responsible())
		sub := m.Subtask(block.subtask)
		if sub == nil || sub.State != mission.Blocked || to == "" || to == block.by {
			continue
		}
		record := history.Record{
			Mission: m.ID, Transition: mission.Transition{Subtask: sub.ID, Event: mission.Escalate},
			Summary: "escalate to " + to,
			Body:    s.Localize("It needs a person, as %s.\n\n%s", BlockRemedy(s, m, sub).Why, sub.Block),
		}
		letter := message.Desk{Rules: &s.Rules, At: block.at}.Escalation(m, sub, to)
		p.Add(record, s.ActorNamed(s.Coordinator()), p.AddMessage(workspace.MessagesDirOf(p.Path), letter))
	}
	p.blocks = nil
}

// BlockRemedy says who can end a subtask's block: an agent, or only a person.
func BlockRemedy(s *state.View, m *mission.Mission, sub *mission.Subtask) mission.Remedy {
	return s.Remedy(m, sub, func() agent.Load { return s.Board.Load(&s.Rules) })
}

// ReportEvent turns an entry of the log into an event for a report.
func ReportEvent(s *state.View, e history.Entry) report.Event {
	if e.Author != nil {
		e.Actor = s.NameOf(*e.Author)
	}
	// A hand commit's message need not give the reason, and the file does.
	if sub := e.After.Subtask(e.Subtask); sub != nil && e.To == mission.Blocked {
		e.Body = cmp.Or(sub.Block, e.Body)
	}
	return report.Event{
		Time: e.Time, Mission: e.Mission, Subtask: e.Subtask, Event: e.Event, From: e.From, To: e.To,
		Actor: e.Actor, Reason: e.Body,
	}
}

// Unblocks reports whether a message is a person's answer to an agent whose subtask, which may be nil, waits for one.
func Unblocks(s *state.View, m *message.Message, sub *mission.Subtask) bool {
	return m.Kind == message.Answer && !s.IsAgent(m.From) && s.IsAgent(m.To) &&
		sub != nil && sub.State == mission.Blocked && sub.BlockKind != mission.OwnFailure &&
		s.IsAgent(cmp.Or(sub.StartedBy, sub.Assignee))
}

// Resume unblocks a subtask in the name of whoever replied, and leaves the reply as its note.
func (p *Changeset) Resume(reply *message.Message, sub mission.SubtaskID) error {
	s := p.view
	m, by := p.File.Mission, s.ActorNamed(reply.From)
	mc := mission.NewMachine(m, s.MachineEnv(by.Name))
	// The block's reason goes with the block, and the next attempt needs the question as well as the answer.
	if err := mc.UnblockTask(sub, fmt.Sprintf("%s\n%s: %s", m.Subtask(sub).Block, by.Name, reply.Body)); err != nil {
		return err
	}
	mc.Follow(m)
	return p.AddSteps(mc.Steps())
}

// MessageRecord is the commit message for a new message file.
func MessageRecord(s *state.View, m *message.Message) history.Record {
	record := history.Record{
		Mission: m.Mission, Topic: s.Localize("topic|messages"),
		Transition: mission.Transition{Subtask: m.Subtask, Event: mission.Message},
		Summary:    fmt.Sprintf("%s from %s to %s", s.Spell(m.Kind.Terms()), m.From, m.To), Body: cmp.Or(m.Body, m.Gist()),
	}
	switch {
	case m.Kind == message.Decision:
		record.Event, record.Summary = mission.Decide, "decide: "+document.Shorten(m.Body, 60)
	case m.Kind == message.Comment:
		record.Summary = "comment: " + document.Shorten(m.Body, 60)
	case m.Repeats != "":
		record.Summary += ", again"
	case m.Escalates != "":
		record.Event = mission.Escalate
		record.Summary = "escalate an unanswered question"
		record.Body = m.Block + "\n\n" + m.Body
	}
	return record
}
