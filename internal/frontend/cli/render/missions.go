package render

import (
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/mission"
)

// MissionTable has a row for each mission.
func (r *Renderer) MissionTable(missions []state.Summary, zone *time.Location) *ui.Table {
	return ui.TableOf([]string{"ID", "STATE", "", "PRIORITY", "PROGRESS", "DEADLINE", "NAME"}, missions,
		func(row []ui.Span, m state.Summary) {
			var mark ui.Span
			switch {
			case m.Invalid:
				mark = ui.Alarm.Of("invalid")
			case m.Draft:
				mark = ui.Dim.Of("draft")
			case m.Repeats:
				mark = ui.Dim.Of("repeats")
			}
			copy(row, []ui.Span{
				ui.Bold.Of(string(m.ID)), State(m.State), mark, priority(m.Priority), r.progress(m.State, m.Done, m.Total),
				deadline(m.Deadline, m.State, zone), ui.Plain.Of(m.Name),
			})
		})
}

// Mission prints a mission, its subtasks and its text.
func (r *Renderer) Mission(d state.Detail, zone *time.Location) {
	p := r.Out
	p.Spans(ui.Bold.Of(document.OneLine(d.Name)))
	if d.Description != document.FirstParagraph(d.Body) {
		p.Line(d.Description)
	}
	p.Line("")
	facts := factTable{Table: ui.Table{Indent: "  "}, zone: zone}
	fact, when := facts.add, facts.when
	var dependencies []string
	for _, id := range d.DependsOn {
		dependencies = append(dependencies, string(id))
	}
	fact("id", ui.Plain.Of(string(d.ID)))
	fact("state", State(d.State))
	if d.Invalid {
		fact("invalid", ui.Alarm.Of("the file has errors; this is its last committed version"))
	}
	if d.Draft {
		fact("draft", ui.Plain.Of("yes"))
	}
	fact("block", ui.Red.Of(d.Block))
	done, total := d.Progress()
	fact("progress", r.progress(d.State, done, total))
	fact("priority", priority(d.Priority))
	fact("deadline", deadline(d.Deadline, d.State, zone))
	fact("workflow", ui.Plain.Of(d.Workflow))
	fact("repo", ui.Plain.Of(d.Repo))
	fact("owner", ui.Plain.Of(d.Owner))
	fact("depends on", ui.Plain.Of(strings.Join(dependencies, ", ")))
	fact("tags", ui.Plain.Of(strings.Join(d.Tags, ", ")))
	fact("risks", ui.Plain.Of(strings.Join(d.Risks, "; ")))
	fact("changed tests", ui.Yellow.Of(strings.Join(d.ChangedTests, ", ")))
	fact("repeats", ui.Plain.Of(d.Repeat))
	fact("template", ui.Plain.Of(string(d.Origin)))
	fact("created", when(d.CreatedAt, d.CreatedBy))
	fact("started", when(d.StartedAt, ""))
	fact("completed", when(d.CompletedAt, ""))
	fact("file", ui.Plain.Of(d.Path))
	p.Table(&facts.Table)
	r.Subtasks(d.Subtasks)
	if body := strings.TrimSpace(d.Body); body != "" {
		p.Line("\n" + body)
	}
}

// A factTable has a label and a value in each row. A value that is empty takes no row.
type factTable struct {
	ui.Table
	zone *time.Location
}

func (t *factTable) add(label string, value ui.Span) {
	if value.Text != "" {
		t.Add(ui.Dim.Of(label), value)
	}
}

func (t *factTable) text(label, value string) { t.add(label, ui.Plain.Of(value)) }

func (t *factTable) when(at time.Time, by string) ui.Span {
	if at.IsZero() {
		return ui.Span{}
	}
	return ui.Plain.Of(strings.TrimSuffix(at.In(t.zone).Format(minutes)+" by "+by, " by "))
}

func subtaskState(s mission.Subtask) ui.Span {
	standing := State(s.State)
	if s.Unverified {
		standing.Text += " (unverified)"
	}
	if s.Optional {
		standing.Text += " (optional)"
	}
	return standing
}

// Subtasks lists subtasks, and then their blocks, notes and results.
func (r *Renderer) Subtasks(subtasks []mission.Subtask) {
	t := &ui.Table{Indent: "  ", Header: []string{"SUBTASK", "STATE", "FOR", "ESTIMATE", "AFTER", "NAME"}}
	for _, s := range subtasks {
		t.Add(ui.Bold.Of(string(s.ID)), subtaskState(s), ui.Plain.Of(s.Assignee), ui.Plain.Of(s.Estimate),
			ui.Plain.Of(ui.Cut(strings.Join(s.DependsOn, ", "), 30)), ui.Plain.Of(s.Name))
	}
	if len(subtasks) > 0 {
		r.Out.Line("")
	}
	r.Out.Table(t)
	gap := "\n"
	for _, s := range subtasks {
		for _, note := range [][2]string{{"block", s.Block}, {"last failure", s.LastFailure}, {"note", s.Note},
			{"result", s.Result}} {
			if note[1] != "" {
				r.Out.Spans(ui.Bold.Of(gap+"  "+string(s.ID)), ui.Dim.Of(" "+note[0]+": "),
					ui.Plain.Of(strings.ReplaceAll(note[1], "\n", "\n    ")))
				gap = ""
			}
		}
	}
}

// Ready lists the subtasks that can start.
func (r *Renderer) Ready(tasks []state.Task, zone *time.Location) {
	t := ui.TableOf([]string{"TASK", "FOR", "PRIORITY", "ESTIMATE", "DEADLINE", "NAME"}, tasks,
		func(row []ui.Span, task state.Task) {
			copy(
				row,
				[]ui.Span{
					ui.Bold.Of(task.Ref().String()),
					ui.Plain.Of(task.Assignee),
					priority(task.Priority),
					ui.Plain.Of(task.Estimate),
					deadline(task.Deadline, task.State, zone),
					ui.Plain.Of(task.Name),
				},
			)
		})
	r.Out.Table(t)
	if len(tasks) == 0 {
		r.Err.Line(`Nothing is ready. "mision why ID" says what a mission waits for.`)
	}
}
