package timeline

import (
	"context"
	"fmt"
	"slices"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// An AuditReport is what the history shows, read from the clone alone.
type AuditReport struct {
	Transitions int `json:"transitions"`
	Runs        int `json:"runs"`
	// Unverified counts the runs that completed with no check.
	Unverified int `json:"unverified"`
	// UnverifiedAnswers counts those of them that changed no file, and so are not in UnverifiedWork.
	UnverifiedAnswers int `json:"unverified_answers,omitempty"`
	// UnverifiedWork lists the completions of work on which no check ran, by a run or by an agent outside one.
	UnverifiedWork []Breach `json:"unverified_work,omitempty"`
	Faults         []Breach `json:"faults"`
}

// A Breach is a commit that the rules would not have made, or that a person should know of.
type Breach struct {
	Commit  gitrepo.ID        `json:"commit"`
	Mission mission.ID        `json:"mission"`
	Subtask mission.SubtaskID `json:"subtask,omitempty"`
	Message string            `json:"message"`
}

// Audit checks that every transition was legal, and that each run's claim, work and checks are on record.
func Audit(ctx context.Context, s *state.View, id string) (*AuditReport, error) {
	paths := []string{workspace.MissionsDir}
	if id != "" {
		file, err := s.PathOf(ctx, id)
		if err != nil {
			return nil, err
		}
		paths, err = s.History.Paths(ctx, s.Head.Commit, file)
		if err != nil {
			return nil, err
		}
	}
	a := &auditor{View: s, AuditReport: &AuditReport{Faults: []Breach{}}, unclaimed: map[string]Breach{}}
	for rev, err := range s.Workspace.Log(ctx, s.Head.Commit, paths...) {
		for i := 0; err == nil && i < len(rev.Files) && len(rev.Parents) < 2; i++ {
			err = a.commit(ctx, rev, rev.Files[i])
		}
		if err != nil {
			return nil, err
		}
	}
	for _, breach := range a.unclaimed {
		a.Faults = append(a.Faults, breach)
	}
	slices.Reverse(a.Faults)
	slices.Reverse(a.UnverifiedWork)
	return a.AuditReport, nil
}

type auditor struct {
	*state.View
	*AuditReport
	// unclaimed has the runs that completed something, until the walk back meets their claim.
	unclaimed map[string]Breach
}

func (a *auditor) commit(ctx context.Context, rev gitrepo.Revision, file gitrepo.FileChange) error {
	id, ok := workspace.MissionID(file.Path)
	if !ok || file.After == "" {
		return nil
	}
	fault := func(sub mission.SubtaskID, format string, args ...any) Breach {
		return Breach{rev.ID, id, sub, fmt.Sprintf(format, args...)}
	}
	cur, err := a.History.Mission(file.Path, file.After)
	if err != nil || cur == nil {
		a.Faults = append(a.Faults, fault("", "the file was committed invalid"))
		return err
	}
	var prev *mission.Mission
	if file.Before[0] != "" {
		f, err := a.History.LastValid(ctx, rev.Parents[0], file.Path, file.Before[0])
		if err != nil {
			return err
		} else if f != nil {
			prev = f.Mission
		}
	}
	board := mission.NewBoard()
	board.Put(id, cur)
	for _, finding := range mission.Check(prev, cur, &a.Rules, board) {
		if finding.Code == mission.CodeIllegal {
			a.Faults = append(a.Faults, fault("", "%s", finding.Message))
		}
	}
	trailers := history.ParseTrailers(rev.Message)
	for _, t := range mission.Transitions(prev, cur) {
		a.Transitions++
		sub, was := cur.Subtask(t.Subtask), prev.Subtask(t.Subtask)
		listed := t.Event == mission.Complete && sub != nil &&
			(sub.HasUnverifiedWork() || sub.Unverified && trailers[history.WorkCommit] != "")
		if listed {
			a.UnverifiedWork = append(a.UnverifiedWork,
				fault(sub.ID, "unverified: %s completed it, and no check ran on its work", trailers[history.Actor]))
		}
		run := trailers[history.Run]
		switch {
		case sub == nil:
		case t.Event == mission.Start && run != "":
			a.AuditReport.Runs++
			delete(a.unclaimed, run)
		case t.Event == mission.Complete && run != "":
			a.unclaimed[run] = fault(sub.ID, "the run %s completed it, and has no claim on record", run)
			if trailers[history.Checks] == coderepo.Unverified {
				a.Unverified++
				if !listed {
					a.UnverifiedAnswers++
				}
			}
			if problem := a.proof(cur, was, trailers); problem != "" {
				a.Faults = append(a.Faults, fault(sub.ID, "%s", problem))
			}
		case t.Event == mission.Complete && was != nil && was.Running() && a.IsAgent(trailers[history.Actor]) &&
			!a.worksAlone(was.Partner):
			a.Faults = append(a.Faults, fault(sub.ID, "%s completed it past the checks of the run %s",
				trailers[history.Actor], was.Run))
		}
	}
	return nil
}

func (a *auditor) worksAlone(name string) bool {
	p := partner.Find(a.Partners, name)
	return p != nil && p.Kind == partner.Outbox
}

func (a *auditor) proof(m *mission.Mission, was *mission.Subtask, trailers history.Trailers) string {
	work := trailers[history.WorkCommit]
	switch {
	case was == nil || !was.Running() || was.Run != trailers[history.Run]:
		return "it was completed by a run that did not hold it"
	case trailers[history.Checks] == "":
		return "its checks are not on record"
	case work == "" && was.ChangesCode() && !a.worksAlone(was.Partner):
		return "it is code, and has no work commit on record"
	case work != "" && work != m.Work:
		return "its work commit is not the one in the mission's file"
	}
	return ""
}
