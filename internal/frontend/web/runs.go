package web

import (
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/runlog"
	"control-mision/internal/service/httpserver"
)

// How much of the end of a log is read: for a part of a page, and for a page of its own.
const shortLog, longLog = 64 << 10, 1 << 20

func (f *frame) account(run string, tail int64) []runlog.Entry {
	return runlog.Parse(httpserver.MaskToken(f.request, f.RunOutput(run, tail)))
}

// lastLines keeps the whole lines at the end of a text that fit in a size, and marks the cut.
func lastLines(text string, size int) string {
	if len(text) <= size {
		return text
	}
	_, rest, _ := strings.Cut(text[len(text)-size:], "\n")
	return "…\n" + rest
}

// A runView is the account of a subtask's last run.
type runView struct {
	mission.Subtask
	Agent   member
	Entries []runlog.Entry
	Link    string
	Open    bool
	// Steer is nil, and Stop empty, unless an agent is at work.
	Steer *action
	Stop  []action
}

// addRuns adds the accounts of the runs under way, of the last that ended and of the one that was asked for, and the cost
// of all runs.
func (p *missionPage) addRuns(f *frame, it *state.Item) error {
	m := it.Current
	if !m.HasRuns() {
		return nil
	}
	ran := slices.DeleteFunc(slices.Clone(m.Subtasks), func(sub mission.Subtask) bool { return sub.Run == "" })
	slices.SortStableFunc(ran, func(a, b mission.Subtask) int { return lastChange(b).Compare(lastChange(a)) })
	ended := 0
	for _, sub := range ran {
		asked := string(sub.ID) == f.request.URL.Query().Get("log")
		if !sub.Running() {
			ended++
		}
		if asked || sub.Running() || ended <= endedRunsShown {
			view := f.runView(it, sub)
			view.Open = asked || sub.Running() || ended == 1
			p.Outputs = append(p.Outputs, view)
		}
	}
	runs, err := f.Runs(f.ctx(), m.ID)
	p.Costs = f.costRows(runs)
	slices.Reverse(runs)
	p.Runs, p.HiddenRuns = firstOf(f, "runs", runs, perPanel)
	return err
}

const endedRunsShown = 3

// lastChange orders subtasks by their last runs. One that has failed has only the time of its retry.
func lastChange(sub mission.Subtask) time.Time {
	times := []time.Time{sub.StartedAt, sub.BlockedAt, sub.CompletedAt, sub.CancelledAt, sub.RetryAt}
	return slices.MaxFunc(times, time.Time.Compare)
}

func (f *frame) runView(it *state.Item, sub mission.Subtask) runView {
	view := runView{
		Subtask: sub, Agent: f.Who(sub.Assignee), Entries: f.account(sub.Run, shortLog),
		Link: link(it.ID()) + "/runs/" + sub.Run,
	}
	if !sub.Running() || sub.TakenOver() {
		return view
	}
	f.Polls = true
	target := mission.Ref{Mission: it.ID(), Subtask: sub.ID}.String()
	if f.Offers(f.User, it, sub.ID, command.DoBlock) {
		view.Steer = new(f.action(command.DoSteer, target))
		view.Stop = []action{f.stopAction(target, sub, it.Current.VersionOf(sub.ID))}
	}
	return view
}

type runPage struct {
	Heading missionHeader
	Run     metrics.Run
	Entries []runlog.Entry
}

func runDetails(f *frame) (p runPage, err error) {
	p.Heading, _, err = f.missionHeader("run")
	if err != nil {
		return p, err
	}
	id := f.request.PathValue("run")
	runs, err := f.Runs(f.ctx(), p.Heading.ID)
	if err != nil {
		return p, err
	}
	i := slices.IndexFunc(runs, func(run metrics.Run) bool { return run.ID == id })
	if i < 0 {
		return p, i18n.Errorf("%w: %s has had no run %s", errNoPage, p.Heading.ID, document.Quote(id))
	}
	p.Run, p.Entries = runs[i], f.account(id, longLog)
	f.Polls = !p.Run.Recorded
	return p, nil
}
