package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/rules/mission"
)

func (a *App) showCommand() *cobra.Command {
	var at string
	cmd := &cobra.Command{
		Use:               "show ID",
		Short:             "Show a mission, its subtasks and its text",
		Example:           "  mision show proyecto-001\n  mision show proyecto-001 --at HEAD~3\n  mision show proyecto-001 --at 2027-01-10",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(missionIDs),
		RunE: a.withSurveyOf(func(ctx context.Context, s *control.Survey, args []string) error {
			id := string(mission.ParseRef(args[0]).Mission)
			detail, err := s.Show(id)
			if at != "" {
				detail, err = s.ShowAt(ctx, id, at)
			}
			if err != nil {
				return err
			}
			a.err.diagnostics(detail.Diagnostics)
			return emit(a, detail, func(d control.Detail) { a.printMission(d, s.Config.Calendar.Zone) })
		}),
	}
	cmd.Flags().StringVar(&at, "at", "", "as it was at the commit `REV`, or at a date")
	return cmd
}

func (a *App) printMission(d control.Detail, zone *time.Location) {
	p := a.out
	p.spans(bold.of(document.OneLine(d.Name)))
	if d.Description != document.FirstParagraph(d.Body) {
		p.line(d.Description)
	}
	p.line("")
	facts := &table{indent: "  "}
	fact := func(label string, value span) {
		if value.text != "" {
			facts.add(dim.of(label), value)
		}
	}
	when := func(t time.Time, by string) span {
		if t.IsZero() {
			return span{}
		}
		return plain.of(strings.TrimSuffix(t.In(zone).Format(minutes)+" by "+by, " by "))
	}
	var dependencies []string
	for _, id := range d.DependsOn {
		dependencies = append(dependencies, string(id))
	}
	fact("id", plain.of(string(d.ID)))
	fact("state", state(d.State))
	if d.Invalid {
		fact("invalid", alarm.of("the file has errors; this is its last committed version"))
	}
	if d.Draft {
		fact("draft", plain.of("yes"))
	}
	fact("block", red.of(d.Block))
	fact("progress", p.progress(d.Mission.Mission))
	fact("priority", priority(d.Priority))
	fact("deadline", deadline(d.Deadline, d.State, zone))
	fact("workflow", plain.of(d.Workflow))
	fact("repo", plain.of(d.Repo))
	fact("owner", plain.of(d.Owner))
	fact("depends on", plain.of(strings.Join(dependencies, ", ")))
	fact("tags", plain.of(strings.Join(d.Tags, ", ")))
	fact("risks", plain.of(strings.Join(d.Risks, "; ")))
	fact("changed tests", yellow.of(strings.Join(d.ChangedTests, ", ")))
	fact("repeats", plain.of(d.Repeat))
	fact("template", plain.of(string(d.Origin)))
	fact("created", when(d.CreatedAt, d.CreatedBy))
	fact("started", when(d.StartedAt, ""))
	fact("completed", when(d.CompletedAt, ""))
	fact("file", plain.of(d.Path))
	p.table(facts)
	a.printSubtasks(d.Subtasks)
	if body := strings.TrimSpace(d.Body); body != "" {
		p.line("\n" + body)
	}
}

func (a *App) printSubtasks(subtasks []mission.Subtask) {
	t := &table{indent: "  ", header: []string{"SUBTASK", "STATE", "FOR", "ESTIMATE", "AFTER", "NAME"}}
	for _, s := range subtasks {
		standing := state(s.State)
		if s.Unverified {
			standing.text += " (unverified)"
		}
		t.add(bold.of(string(s.ID)), standing, plain.of(s.Assignee), plain.of(s.Estimate),
			plain.of(cut(strings.Join(s.DependsOn, ", "), 30)), plain.of(s.Name))
	}
	if len(subtasks) > 0 {
		a.out.line("")
	}
	a.out.table(t)
	gap := "\n"
	for _, s := range subtasks {
		for _, note := range [][2]string{{"block", s.Block}, {"last failure", s.LastFailure}, {"note", s.Note},
			{"result", s.Result}} {
			if note[1] != "" {
				a.out.spans(bold.of(gap+"  "+string(s.ID)), dim.of(" "+note[0]+": "),
					plain.of(strings.ReplaceAll(note[1], "\n", "\n    ")))
				gap = ""
			}
		}
	}
}

func (a *App) whyCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "why ID|TASK",
		Short:             "Say why a mission or a subtask is not moving",
		Example:           "  mision why proyecto-001\n  mision why proyecto-001/revision",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(missionOrTaskIDs),
		RunE: a.withControl(func(ctx context.Context, c *control.Control, args []string) error {
			why, err := c.Why(ctx, args[0])
			if err != nil {
				return err
			}
			return emit(a, why, func(why *control.Why) {
				a.out.spans(bold.of(mission.Ref{Mission: why.Mission, Subtask: why.Subtask}.String()), plain.of(" is "),
					state(cmp.Or(why.State, "invalid")))
				for _, r := range why.Reasons {
					if r.Subtask != why.Subtask && r.Subtask != "" {
						r.Reason = fmt.Sprintf("%s: %s", r.Subtask, r.Reason)
					}
					a.out.line("- " + document.OneLine(r.Reason))
					a.out.hint(r.Hint)
				}
			})
		}),
	}
}
