package control

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// causeTime is the time of what a plan follows from. If that is a commit, other clones
// may derive the same plan, so it is the commit's time, on which they all agree.
func (p *plan) causeTime() (time.Time, error) {
	s := p.view
	if p.derived && p.at.IsZero() {
		for rev, err := range s.ws.Log(context.Background(), s.Head.Commit, p.path) {
			if err != nil {
				return time.Time{}, err
			}
			p.at, p.typist = rev.Time, s.nameOf(rev.Author)
			break
		}
	}
	return cmp.Or(p.at, s.Store.Now()), nil
}

// enclose adds to a plan's last commit what its change causes: orders, reports of blocks, and the final report.
func (p *plan) enclose(before, after *mission.Mission, step mission.Step) (err error) {
	s := p.view
	var blocker string
	if step.Event == mission.Block && !p.derived && step.Actor != s.Coordinator() {
		blocker = step.Actor
	}
	caused := func(at time.Time) []*message.Message {
		desk := message.Desk{Rules: &s.Rules, At: at}
		return append(desk.Orders(before, after), desk.Reports(before, after, blocker)...)
	}
	completed := before != nil && finished(before, after)
	if !completed && len(caused(time.Time{})) == 0 { // the time may cost a walk of the history
		return nil
	}
	at := step.Due
	if at.IsZero() {
		at, err = p.causeTime()
		if err != nil {
			return err
		}
	}
	for _, m := range caused(at) {
		p.attach(p.post(workspace.MessagesDirOf(p.path), m))
		if m.Kind == message.Report && m.Subtask != "" {
			block := reported{m.Subtask, p.typist, at}
			if step.Event == mission.Block && step.Subtask == m.Subtask {
				block.by = step.Actor
			}
			p.blocks = append(p.blocks, block)
		}
	}
	if completed {
		return p.encloseSummary(after, at)
	}
	return nil
}

// finished reports whether a version has its completion on record, and the one before, which may be nil, had not.
func finished(before, after *mission.Mission) bool {
	return after.State == mission.Completed && !after.CompletedAt.IsZero() && after.Repeat == "" &&
		(before == nil || before.CompletedAt.IsZero())
}

// reported is a block that the coordinator has been told of.
type reported struct {
	subtask mission.SubtaskID
	// by is who blocked it.
	by string
	at time.Time
}

// post gives a message a file that does not exist yet.
func (p *plan) post(box string, m *message.Message) gitrepo.Change {
	s := p.view
	stem := m.ID
	for n := 2; ; n++ {
		file := box + "/" + string(m.ID) + ".md"
		_, planned := p.seen[file]
		if _, err := os.Lstat(s.ws.Abs(file)); err != nil && !planned {
			p.seen[file] = nil
			return gitrepo.Change{Path: file, Data: m.Bytes()}
		}
		m.ID = message.ID(fmt.Sprint(stem, "-", n))
	}
}

// escalate tells the mission's owner of each new block that is still there, unless it is their own. The mission's file does not change.
func (p *plan) escalate() {
	s := p.view
	for _, block := range slices.Backward(p.blocks) {
		m := p.file.Mission
		to, _ := s.Member(m.Responsible())
		sub := m.Subtask(block.subtask)
		if sub == nil || sub.State != mission.Blocked || to == "" || to == block.by {
			continue
		}
		record := history.Record{
			Mission: m.ID, Transition: mission.Transition{Subtask: sub.ID, Event: mission.Escalate},
			Summary: "escalate to " + to,
			Body:    fmt.Sprintf("It needs a person, as %s.\n\n%s", s.remedy(m, sub).Why, sub.Block),
		}
		letter := message.Desk{Rules: &s.Rules, At: block.at}.Escalation(m, sub, to)
		p.add(record, s.actor(s.Coordinator()), p.post(workspace.MessagesDirOf(p.path), letter))
	}
	p.blocks = nil
}

func (s *Survey) remedy(m *mission.Mission, sub *mission.Subtask) mission.Remedy {
	return s.Remedy(m, sub, func() agent.Load { return s.Board.Load(&s.Rules) })
}
