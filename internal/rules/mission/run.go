package mission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"control-mision/internal/rules/agent"
)

// The events of runs.
const (
	Reject Event = "reject"
	Usage  Event = "usage"
)

// Branch is where a mission's work is, in its repository.
func (id ID) Branch() string { return "mision/" + string(id) }

// AwaitsMerge reports whether the mission is finished, and its work is not in the base branch yet.
func (m *Mission) AwaitsMerge() bool {
	return m.State == Completed && m.Work != "" && m.MergedAt.IsZero()
}

// Delegate is the partner that a person chose for a subtask, by command or by typing "partner" before its first run.
func (s *Subtask) Delegate() string {
	if s.Run == "" {
		return cmp.Or(s.DelegatedTo, s.Partner)
	}
	return s.DelegatedTo
}

// Running reports whether a run holds the subtask.
func (s *Subtask) Running() bool { return s.State == InProgress && s.Run != "" && s.StartedBy != "" }

// Overlaps reports whether two subtasks touch a file or a table in common, and so must not run at once.
func (s *Subtask) Overlaps(other *Subtask) bool {
	within := func(a, b string) bool { return strings.HasPrefix(a+"/", strings.TrimSuffix(b, "/")+"/") }
	return slices.ContainsFunc(s.Tables, func(t string) bool {
		return slices.ContainsFunc(other.Tables, func(u string) bool { return strings.EqualFold(t, u) })
	}) || slices.ContainsFunc(s.Files, func(f string) bool {
		return slices.ContainsFunc(other.Files, func(g string) bool { return within(f, g) || within(g, f) })
	})
}

// ClaimTask starts a subtask for a run.
func (mc *Machine) ClaimTask(sub SubtaskID, run, partner, reason string) error {
	if err := mc.startable(sub); err != nil {
		return err
	}
	s := mc.m.Subtask(sub)
	s.DelegatedTo = s.Delegate()
	s.StartedBy, s.Run, s.Partner, s.Attempt = mc.Actor, run, partner, s.Attempt+1
	mc.moveSubtask(s, InProgress, mc.Actor, reason)
	return nil
}

// ProveTask completes a subtask on the strength of a run. Work is the commit that it left on the mission's branch, if any.
func (mc *Machine) ProveTask(sub SubtaskID, result, work string, verified bool) {
	s := mc.m.Subtask(sub)
	s.Result, s.Unverified, s.Work = Clean(result), !verified, work
	if work != "" && work != mc.m.Work {
		mc.m.Work, mc.m.MergedAt = work, time.Time{}
	}
	mc.moveSubtask(s, Completed, mc.Actor, s.Result)
}

// ReleaseTask returns a subtask to the queue after a run that was not the agent's fault, so that no retry is spent.
func (mc *Machine) ReleaseTask(sub SubtaskID, reason string) {
	s := mc.m.Subtask(sub)
	mc.moveAs(Retry, s, Pending, Step{Actor: mc.Actor, Summary: "back to the queue", Reason: Clean(reason)})
}

// reviewRounds is how many times a review may send the work back. An emergency gets one short round.
func (mc *Machine) reviewRounds() int {
	if t := mc.Workflow(mc.m.Workflow); t != nil && t.AutoApproval && t.Priority == Critical {
		return 1
	}
	return max(mc.Config.Retries, 1)
}

// RejectTask is a reviewer's no: the work that it reviewed is reopened with the findings, and it waits to review it again.
func (mc *Machine) RejectTask(sub SubtaskID, findings string) error {
	s, findings := mc.m.Subtask(sub), cmp.Or(Clean(findings), "no findings were given")
	reviewed := mc.reviewedBy(s)
	if len(reviewed) == 0 {
		return mc.BlockTask(sub, mc.Say("Rechazado, y no hay trabajo que reabrir: ",
			"Rejected, and there is no work to reopen: ")+findings)
	}
	if s.Rounds >= mc.reviewRounds() {
		return mc.BlockTask(sub,
			fmt.Sprintf(mc.Say("Rechazado tras %d rondas: %s", "Rejected after %d rounds: %s"), s.Rounds+1, findings))
	}
	s.Rounds++
	mc.moveAs(Reject, s, Pending,
		Step{Actor: mc.Actor, Summary: fmt.Sprintf("reject, round %d", s.Rounds), Reason: findings})
	for _, work := range reviewed {
		work.Note, work.Result = findings, ""
		mc.moveSubtask(work, Pending, mc.Actor, findings)
	}
	return nil
}

// reviewedBy lists what a review is of: the completed code that it depends on or, with none, all that it does.
func (mc *Machine) reviewedBy(review *Subtask) (all []*Subtask) {
	var code []*Subtask
	for _, entry := range review.DependsOn {
		if ref := mc.m.Dependency(entry); ref.Mission == mc.m.ID {
			if s := mc.m.Subtask(ref.Subtask); s != nil && s.State == Completed {
				all = append(all, s)
				if s.ChangesCode() {
					code = append(code, s)
				}
			}
		}
	}
	if len(code) > 0 {
		return code
	}
	return all
}

// ChangesCode reports whether the subtask has failed if it changes no file.
func (s *Subtask) ChangesCode() bool { return s.Type.ChangesCode() }

// ReadOnly reports whether what the subtask's run changes is set aside, as it is for a review and for a plan.
func (s *Subtask) ReadOnly() bool { return s.Type == agent.Review || s.Plans != "" }

// A Delegation is a person's choice of who does a subtask.
type Delegation struct {
	To            string
	Zone          int
	FallbackLocal bool
}

// DelegateTask records the choice, for the next dispatch.
func (mc *Machine) DelegateTask(sub SubtaskID, d Delegation, reason string) error {
	s := mc.m.Subtask(sub)
	if s.State != Pending {
		return mc.wrongState(sub, s.State,
			"only a subtask that is in the queue can be delegated; to put it back: mision task reopen %")
	}
	s.DelegatedTo, s.Zone, s.FallbackLocal = d.To, d.Zone, d.FallbackLocal
	if !mc.IsAgent(s.Assignee) {
		s.Assignee = ""
		mc.Rules.assign(mc.m, s, mc.load)
	}
	if mc.changed() {
		mc.record(Step{
			Transition: Transition{Subtask: sub, Event: Assign}, Actor: mc.Actor, Summary: "delegate to " + d.To, Reason: reason,
		})
	}
	return nil
}

// Exempt lets the mission spend up to a total, whatever the zone and its own cap. It approves it too, if need be.
func (mc *Machine) Exempt(total int64) error {
	if mc.IsAgent(mc.Actor) {
		return Refuse("ask "+mc.m.Responsible(), "only a person can go over the budget, and %s is an agent", mc.Actor)
	}
	if !mc.m.State.Open() {
		return mc.remedy()
	}
	mc.m.OverBudget = total
	if mc.m.State == Pending {
		return mc.Approve()
	}
	mc.record(Step{
		Transition: Transition{Event: Approve}, Actor: mc.Actor, Summary: fmt.Sprintf("allow up to %d tokens in all", total),
	})
	return nil
}

// Rework adds a subtask for changes that a person wants on the mission's branch.
func (mc *Machine) Rework(text string) (SubtaskID, error) {
	text = Clean(text)
	if text == "" {
		return "", Refuse("say what should change", "rework needs a text")
	}
	taken := map[SubtaskID]int{}
	for i := range mc.m.Subtasks {
		taken[mc.m.Subtasks[i].ID] = 0
	}
	return mc.Add(Subtask{
		ID: newID(mc.Say("cambios", "rework"), taken), Name: mc.Say("Cambios pedidos", "Requested changes"),
		Description: text, Type: agent.Code,
	})
}

// Merged records that the mission's work is in its base branch.
func (mc *Machine) Merged(how string) {
	if mc.m.AwaitsMerge() {
		mc.m.MergedAt = mc.Now
		mc.record(Step{Transition: Transition{Event: Edit}, Actor: mc.Actor, Summary: "its work is merged", Reason: how})
	}
}
