// Package merger puts finished missions on their base, and keeps their branches up with it. Nothing is moved to a commit
// on which the checks have not passed.
package merger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/localdata"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/runlog"
	"control-mision/internal/service/localrun"
	"control-mision/internal/store/gitrepo"
)

// A Merger merges the missions of one workspace.
type Merger struct {
	Store *state.Store
	// MergePull is for the repositories that are in a forge.
	MergePull MergePull
	// Output, if set, gets the checks' output as it comes, and Note a line for each step.
	Output io.Writer
	Note   func(format string, args ...any)
}

// MergePull has a forge merge the pull request of a mission's branch, and returns the commit that it made.
type MergePull func(context.Context, *state.View, PullMerge) (gitrepo.ID, error)

// A PullMerge asks a forge for a merge.
type PullMerge struct {
	Repo    config.Slug
	Mission *mission.Mission
	Base    string
	// Tip is the commit at which the branch must still be.
	Tip     gitrepo.ID
	Method  config.MergeMethod
	Message string
	// MayOpen allows opening the pull request, if there is no open one.
	MayOpen bool
}

// A Request asks for some missions to be merged, in order.
type Request struct {
	Missions []string
	Caller   state.Caller
	// Method, if set, takes the place of the config's.
	Method config.MergeMethod
	// Reviewed, if set, is the commit that the caller has seen. A branch that is at another is not merged.
	Reviewed gitrepo.ID

	automatic bool
}

// An Outcome is what became of one mission.
type Outcome struct {
	Mission mission.ID `json:"mission"`
	Merged  bool       `json:"merged"`
	Base    string     `json:"base,omitempty"`
	// Commit is the one that the base was moved to. It is empty if the base had the work already.
	Commit gitrepo.ID `json:"commit,omitempty"`
	// Checks are those that passed on it.
	Checks []string `json:"checks,omitempty"`
	// Reason and Hint say why it was left out, and Problem has the details of a conflict or a failed check.
	Reason  i18n.Text            `json:"reason,omitempty"`
	Hint    i18n.Text            `json:"hint,omitempty"`
	Problem *mission.BaseProblem `json:"problem,omitempty"`
	// Remarks tell of what is left for a person to do after the merge.
	Remarks []i18n.Text `json:"remarks,omitempty"`

	Err     error        `json:"-"`
	Commits []txn.Commit `json:"-"`
	// baseTip is the commit of the base that was last tried.
	baseTip gitrepo.ID
}

// Merge merges each mission on top of the one before. One that cannot be merged is left out, and the rest go on. The
// error is about the request as a whole.
func (mg *Merger) Merge(ctx context.Context, request Request) ([]Outcome, error) {
	ids, err := mg.resolve(ctx, request)
	if err != nil {
		return nil, err
	}
	unlock, err := mg.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	outcomes := []Outcome{}
	for _, id := range ids {
		j := &job{Merger: mg, request: request, Outcome: Outcome{Mission: id}}
		err := j.run(ctx)
		if ctx.Err() != nil && !j.Merged {
			return outcomes, ctx.Err()
		}
		if err != nil {
			j.fail(err)
		}
		outcomes = append(outcomes, j.Outcome)
	}
	return outcomes, nil
}

// resolve refuses a request with a wrong name before anything is merged.
func (mg *Merger) resolve(ctx context.Context, request Request) (ids []mission.ID, err error) {
	s, err := mg.read(ctx, request.Caller, "merge")
	if err != nil {
		return nil, err
	}
	if actor := s.ActorName(request.Caller); s.IsAgent(actor) && !request.automatic {
		return nil, mission.Refuse("ask a person", "only a person can merge, and %s is an agent", actor)
	}
	if request.Method != "" && !slices.Contains(config.MergeMethods.Names(), string(request.Method)) {
		return nil, mission.Refuse("use merge or squash", "%s is not a way to merge", document.Quote(string(request.Method)))
	}
	for _, name := range request.Missions {
		it, err := s.Mission(s.PreferUnfinished(mission.ID(name)))
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ids, it.ID()) {
			ids = append(ids, it.ID())
		}
	}
	return ids, nil
}

// read reads the workspace, and refuses while what is done could not be recorded, or might go past a forge.
func (mg *Merger) read(ctx context.Context, caller state.Caller, action i18n.Text) (*state.View, error) {
	if err := mg.Store.Caller(caller).NotInRun(action); err != nil {
		return nil, err
	}
	s, err := mg.Store.Read(ctx)
	if err != nil {
		return nil, err
	}
	if !s.TrustState().Holds(state.SettingGitea) {
		return nil, mission.Refuse(`"mision trust" shows the change`, `the config's "gitea" is not trusted yet`)
	}
	return s, s.HeldError()
}

// lock makes this machine's merges take turns, or each would make the other prove again.
func (mg *Merger) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(mg.Store.Local.Path(), 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(mg.Store.Local.Path("merge.lock"))
	if free, err := lock.TryLock(); err == nil && !free {
		mg.note("waiting for another merge to end")
	}
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil // closing the file releases it in any case
}

func (mg *Merger) note(format string, args ...any) {
	if mg.Note != nil {
		mg.Note(format, args...)
	}
}

// openWorkbench keeps what the checks write in the mission's merge log too, until done is called.
func (mg *Merger) openWorkbench(
	ctx context.Context, s *state.View, m *mission.Mission,
) (bench *localrun.Workbench, done func(), err error) {
	log := &lazyLog{path: mg.Store.Local.MergeLog(m.ID)}
	note := func(format string, args ...any) {
		_, _ = fmt.Fprintf(log, runlog.StepMark+format+"\n", args...) // it takes every write
		mg.note(format, args...)
	}
	bench, err = localrun.OpenWorkbench(ctx, s, m, io.MultiWriter(log, cmp.Or(mg.Output, io.Discard)), note)
	if err != nil {
		log.close()
		return nil, nil, err
	}
	return bench, func() {
		bench.Close()
		log.close()
	}, nil
}

// validMission finds a mission whose file can be committed to.
func validMission(s *state.View, id string) (*mission.Mission, error) {
	it, err := s.Mission(id)
	if err != nil {
		return nil, err
	}
	if it.Invalid() {
		return nil, &fault.Invalid{
			Message: i18n.Textf("%s is frozen until its file is mended", it.ID()), Diagnostics: it.Findings.Errors(),
		}
	}
	return it.Current, nil
}

// A problemError is a conflict with the base, or a check that fails together with it.
type problemError struct {
	*mission.Refusal
	problem mission.BaseProblem
}

func (e problemError) Unwrap() error { return e.Refusal }

func refuseFor(id mission.ID, problem mission.BaseProblem) error {
	hint := i18n.Textf("have an agent mend it: mision update %s", id)
	if problem.BaseFails {
		hint = i18n.Textf(`mend %s first; "mision check" shows how it fails`, problem.Base)
	}
	return problemError{&mission.Refusal{Message: problem.Describe(), Hint: hint}, problem}
}

// fail puts an error in the outcome, and keeps it for "mision status" if the mission is still to be merged.
func (j *job) fail(err error) {
	j.Err = err
	j.Reason = i18n.Of(err)
	_, j.Hint = fault.Explain(err)
	if failure, ok := errors.AsType[problemError](err); ok {
		j.Problem = &failure.problem
	}
	_, unreviewed := errors.AsType[unreviewedError](err)
	if unreviewed || j.Merged || j.mission == nil || !j.mission.AwaitsMerge() {
		return
	}
	note := localdata.MergeFailure{
		External: fault.External{Message: j.Reason, Hint: j.Hint}, Work: j.mission.Work, At: j.Store.Now(),
	}
	if j.Problem != nil {
		note.Base = j.baseTip
	}
	j.Store.Local.MergeFailure(j.Mission).Write(note)
}
