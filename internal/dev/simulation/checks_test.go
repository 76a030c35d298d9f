package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"control-mision/internal/core/state"
	"control-mision/internal/core/team"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/checklist"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// check tests every invariant, once the clones have converged.
func (w *world) check() {
	c := w.clones[0]
	w.checkAgreement()
	w.checkTexts(c)
	w.checkStates(c)
	w.checkLists(c)
	w.checkMessages(c)
	w.checkHistory(c)
	w.checkSpending(c)
}

const workspaceDir = "control-mision"

func (w *world) checkAgreement() {
	files := readFiles(w.clones[0].Sub(workspaceDir))
	for _, c := range w.clones {
		if c.head() != w.tips[len(w.tips)-1].commit {
			w.T.Fatalf("%s's clone never comes to agree with the remote", c.person)
		}
		if !maps.Equal(readFiles(c.Sub(workspaceDir)), files) {
			w.T.Fatalf("%s's files are not the others':\n%s", c.person, c.Git("status", "--porcelain"))
		}
	}
	if status := w.clones[0].Git("status", "--porcelain"); status != "" {
		w.T.Fatalf("some changes are not committed:\n%s", status)
	}
	if problems := w.clones[0].survey().Diagnose().Errors(); len(problems) > 0 {
		w.T.Fatalf("the workspace is invalid: %v", problems)
	}
}

// checkTexts requires that every text is in a mission, a file beside one or a conflict note, unless it was removed on
// purpose. A generated order or report that quotes it does not count.
func (w *world) checkTexts(c *clone) {
	var kept strings.Builder
	for file, content := range readFiles(c.Sub(workspaceDir)) {
		isOrder := message.ParseID(file).Caused() && strings.Contains(content, "\ntipo: orden\n")
		if !isOrder && !strings.HasPrefix(content, "<!-- mision:generated") {
			kept.WriteString(content)
		}
	}
	for _, t := range w.texts {
		if !t.removed && !strings.Contains(kept.String(), t.word) {
			w.T.Fatalf("the text %s is lost:\n%s", t.word, c.Git("log", "--patch", "-m", "--full-history", "-S"+t.word))
		}
	}
}

// checkStates requires that a subtask is completed if and only if someone completed it,
// that no attempt failed twice, and that what was deleted is back only with a note that says so.
func (w *world) checkStates(c *clone) {
	notes := ""
	if c.has(workspace.ConflictsDir) {
		notes = readAll(c.Sub(workspace.ConflictsDir))
	}
	for _, it := range c.survey().Items {
		if w.deleted[it.ID()] {
			if !strings.Contains(notes, "/"+string(it.ID())+"/") {
				w.T.Fatalf("%s was deleted, and is back", it.ID())
			}
			continue
		}
		for _, sub := range it.Current.Subtasks {
			ref := mission.Ref{Mission: it.ID(), Subtask: sub.ID}
			if w.completed[ref] != (sub.State == mission.Completed) {
				w.T.Fatalf(
					"%s is %s, and that someone completed it is %v:\n%s",
					ref,
					sub.State,
					w.completed[ref],
					c.Dir.Read(it.Path),
				)
			}
			if sub.Failures > sub.Attempt {
				w.T.Fatalf("%s has %d failures in %d attempts", ref, sub.Failures, sub.Attempt)
			}
		}
	}
}

// checkLists requires that each item of an approved mission has one subtask, which is completed if it is ticked.
func (w *world) checkLists(c *clone) {
	for _, it := range c.survey().Items {
		m := it.Current
		if m.State == mission.Pending || m.Repeat != "" {
			continue
		}
		for _, item := range checklist.Read(m.Body).Items {
			own := slices.DeleteFunc(slices.Clone(m.Subtasks), func(s mission.Subtask) bool { return s.Name != item.Name })
			if len(own) != 1 || (own[0].State == mission.Completed) != (item.Mark() == checklist.Done) {
				w.T.Fatalf("the item %q and its subtask disagree:\n%s", item.Name, c.Dir.Read(it.Path))
			}
		}
	}
}

// checkMessages requires that no question was sent again, or escalated, twice.
func (w *world) checkMessages(c *clone) {
	messages, err := c.survey().Messages(state.MailFilter{})
	testbed.Must(w.T, err)
	chased := map[string]bool{}
	for _, m := range messages {
		key := fmt.Sprintf("%s, repeats %q, escalates %q", m.Mission, m.Repeats, m.Escalates)
		if m.Original() != m.ID && chased[key] {
			w.T.Fatalf("there are two messages in %s", key)
		}
		chased[key] = true
	}
}

// fetchAge is how old the fetch that a timer relies on may be.
const fetchAge = 2 * time.Minute

// checkHistory requires that each attempt was won once, and that no timer fired in ignorance of what the remote had.
func (w *world) checkHistory(c *clone) {
	claimed := map[string]bool{}
	for rev, err := range c.Workspace.Log(w.T.Context(), c.head()) {
		testbed.Must(w.T, err)
		trailers := history.ParseTrailers(rev.Message)
		if trailers[history.ReservedTokens] != "" && !w.deleted[mission.ID(trailers[history.Mission])] {
			attempt := fmt.Sprintf("%s/%s, attempt %s",
				trailers[history.Mission], trailers[history.Subtask], trailers[history.Attempt])
			if claimed[attempt] {
				w.T.Fatalf("two runs claimed %s", attempt)
			}
			claimed[attempt] = true
		}
		if !isTimer(rev) || rev.Time.Equal(startTime) {
			continue
		}
		known, err := c.Workspace.Contains(rev.ID, w.tipAt(rev.Time.Add(-fetchAge)))
		testbed.Must(w.T, err)
		if !known {
			w.T.Fatalf("at %s a clone that was behind committed:\n%s", rev.Time, rev.Message)
		}
	}
}

// isTimer is true of a timeout, a reminder, the escalation of a question, and the birth of a recurring mission's copy.
func isTimer(rev gitrepo.Revision) bool {
	signs := []string{"no terminó en", ", again\n", "escalate an unanswered question", "which repeats at"}
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(rev.Message, sign) })
}

// tipAt is the remote's commit at a time. It is empty before the first step.
func (w *world) tipAt(at time.Time) (commit gitrepo.ID) {
	for _, tip := range w.tips {
		if !tip.since.After(at) {
			commit = tip.commit
		}
	}
	return commit
}

// checkAffordable requires that the paid run which a clone just started was within the budget that the clone could
// know. Every earlier claim was pushed, so it knew the cost of its own runs, and either the cost or the reservation of
// the others.
func (w *world) checkAffordable(c *clone) {
	var known int64
	for _, r := range w.runs {
		switch {
		case !r.ended:
			known += reserve
		case r.clone == c:
			known += r.spent
		default:
			known += min(r.spent, reserve)
		}
	}
	if known >= paidLimit {
		w.T.Fatalf("a paid run started with %d of %d tokens spent or reserved", known, budget)
	}
}

// checkSpending requires that the budget counts every run once.
func (w *world) checkSpending(c *clone) {
	var spent, reserved int64
	for _, r := range w.runs {
		spent += r.spent
		if !r.ended {
			reserved += reserve
		}
	}
	status, err := team.ReadPartnerStatus(w.T.Context(), c.survey())
	testbed.Must(w.T, err)
	if status.Spent != spent || status.Reserved != reserved {
		w.T.Fatalf("the budget has %d spent and %d reserved; the runs spent %d and hold %d",
			status.Spent, status.Reserved, spent, reserved)
	}
}
