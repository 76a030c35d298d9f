package coderepo

import (
	"context"
	"errors"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// CheckShared says why the repository cannot be reached by workers, or is nil.
func (code *Repo) CheckShared() error {
	if code.Upstream != nil {
		return nil
	}
	return mission.Refuse(`give its address under "repos" in `+config.Path+", or add a remote origin to it",
		"workers cannot reach the repository %s, as it has no git remote", code.Root)
}

// PushRecord pushes a stored record with its work. After is the record that it replaces, if any. If the remote has a
// different one, that one stands.
func (code *Repo) PushRecord(ctx context.Context, r *RunRecord, after gitrepo.ID) error {
	for _, aside := range r.ownAside() {
		if err := code.pushRef(ctx, aside.Ref, "", aside.Commit); err != nil {
			return err
		}
	}
	return code.pushRef(ctx, RunRef(r.Run), after, r.Commit)
}

func (code *Repo) pushRef(ctx context.Context, ref string, old, commit gitrepo.ID) error {
	err := code.Source().PushLargeFiles(ctx, code.Upstream.Name, commit)
	if err == nil {
		err = code.PushRef(ctx, *code.Upstream, ref, old, commit)
	}
	if err != nil && !errors.Is(err, gitrepo.ErrBehind) {
		return &fault.External{Message: i18n.Textf("cannot push %s: %s", ref, document.Shorten(err.Error(), 300)),
			Hint: "the work is kept here, and is pushed when the remote takes it"}
	}
	return nil
}

// FetchRecord fetches the record that a worker has sent of a run. It is nil if there is none.
func (code *Repo) FetchRecord(ctx context.Context, run string) (*RunRecord, error) {
	if !mission.ID(run).Valid() || code.Upstream == nil {
		return nil, nil
	}
	id, err := code.Fetch(ctx, *code.Upstream, RunRef(run), RunRef(run))
	if err != nil {
		return nil, &fault.External{
			Message: i18n.Textf("cannot fetch %s: %s", RunRef(run), document.Shorten(err.Error(), 300)),
			Hint:    "it is tried again; check the network and git's credentials",
		}
	}
	if id == "" {
		return nil, nil
	}
	record, err := code.ReadRecord(run)
	if record != nil {
		for _, aside := range record.ownAside() {
			_, _ = code.Fetch(ctx, *code.Upstream, aside.Ref, aside.Ref) // if this fails, the remote still has it
		}
	}
	return record, err
}
