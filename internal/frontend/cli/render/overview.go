package render

import (
	"fmt"
	"slices"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/core/status"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/report"
)

// overview prints the progress by group, what is due soon and the caller's own work. An empty part is left out.
func (r *Renderer) overview(st *status.Status) {
	if len(st.Groups) > 0 {
		r.Out.Spans(ui.Bold.Of("\nGroups"))
		r.Out.Table(groupTable(st.Groups[:min(len(st.Groups), MaxRows)]))
		r.more(len(st.Groups), "mision report")
	}
	r.workItems("Due soon", st.DueSoon, st.Zone, fmt.Sprintf("mision list --due %dd", report.SoonDays))
	mine := st.Mine.Subtasks
	// To someone who answers for every mission, this would only repeat the first table.
	if len(st.Mine.Missions) < len(st.Missions) {
		mine = slices.Concat(mine, st.Mine.Missions)
	}
	r.workItems("Mine ("+document.OneLine(st.Mine.Name)+")", mine, st.Zone, "mision list --mine")
}

func groupTable(groups []report.GroupProgress) *ui.Table {
	count := func(n int, what string) ui.Span {
		if n == 0 {
			return ui.Span{}
		}
		return ui.Red.Of(fmt.Sprintf("%d %s", n, what))
	}
	t := &ui.Table{Indent: "  "}
	for _, g := range groups {
		t.Add(ui.Bold.Of(g.Name), ui.Plain.Of(fmt.Sprintf("%d/%d missions", g.Completed, g.Missions)),
			ui.Plain.Of(fmt.Sprintf("%d/%d subtasks", g.CompletedSubtasks, g.Subtasks)),
			count(g.Blocked, "blocked"), count(g.Overdue, "overdue"))
	}
	return t
}

func (r *Renderer) workItems(title string, items []report.WorkItem, zone *time.Location, showsAll string) {
	if len(items) == 0 {
		return
	}
	t := &ui.Table{Indent: "  "}
	for _, item := range items[:min(len(items), MaxRows)] {
		var ready ui.Span
		if item.Ready {
			ready = ui.Green.Of("ready")
		}
		t.Add(ui.Bold.Of(item.Ref().String()), State(item.State), ready, ui.Plain.Of(item.For),
			deadline(item.Deadline, item.State, zone), ui.Plain.Of(item.Name))
	}
	r.Out.Spans(ui.Bold.Of("\n" + title))
	r.Out.Table(t)
	r.more(len(items), showsAll)
}
