// Package status explains the present: the status, its alerts, why something waits, and the checks of "mision doctor".
package status

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/report"
	"control-mision/internal/store/workspace"
)

// Status is the workspace at a glance.
type Status struct {
	Workspace string `json:"workspace"`
	Branch    string `json:"branch"`
	// Daemon is nil if none is running.
	Daemon *workspace.Daemon     `json:"daemon"`
	Counts map[mission.State]int `json:"counts"`
	// Missions are the open ones, in the order of work.
	Missions []state.Mission `json:"missions"`
	Agents   []Workload      `json:"agents"`
	Alerts   []state.Alert   `json:"alerts"`
	// Its "mine" is empty until the caller says whose work that is.
	report.Overview

	Zone *time.Location `json:"-"`
}

// A Workload is what an agent or a person has to do in the approved missions.
type Workload struct {
	Name string `json:"name"`
	Busy bool   `json:"busy"`
	// The lists name subtasks as ID/SUB. Pending includes those that are Ready.
	Working []string `json:"working"`
	Ready   []string `json:"ready"`
	Pending []string `json:"pending"`
}

// Read sums up the workspace.
func Read(ctx context.Context, c *state.Store) (*Status, error) {
	s, err := c.ReadScope(ctx, state.Scope{Library: true})
	if err != nil {
		return nil, err
	}
	return Of(ctx, s)
}

// Of sums up a view.
func Of(ctx context.Context, s *state.View) (*Status, error) {
	st := &Status{
		Workspace: s.Workspace.Root,
		Branch:    s.Head.Branch,
		Daemon:    s.Workspace.Daemon(),
		Counts:    map[mission.State]int{},
		Alerts:    []state.Alert{},
		Zone:      s.Config.Calendar.Zone,
	}
	for _, state := range mission.States.Names() {
		st.Counts[mission.State(state)] = 0
	}
	st.Missions = s.MissionsWhere(func(it *state.Item) bool {
		st.Counts[it.Current.State]++
		return it.Current.State.Open()
	})
	st.Agents = workloads(s, st.Missions)
	st.Overview = s.Overview("")
	if reason := s.Held(); reason != nil {
		st.Alerts = append(
			st.Alerts,
			state.Alert{
				Kind:    "held",
				Message: i18n.Textf("edits are not being committed: %s", reason.Message),
				Hint:    reason.Hint,
			},
		)
	}
	st.Alerts = append(append(st.Alerts, machineAlerts(s)...), workerAlerts(s)...)
	timers, err := s.Store.TimerAlerts(s)
	if err != nil {
		return nil, err
	}
	st.Alerts = append(st.Alerts, timers...)
	for _, problem := range append(s.Errors(), s.MailProblems().Errors()...) {
		id, ok := workspace.MissionID(problem.Path)
		if !ok {
			id, _ = workspace.MessageOwner(problem.Path)
		}
		st.Alerts = append(
			st.Alerts,
			state.Alert{Kind: "invalid", Mission: id, Message: problem.Text(), Hint: problem.Hint},
		)
	}
	for _, m := range st.Missions {
		st.Alerts = append(st.Alerts, alerts(s, s.ByID[m.ID].Current, s.Store.Now())...)
	}
	waiting, err := runAlerts(ctx, s)
	st.Alerts = append(st.Alerts, waiting...)
	if err != nil {
		return nil, err
	}
	questions, err := questionAlerts(s)
	st.Alerts = append(st.Alerts, questions...)
	return st, err
}

func workloads(s *state.View, missions []state.Mission) []Workload {
	loads := map[string]*Workload{}
	of := func(name string) *Workload {
		if loads[name] == nil {
			name, _ = s.MemberOrUser(name)
		}
		if loads[name] == nil {
			loads[name] = &Workload{Name: name, Working: []string{}, Ready: []string{}, Pending: []string{}}
		}
		return loads[name]
	}
	for _, a := range s.Agents.Roster {
		of(a.Name)
	}
	for _, m := range missions {
		for i := range m.Subtasks {
			sub := &m.Subtasks[i]
			ref := mission.Ref{Mission: m.ID, Subtask: sub.ID}.String()
			who := cmp.Or(sub.StartedBy, sub.Assignee)
			switch {
			case !m.Active() || who == "":
			case sub.State == mission.InProgress:
				of(who).Busy, of(who).Working = true, append(of(who).Working, ref)
			case sub.State == mission.Pending:
				of(who).Pending = append(of(who).Pending, ref)
				if !m.Invalid && s.Board.Ready(s.ByID[m.ID].Current, sub) {
					of(who).Ready = append(of(who).Ready, ref)
				}
			}
		}
	}
	list := make([]Workload, 0, len(loads))
	for _, name := range slices.Sorted(maps.Keys(loads)) {
		list = append(list, *loads[name])
	}
	return list
}
