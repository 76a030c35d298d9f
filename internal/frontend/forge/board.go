package forge

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

const boardMarker = "board"

// updateBoard keeps one pinned issue that shows the open missions. It is made with the first of them.
func (r *repoPoll) updateBoard(ctx context.Context) error {
	if !r.isWorkspace() || !r.pushed || r.noIssues {
		return nil
	}
	board, err := r.findIssue(boardMarker)
	isOpen := func(it *state.Item) bool { return it.Current != nil && isUnderWay(it.Current) }
	if err != nil || board == nil && !slices.ContainsFunc(r.view.Items, isOpen) {
		return err
	}
	text, err := r.describeWorkspace(ctx)
	if err != nil {
		return err
	}
	body := withMarker(boardMarker, text+r.view.Localize(
		"mision keeps this page up to date. Comment `/mision help` on any issue to see what you can do."))
	if board == nil {
		if mayWrite, err := r.takeTurn(ctx); !mayWrite {
			return err
		}
		board, err = r.findIssue(boardMarker)
	}
	if err != nil {
		return err
	}
	if board != nil {
		return r.editIssue(board, body, board.Open)
	}
	board, err = r.client.CreateIssue(r.view.Localize("Missions board"), body, "")
	if err != nil {
		return err
	}
	r.issues[board.Number] = board
	// It is nobody's to do, so it is not counted among the open issues. Only an admin may pin, and one that is not pinned
	// must stay open to be found.
	return r.editIssue(board, body, r.client.PinIssue(board.Number) != nil)
}

// findIssue returns the first issue with a marker, or nil. One by a user with no write access does not count.
func (r *repoPoll) findIssue(marker string) (*Issue, error) {
	for _, issue := range inOrder(r.issues) {
		if markerOf(issue.Body) != marker {
			continue
		}
		can, err := r.canWrite(issue.Author)
		if err != nil || can {
			return issue, err
		}
	}
	return nil, nil
}

// status is that of the view, which is worked out once.
func (p *poll) status(ctx context.Context) (_ *status.Status, err error) {
	if p.lastStatus == nil {
		p.lastStatus, err = status.Read(ctx, p.core)
	}
	return p.lastStatus, err
}

// describeWorkspace has the open missions by state, who has what, and the alerts. It has nothing that depends on the
// machine or on the time of day, so every clone writes the same.
func (p *poll) describeWorkspace(ctx context.Context) (string, error) {
	current, err := p.status(ctx)
	if err != nil {
		return "", err
	}
	text := p.newPage()
	p.listAlerts(text, current.Alerts)
	inState := func(state mission.State) func(*mission.Mission) bool {
		return func(m *mission.Mission) bool { return m.State == state && m.Repeat == "" }
	}
	empty := text.Len()
	p.listMissions(text, "heading|Awaiting merge", (*mission.Mission).AwaitsMerge)
	p.listMissions(text, "heading|Blocked", inState(mission.Blocked))
	p.listMissions(text, "heading|In progress", inState(mission.InProgress))
	p.listMissions(text, "heading|Awaiting approval", inState(mission.Pending))
	if text.Len() == empty {
		text.paragraph("There is no open mission.")
	}
	p.listWorkloads(text, current.Agents)
	return text.String(), nil
}

func (p *poll) listAlerts(text *page, alerts []state.Alert) {
	alerts = slices.DeleteFunc(slices.Clone(alerts), func(alert state.Alert) bool {
		it := p.view.ByID[alert.Mission]
		repeatsBlock := alert.Kind == "blocked" && slices.ContainsFunc(alerts, func(other state.Alert) bool {
			return other.Kind == status.AlertEscalated && other.Mission == alert.Mission && other.Subtask == alert.Subtask
		})
		return it == nil || it.Dirty() || repeatsBlock || alert.Kind == status.CodeAwaitingMerge ||
			alert.Kind == partner.CodeDown
	})
	if len(alerts) == 0 {
		return
	}
	text.paragraph("### Alerts")
	for _, alert := range first(alerts, maxListed) {
		message := strings.TrimPrefix(alert.Message.In(text.language), string(alert.Mission)+": ")
		text.line("- %s: %s", p.missionLink(alert.Mission), code(strings.TrimPrefix(message, string(alert.Mission)+"/")))
	}
	text.endList(len(alerts))
}

func (p *poll) listMissions(text *page, heading i18n.Text, belongs func(*mission.Mission) bool) {
	items := p.view.InOrder(func(it *state.Item) bool { return belongs(it.Current) })
	if len(items) == 0 {
		return
	}
	text.paragraph("### %s (%d)", heading, len(items))
	text.table("column|Mission", "column|Name", "column|Priority", "column|Progress", "column|Due", "column|Owner",
		"column|Links")
	for _, it := range first(items, maxListed) {
		m := it.Current
		done, total := m.Progress()
		progress, due := "", ""
		if total > 0 {
			progress = fmt.Sprintf("%d/%d", done, total)
		}
		if !m.Deadline.IsZero() {
			due = m.Deadline.In(p.view.Config.Calendar.Zone).Format(time.DateOnly)
		}
		owner, _ := p.view.Member(m.Responsible())
		text.row(p.missionLink(m.ID), code(shortened(m.Name)), text.language.Sprintf("%s", m.Priority), progress, due,
			codeOrBlank(owner), p.threadLinks(text, m))
	}
	text.endList(len(items))
}

// threadLinks leads to a mission's issue and its pull request.
func (p *poll) threadLinks(text *page, m *mission.Mission) string {
	var links []string
	if home := p.homeOf(m.ID); home.issue != nil {
		links = append(links, text.language.Sprintf("[issue](%s)", home.issue.URL))
	}
	if pull := p.pullOf(m); pull != nil && pull.Open {
		links = append(links, text.language.Sprintf("[pull request](%s)", pull.URL))
	}
	return strings.Join(links, ", ")
}

func (p *poll) listWorkloads(text *page, loads []status.Workload) {
	loads = slices.DeleteFunc(slices.Clone(loads), func(load status.Workload) bool {
		return len(load.Working)+len(load.Pending) == 0
	})
	if len(loads) == 0 {
		return
	}
	tasks := func(refs []string) string {
		const most = 5
		var cells []string
		for _, ref := range first(refs, most) {
			cells = append(cells, code(ref))
		}
		if len(refs) > most {
			cells = append(cells, fmt.Sprintf("+%d", len(refs)-most))
		}
		return strings.Join(cells, " ")
	}
	text.paragraph("### Who has what")
	text.table("column|Who", "column|Working on", "column|Ready", "column|Later")
	for _, load := range first(loads, maxListed) {
		text.row(code(load.Name), tasks(load.Working), tasks(load.Ready), fmt.Sprint(len(load.Pending)-len(load.Ready)))
	}
	text.endList(len(loads))
}
