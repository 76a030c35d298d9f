package simulation

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/core/control"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// An action is something that happens in a clone. One that does not apply there does nothing.
type action struct {
	name   string
	weight int
	// always is set for those that every seed has.
	always bool
	play   func(*world, *clone)
}

var actions = []action{
	{"sync", 1, true, (*world).sync},
	{"catch up", 2, true, (*world).catchUp},
	{"save", 4, true, (*world).save},
	{"command", 4, true, (*world).command},
	{"wait", 2, true, (*world).wait},
	{"open", 2, false, (*world).openBuffer},
	{"edit", 3, false, (*world).editByHand},
	{"tick", 3, false, (*world).tick},
	{"erase", 2, false, (*world).erase},
	{"reconcile", 2, false, (*world).reconcile},
	{"toggle remote", 2, false, (*world).toggleRemote},
	{"dispatch", 4, false, (*world).dispatch},
	{"finish", 3, false, (*world).finishRun},
	{"ask", 2, false, (*world).ask},
	{"reply", 2, false, (*world).reply},
	{"attach", 2, false, (*world).attach},
	{"create", 1, false, (*world).create},
	{"complete", 2, false, (*world).completeMission},
	{"archive", 2, false, (*world).archive},
	{"delete", 2, false, (*world).deleteCopy},
}

func anyMission(*mission.Mission) bool { return true }

// succeeded reports whether err is nil. It fails the test unless the error is expected: a refusal by the rules, or an
// unreachable remote while the clone is offline.
func (w *world) succeeded(c *clone, err error) bool {
	if err == nil {
		return true
	}
	_, refused := errors.AsType[*mission.Refusal](err)
	_, unreachable := errors.AsType[*fault.External](err)
	if !refused && (!unreachable || !c.offline) {
		w.T.Fatalf("%s's clone failed: %v", c.person, err)
	}
	w.logf(c, "is refused: %.90s", err)
	return false
}

func (w *world) report(c *clone, report *reconcile.Report) {
	w.recordNotices(c, report.Notices...)
	for _, made := range report.Commits {
		w.logf(c, "  commits %s", made.Subject())
	}
	if len(report.Failures) > 0 || report.Diagnostics.Failed() {
		w.T.Fatalf("a pass in %s's clone failed: %v %v", c.person, report.Failures, report.Diagnostics.Errors())
	}
}

func (w *world) sync(c *clone) {
	w.logf(c, "syncs")
	done, err := control.Sync(w.T.Context(), c.Store, control.SyncOptions{})
	for _, report := range done.Reports {
		w.report(c, report)
	}
	w.succeeded(c, err)
}

// catchUp brings a clone the work of the last other one to act.
func (w *world) catchUp(c *clone) {
	for _, other := range slices.Backward(w.acted) {
		if other != c {
			w.sync(other)
			break
		}
	}
	w.sync(c)
}

func (w *world) reconcile(c *clone) {
	report, err := control.Reconcile(w.T.Context(), c.Store, nil)
	testbed.Must(w.T, err)
	w.report(c, report)
}

// wait advances the clock far enough for a question to be repeated, a claim to expire, or a mission to recur.
func (w *world) wait(c *clone) {
	span, _ := choose(w, []time.Duration{11 * time.Minute, 61 * time.Minute, 7 * time.Hour})
	w.now = w.now.Add(span)
	w.logf(c, "has waited %s", span)
}

// toggleRemote takes a clone out of the remote's reach, or brings it back.
func (w *world) toggleRemote(c *clone) {
	from, to := "../origin", "../nowhere"
	if c.offline {
		from, to = to, from
	}
	c.Edit(".git/config", from, to)
	c.offline = !c.offline
	w.logf(c, "now reaches %s", to)
}

// command runs a random command that fits a subtask's state, as a person or as an agent.
func (w *world) command(c *clone) {
	it, ok := w.chooseMission(c, (*mission.Mission).Active)
	if !ok {
		return
	}
	sub, _ := choose(w, it.Current.Subtasks)
	verb, _ := choose(w, map[mission.State][]string{
		mission.Pending:    {"add", "set", "assign", "block", "consult", "start", "done"},
		mission.InProgress: {"add", "set", "block", "done", "done"},
		mission.Blocked:    {"add", "unblock", "unblock", "unblock"},
		mission.Completed:  {"add", "set"},
	}[sub.State])
	as, ref, words := "", mission.Ref{Mission: it.ID(), Subtask: sub.ID}, w.newText(c)
	if verb == "start" || verb == "consult" {
		as = "rocket"
	}
	// replaced is the text that the command overwrites on purpose.
	var replaced string
	w.logf(c, "runs %s on %s: %s", verb, ref, words)
	out, err := command.Do(w.T.Context(), c.Store,
		command.Request{Caller: state.As(as), Target: ref.String(), Rule: func(mc *command.Call) error {
			now := mc.Mission().Subtask(mc.Subtask)
			switch verb {
			case "add":
				_, err := mc.Add(mission.Subtask{Name: words, Type: "docs"})
				return err
			case "set":
				replaced = now.Action
				return mc.Set(mc.Subtask, "accion", words)
			case "assign":
				replaced = words
				return mc.AssignTask(mc.Subtask, c.person)
			case "block":
				return mc.BlockTask(mc.Subtask, words)
			case "consult":
				return mc.BlockTaskAs(mc.Subtask, words, mission.Architectural)
			case "unblock":
				replaced = now.Note
				return mc.UnblockTask(mc.Subtask, words)
			case "start":
				replaced = words
				return mc.StartTask(mc.Subtask)
			}
			replaced = now.Result
			return mc.CompleteTask(mc.Subtask, words)
		}})
	if !w.succeeded(c, err) {
		w.markRemoved(words)
		return
	}
	w.markRemoved(replaced)
	w.completed[ref] = w.completed[ref] || verb == "done"
	w.recordWarnings(c, out)
}

func (w *world) recordWarnings(c *clone, out *command.Result) {
	for _, warning := range out.Warnings {
		w.recordNotices(c, warning.Message.String())
	}
}

// completeMission does all that is left of a small mission, which gives it a report and lets it be archived.
func (w *world) completeMission(c *clone) {
	it, ok := w.chooseMission(c, func(m *mission.Mission) bool { return m.Active() && len(m.Subtasks) == 1 })
	if !ok {
		return
	}
	ref, words := mission.Ref{Mission: it.ID(), Subtask: it.Current.Subtasks[0].ID}, w.newText(c)
	w.logf(c, "completes %s: %s", ref, words)
	out, err := command.Do(
		w.T.Context(),
		c.Store,
		command.Request{Target: ref.String(), Rule: func(mc *command.Call) error {
			return mc.CompleteTask(mc.Subtask, words)
		}},
	)
	if !w.succeeded(c, err) {
		w.markRemoved(words)
		return
	}
	w.completed[ref] = true
	w.recordWarnings(c, out)
}

// dispatch has the paid partner claim what is ready, as the daemon would.
func (w *world) dispatch(c *clone) {
	w.reconcile(c)
	taken, _, err := runs.ClaimNext(w.T.Context(), c.Store, "", nil, func(*runs.Attempt) error { return nil })
	if !w.succeeded(c, err) || taken == nil {
		return
	}
	w.logf(c, "dispatches %s, attempt %d", taken.Task, taken.Attempt)
	w.checkAffordable(c)
	w.runs = append(w.runs, &run{Claim: taken.Claim, clone: c})
}

// finishRun ends a run of this clone's, which may have timed out or been superseded since.
func (w *world) finishRun(c *clone) {
	r, ok := choose(w, slices.DeleteFunc(slices.Clone(w.runs), func(r *run) bool { return r.ended || r.clone != c }))
	if !ok {
		return
	}
	w.reconcile(c)
	r.ended = true
	r.spent, _ = choose(w, []int64{reserve / 2, reserve, 3 * reserve, 6 * reserve})
	record := &coderepo.RunRecord{Claim: r.Claim, Ended: w.now, Usage: runner.Usage{TokensIn: r.spent, Known: true}}
	record.Status, _ = choose(w, []coderepo.RunStatus{coderepo.Done, coderepo.Done, coderepo.Failed})
	record.Text = "It could not be done."
	// The result of a claim that was lost is dropped by design, and only its spending counts.
	if record.Status == coderepo.Done && coderepo.Holds(c.survey(), r.Claim) {
		record.Text, w.completed[r.Task] = w.newText(c), true
	}
	w.logf(c, "ends the run of %s as %s, for %d tokens: %s", r.Task, record.Status, r.spent, record.Text)
	_, err := runs.RecordResult(w.T.Context(), c.Store, record)
	testbed.Must(w.T, err)
}

// ask sends a question, by command or in a file with a name that another clone may choose too.
func (w *world) ask(c *clone) {
	w.reconcile(c)
	it, _ := w.chooseMission(c, anyMission)
	file, words := workspace.MessagesDirOf(it.Path)+"/question.md", w.newText(c)
	w.logf(c, "asks about %s: %s", it.ID(), words)
	if !c.has(file) {
		c.Write(file, fmt.Sprintf("---\nde: %s\npara: bulma\n---\n%s\n", c.person, words))
		w.reconcile(c)
		return
	}
	_, err := command.Do(w.T.Context(), c.Store,
		command.Request{Verb: command.DoSend, Target: string(it.ID()), Message: message.Message{To: "bulma", Body: words}})
	testbed.Must(w.T, err)
}

func (w *world) reply(c *clone) {
	w.reconcile(c)
	messages, err := c.survey().Messages(state.MailFilter{Unread: true})
	testbed.Must(w.T, err)
	question, ok := choose(w, slices.DeleteFunc(messages, func(m state.Message) bool {
		return m.Kind != message.Question
	}))
	if !ok {
		return
	}
	words := w.newText(c)
	w.logf(c, "answers %s: %s", question.Gist(), words)
	answer := message.Message{To: "bulma", Kind: message.Answer, ReplyTo: question.Original(), Body: words}
	_, err = command.Do(
		w.T.Context(),
		c.Store,
		command.Request{Verb: command.DoSend, Target: string(question.Mission), Message: answer},
	)
	testbed.Must(w.T, err)
}

// attach writes in a mission's report or in a file beside it, and commits with git.
func (w *world) attach(c *clone) {
	w.reconcile(c)
	it, ok := w.chooseMission(c, func(m *mission.Mission) bool { return m.State == mission.Completed })
	if !ok {
		it, _ = w.chooseMission(c, anyMission)
	}
	file, content := path.Dir(it.Path)+"/"+workspace.SummaryFile, ""
	if !c.has(file) {
		file = path.Dir(it.Path) + "/notes.md"
	}
	if c.has(file) {
		content = c.Dir.Read(file)
	}
	// Without its first line, a report is a person's, and is not written again.
	if strings.HasPrefix(content, "<!--") {
		_, content, _ = strings.Cut(content, "\n")
	}
	words := w.newText(c)
	w.logf(c, "commits to %s: %s", file, words)
	c.Write(file, content+words+"\n")
	c.Git("add", "--", file)
	// A commit may carry any date, as after a rebase or on a machine whose clock is wrong.
	date, _ := choose(w, []time.Time{w.now, w.now, w.now.AddDate(-1, 0, 0)})
	gitAt(c.Dir, date, "commit", "--quiet", "--message", "Add a note")
}

// create writes a mission in a folder whose name another clone may choose too.
func (w *world) create(c *clone) {
	for _, it := range c.survey().Items {
		if it.ID() == "idea" {
			return
		}
	}
	name, _ := choose(w, []string{"Idea", "Idea of " + c.person})
	words := w.newText(c)
	w.logf(c, "creates %s: %s", name, words)
	c.Write(missionFile("idea"), fmt.Sprintf("---\nnombre: %s\n---\n%s\n", name, words))
	w.reconcile(c)
}

func (w *world) archive(c *clone) {
	w.reconcile(c)
	moved, _, err := setup.Archive(w.T.Context(), c.Store, state.Caller{}, "")
	testbed.Must(w.T, err)
	w.logf(c, "archives %d missions", len(moved))
}

// deleteCopy removes the folder of a copy of the recurring mission.
func (w *world) deleteCopy(c *clone) {
	w.reconcile(c)
	it, ok := w.chooseMission(c, func(m *mission.Mission) bool { return m.Origin != "" })
	if !ok {
		return
	}
	folder := c.Sub(path.Dir(it.Path))
	w.logf(c, "deletes %s", it.ID())
	w.markRemoved(readAll(folder))
	testbed.Must(w.T, os.RemoveAll(folder.Root))
	w.deleted[it.ID()] = true
	w.reconcile(c)
}

func (c *clone) has(file string) bool {
	_, err := os.Stat(c.Path(file))
	return err == nil
}

// readFiles gives the content of every file in a folder, by its path there.
func readFiles(d *testbed.Dir) map[string]string {
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(d.Root), ".", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[file] = d.Read(file)
		}
		return err
	})
	testbed.Must(d.T, err)
	return files
}

func readAll(d *testbed.Dir) string {
	return strings.Join(slices.Collect(maps.Values(readFiles(d))), "\n")
}
