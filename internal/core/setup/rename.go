package setup

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"

	"golang.org/x/text/unicode/norm"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/filename"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// Rename gives a mission another id. Its folder moves whole, and its branch and the missions that name it follow.
func Rename(ctx context.Context, c *state.Store, caller state.Caller, id, to string) (*command.Result, error) {
	if caller.InRun() {
		return nil, caller.NotInRun("do that")
	}
	// This commits a pending edit, and refuses a mission that is unknown or invalid.
	result, err := command.Do(ctx, c, command.Request{Caller: caller, Target: id, Rule: wholeMission})
	if err != nil {
		return nil, err
	}
	rename := mission.Rename{From: result.Mission.ID, To: mission.ID(norm.NFC.String(to))}
	if rename.From == rename.To {
		return result, nil
	}
	err = txn.Update(ctx, c, txn.Options{Caller: caller}, func(tx *txn.Tx) error {
		made, err := moveFolder(ctx, tx, rename)
		result.Commits = append(result.Commits, made...)
		return err
	})
	if err != nil {
		return nil, err
	}
	err = txn.Update(ctx, c, txn.Options{Caller: caller}, func(tx *txn.Tx) error {
		it, err := tx.View.ReadableMission(string(rename.To))
		if err != nil {
			return err
		}
		result.Mission = tx.View.MissionOf(it)
		report, err := reconcile.Propagate(ctx, tx)
		result.Commits = append(result.Commits, report.Commits...)
		if err != nil {
			return err
		}
		return errors.Join(report.Failures...)
	})
	return result, err
}

func wholeMission(c *command.Call) error {
	if c.Subtask != "" {
		return mission.Refuse("a subtask's id is a key in its mission's file", "%s is a subtask",
			document.Quote(c.Request.Target))
	}
	return nil
}

func moveFolder(ctx context.Context, tx *txn.Tx, rename mission.Rename) ([]txn.Commit, error) {
	s := tx.View
	it, err := s.ReadableMission(string(rename.From))
	if err != nil {
		return nil, err
	}
	from := path.Dir(it.Path)
	to := path.Join(path.Dir(from), string(rename.To))
	if err := checkRename(ctx, s, it, rename, to); err != nil {
		return nil, err
	}
	saved, err := s.Load(it)
	if err != nil {
		return nil, err
	}
	if err := os.Rename(s.Workspace.Abs(from), s.Workspace.Abs(to)); err != nil {
		return nil, err
	}
	p := txn.ChangesetFor(s, path.Join(to, path.Base(it.Path)), saved.Data)
	changes, err := p.Remove(it.Path, to)
	var made []txn.Commit
	if err == nil {
		p.Add(history.Record{
			Mission: rename.To, Transition: mission.Transition{Event: mission.Edit}, Summary: "move from " + string(rename.From),
			More: []history.Trailer{{Key: history.RenamedFrom, Value: it.Path}},
		}, tx.Actor, append(changes, gitrepo.Change{Path: p.Path, Data: saved.Data})...)
		made, err = tx.Commit(ctx, p)
	}
	if err != nil {
		return nil, errors.Join(err, os.Rename(s.Workspace.Abs(to), s.Workspace.Abs(from)))
	}
	return made, nil
}

func checkRename(ctx context.Context, s *state.View, it *state.Item, rename mission.Rename, dir string) error {
	id := string(rename.To)
	if !rename.To.Valid() || !workspace.IsMission(dir+"/"+workspace.MissionFile) {
		return mission.Refuse(`use only letters, digits, "-" and "_"`, "%s cannot be an id", document.Quote(id))
	}
	for _, other := range s.Items {
		if other != it && filename.Folded(string(other.ID())) == filename.Folded(id) {
			return mission.Refuse("choose another id", "there is already a mission %s", other.ID())
		}
	}
	if _, err := os.Lstat(s.Workspace.Abs(dir)); err == nil {
		return mission.Refuse("choose another id", "%s already exists", dir)
	}
	if slices.ContainsFunc(it.Current.Subtasks, func(sub mission.Subtask) bool { return sub.Running() }) {
		return mission.Refuse(i18n.Textf("wait for it to end: mision show %s", it.ID()), "%s has a run under way", it.ID())
	}
	if it.Current.Work == "" {
		return nil
	}
	code, err := coderepo.Open(s, it.Current)
	if err != nil {
		return err
	}
	defer code.Close()
	return code.CheckRename(ctx, rename)
}
