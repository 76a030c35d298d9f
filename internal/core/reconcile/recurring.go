package reconcile

import (
	"context"
	"fmt"
	"maps"
	"path"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// recurrences creates the missions of the recurring templates' periods that have begun.
func (p *pass) recurrences(context.Context) error {
	horizon := p.view.TimerHorizon(p.now)
	if horizon.IsZero() {
		return nil
	}
	for _, it := range p.view.Items {
		if it.Current == nil || !it.Current.IsActiveTemplate() || !p.quiet(it) {
			continue
		}
		if periods, dropped := p.view.Periods(it.Current, horizon); len(periods) > 0 {
			if changeset, err := p.recur(it, periods, dropped); err != nil {
				p.fail(it.Path, err)
			} else {
				p.changesets = append(p.changesets, changeset)
			}
		}
	}
	return nil
}

// recur stamps the template in the commit that creates each mission, so one that is then deleted does not come back.
func (p *pass) recur(it *state.Item, periods []time.Time, dropped bool) (*txn.Changeset, error) {
	all, err := txn.OpenChangeset(p.view, it)
	if err != nil {
		return nil, err
	}
	template, source := it.Current, all.File
	for i, period := range periods {
		stamped := template.Clone()
		stamped.RepeatedAt = period.UTC()
		all.File, err = all.File.With(stamped)
		if err != nil {
			return nil, err
		}
		stamp, m := gitrepo.Change{Path: it.Path, Data: all.File.Data}, template.Instance(period)
		if p.view.ByID[m.ID] != nil { // a merge brought it
			all.Add(history.Record{
				Mission: template.ID, Transition: mission.Transition{Event: mission.Edit}, Summary: "record the times",
			}, p.view.ActorNamed(p.view.Coordinator()), stamp)
			continue
		}
		one := txn.ChangesetFor(p.view, path.Join(path.Dir(path.Dir(it.Path)), string(m.ID), workspace.MissionFile), nil)
		// Starting from the template's text keeps its comments and its unknown keys.
		var problems document.Diagnostics
		one.File, problems = workspace.ParseMission(one.Path, source.Data, p.view.Config.Calendar)
		if one.File == nil {
			return nil, &fault.Invalid{Message: "its missions would be invalid", Diagnostics: problems}
		}
		env := p.view.MachineEnv(p.view.Coordinator())
		env.Now, one.At = period, period
		mc := mission.NewMachine(m, env)
		err = mc.Create()
		if err == nil && template.State == mission.InProgress {
			err = mc.Approve()
		}
		if err != nil {
			return nil, err
		}
		mc.Follow(nil)
		steps := mc.Steps()
		steps[0].Reason += fmt.Sprintf("\n\nFrom %s, which repeats at %q.", template.ID, template.Repeat)
		if dropped && i == 0 {
			steps[0].Reason += fmt.Sprintf(" More than %d periods were missed, and the older ones get no mission.",
				mission.MaxCatchUp)
		}
		if err := one.AddSteps(steps); err != nil {
			return nil, err
		}
		one.Commits[0].Changes = append(one.Commits[0].Changes, stamp)
		all.Commits = append(all.Commits, one.Commits...)
		all.Records = append(all.Records, one.Records...)
		maps.Copy(all.Seen, one.Seen)
		p.view.ByID[m.ID] = it // the hour that is repeated when summer time ends has one mission
	}
	return all, nil
}
