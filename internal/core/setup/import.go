package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/importer"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// Import adds the missions that the workspace lacks, in one commit. It changes no file that exists.
func Import(ctx context.Context, c *state.Store, caller state.Caller, in ImportOptions) (*ImportResult, error) {
	s, err := c.Read(ctx)
	if err != nil {
		return nil, err
	}
	export, err := in.read(s)
	if err != nil {
		return nil, err
	}
	done := &ImportResult{DryRun: in.DryRun}
	if in.DryRun {
		_, done.Report, err = export.Plan(importTarget(s, caller, in))
		return done, err
	}
	return done, txn.Update(ctx, c, txn.Options{Caller: caller}, func(tx *txn.Tx) (err error) {
		s := tx.View
		var files []*mission.File
		files, done.Report, err = export.Plan(importTarget(s, caller, in))
		if err != nil || len(files) == 0 {
			return err
		}
		p := txn.NewChangeset(s)
		p.Add(history.Record{
			Topic: "missions", Transition: mission.Transition{Event: mission.Create},
			Summary: fmt.Sprintf("import %s from %s", mission.Plural(len(files), "mission"), in.Format),
			Body: fmt.Sprintf("%d of %s in %s.", done.Count(importer.Imported), mission.Plural(len(done.Records), "record"),
				filepath.Base(in.Source)),
		}, s.ActorNamed(caller.Name))
		for _, f := range files {
			p.Seen[workspace.MissionPath(f.ID)] = nil
			p.Attach(gitrepo.Change{Path: workspace.MissionPath(f.ID), Data: f.Data})
		}
		made, err := tx.Commit(ctx, p)
		if err == nil {
			done.Commit = made[0].Commit
		}
		return err
	})
}

func importTarget(s *state.View, caller state.Caller, in ImportOptions) importer.Target {
	flow := s.Workflow("")
	t := importer.Target{
		Env: s.MachineEnv(s.ActorName(caller)), Prefix: in.Prefix, Progress: in.Progress,
		// A setting that is not trusted here may be in another clone, or a minute from now.
		Approves: s.Config.AutoApproval || s.UntrustedApproval || flow != nil && flow.AutoApproval,
	}
	for _, it := range s.Items {
		if it.Current != nil {
			t.Missions = append(t.Missions, it.Current)
		}
	}
	gone := map[mission.ID]bool{}
	for _, e := range s.Deleted {
		gone[e.ID()] = true
	}
	t.Taken = func(id mission.ID) bool {
		_, err := os.Lstat(s.Workspace.Abs(path.Dir(workspace.MissionPath(id))))
		return err == nil || s.ByID[id] != nil || gone[id]
	}
	return t
}

func (in ImportOptions) read(s *state.View) (*importer.Export, error) {
	unreadable := func(err error) error {
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = failure.Err
		}
		return mission.Refuse(i18n.Textf(`check the path: "mision import %s --help" says what it takes`, in.Format),
			"%s cannot be read: %v", in.Name, err)
	}
	f, err := os.Open(in.Source)
	if err != nil {
		return nil, unreadable(err)
	}
	defer f.Close()
	name := filepath.ToSlash(in.Name)
	if in.Format == importer.Backlog {
		if _, err := f.ReadDir(1); err != nil && !errors.Is(err, io.EOF) {
			return nil, unreadable(err)
		}
		return importer.ReadBacklog(name, os.DirFS(in.Source), s.Config.Calendar.Order)
	}
	data, err := io.ReadAll(io.LimitReader(f, importer.MaxSize+1))
	if err != nil {
		return nil, unreadable(err)
	}
	return importer.ReadBeads(name, data)
}

// A ImportOptions is an export of another tracker to import.
type ImportOptions struct {
	Format importer.Format
	// Source is a path, and Name is what the report calls it.
	Source, Name string
	Prefix       string
	DryRun       bool
	// Progress, if set, is called as each mission is written.
	Progress func(done, total int)
}

// ImportResult is what an import did, or would do.
type ImportResult struct {
	*importer.Report
	DryRun bool `json:"dry_run"`
	// Commit is empty if there was none.
	Commit gitrepo.ID `json:"commit,omitempty"`
}
