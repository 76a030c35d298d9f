package coderepo

import (
	"cmp"
	"context"
	"iter"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/proof"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// A WorkDiff is what a mission's branch changes.
type WorkDiff struct {
	Repo   string     `json:"repo"`
	Branch string     `json:"branch"`
	Base   string     `json:"base"`
	Commit gitrepo.ID `json:"commit"`
	Patch
	// Merged is set when the changes are those that the base has taken.
	Merged bool `json:"merged,omitempty"`
	// Unverified are the subtasks on whose work no check ran.
	Unverified []mission.SubtaskID `json:"unverified,omitempty"`
	// ChangedTests are the existing tests, and the files that define a check, which it edits or deletes.
	ChangedTests []string `json:"changed_tests,omitempty"`
	// Saved is the work of runs that stopped before they were done. It is not on the branch, and has passed no check.
	Saved []SavedWork `json:"saved,omitempty"`
	// Takeovers are the folders on this machine in which a person has work that no patch here shows.
	Takeovers []TakeoverFolder `json:"takeovers,omitempty"`
}

// A TakeoverFolder is where a person works on a subtask by hand.
type TakeoverFolder struct {
	Subtask mission.SubtaskID `json:"subtask"`
	Folder  string            `json:"folder"`
}

// A Patch is some changes, as git shows them.
type Patch struct {
	Files []string `json:"files"`
	// Diff is every changed line or, if that was asked for, only how many there are in each file.
	Diff string `json:"diff"`
	// Range has the commits that are compared.
	Range gitrepo.Range `json:"-"`
}

// SavedWork is what the last run of a subtask left.
type SavedWork struct {
	Subtask mission.SubtaskID `json:"subtask"`
	Run     string            `json:"run"`
	Commit  gitrepo.ID        `json:"commit"`
	Patch
}

// Diff shows the work of a mission: what its base lacks or, once it is merged, what the base took.
func Diff(ctx context.Context, s *state.View, id string, stat bool) (*WorkDiff, error) {
	it, err := s.ReadableMission(s.PreferUnfinished(mission.ParseRef(id).Mission))
	if err != nil {
		return nil, err
	}
	m := it.Current
	code, err := Open(s, m)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	d, err := code.FindWork(ctx, s, it, true)
	if err != nil {
		return nil, err
	}
	d.Takeovers = code.takeoverFolders(s, m)
	switch {
	case d.Commit != "":
		err = code.writePatch(ctx, &d.Patch, stat)
	case len(d.Saved) > 0, len(d.Takeovers) > 0:
	case d.Merged:
		return nil, mission.Refuse(i18n.Textf("look for it with: git log %s", d.Base),
			"%s is merged, and its commits are no longer here", m.ID)
	case !m.State.Open() && m.Work == "":
		return nil, mission.Refuse(i18n.Textf("see its results: mision show %s", m.ID),
			"%s ended with no change to any file, so there is no branch %s", m.ID, d.Branch)
	default:
		return nil, mission.Refuse(i18n.Textf(`"mision why %s" says what it waits for`, m.ID),
			"%s has no work yet: there is no branch %s", m.ID, d.Branch)
	}
	for i := 0; i < len(d.Saved) && err == nil; i++ {
		err = code.writePatch(ctx, &d.Saved[i].Patch, stat)
	}
	return d, err
}

// FindWork is Diff without the text of the patches. Its Commit is empty if the work is on no branch here.
func (code *Repo) FindWork(ctx context.Context, s *state.View, it *state.Item, fetch bool) (d *WorkDiff, err error) {
	m := it.Current
	d = &WorkDiff{
		Repo: cmp.Or(code.userDir(), code.Root), Branch: m.ID.Branch(), Patch: Patch{Files: []string{}},
		Merged: !m.MergedAt.IsZero(), Unverified: m.UnverifiedWork(),
	}
	var work gitrepo.Range
	d.Base, work.From, err = code.Base(ctx, fetch)
	if err != nil {
		return nil, err
	}
	d.Saved = code.savedWork(ctx, m, work.From)
	work.To, err = code.Tip(ctx, d.Branch, fetch)
	if err == nil && d.Merged {
		var merged gitrepo.Range
		merged, err = code.mergedRange(ctx, s, it)
		work = cmp.Or(merged, work)
	}
	if err != nil || work.To == "" {
		return d, err
	}
	d.Commit = work.To
	d.ChangedTests, err = code.ChangedTests(work.From, work.To)
	if err != nil {
		return nil, err
	}
	d.Patch, err = code.changedFiles(ctx, work)
	return d, err
}

func (code *Repo) changedFiles(ctx context.Context, work gitrepo.Range) (Patch, error) {
	names, err := code.Patch(ctx, work.From, work.To, "--name-only", "-z")
	files := append([]string{}, strings.FieldsFunc(names, func(r rune) bool { return r == 0 })...)
	return Patch{Files: files, Range: work}, err
}

func (code *Repo) writePatch(ctx context.Context, p *Patch, stat bool) (err error) {
	format := "--patch"
	if stat {
		format = "--stat"
	}
	p.Diff, err = code.Patch(ctx, p.Range.From, p.Range.To, format)
	return err
}

func (code *Repo) savedWork(ctx context.Context, m *mission.Mission, baseTip gitrepo.ID) (saved []SavedWork) {
	for _, sub := range m.Subtasks {
		r, _ := code.ReadRecord(sub.Run) // one that cannot be read is not offered
		if r == nil || r.Work == "" || r.Status == Done && sub.State == mission.Completed {
			continue
		}
		work := gitrepo.Range{From: baseTip, To: r.Work}
		if code.HasCommit(r.Start) {
			work.From = r.Start
		}
		patch, err := code.changedFiles(ctx, work)
		if err == nil && len(patch.Files) > 0 { // work with no history in common has no diff
			saved = append(saved, SavedWork{sub.ID, r.Run, r.Work, patch})
		}
	}
	return saved
}

func (code *Repo) takeoverFolders(s *state.View, m *mission.Mission) (folders []TakeoverFolder) {
	for _, sub := range m.Subtasks {
		if sub.Attempt == 0 {
			continue
		}
		if dir, _ := code.TakeoverFolder(s, mission.Ref{Mission: m.ID, Subtask: sub.ID}); dir != "" {
			folders = append(folders, TakeoverFolder{sub.ID, dir})
		}
	}
	return folders
}

// lastProofs yields the trailers of a mission's commits, from the newest back to the one that last moved its branch.
func lastProofs(ctx context.Context, s *state.View, it *state.Item) iter.Seq2[history.Trailers, error] {
	return func(yield func(history.Trailers, error) bool) {
		paths, err := s.History.Paths(ctx, s.Head.Commit, it.Path)
		if err != nil {
			yield(nil, err)
			return
		}
		for rev, err := range s.Workspace.Log(ctx, s.Head.Commit, paths...) {
			trailers := history.ParseTrailers(rev.Message)
			if !yield(trailers, err) || trailers[history.WorkCommit] != "" {
				return
			}
		}
	}
}

// ProvedBy names the checks that have passed on a mission's work as it now is.
func ProvedBy(ctx context.Context, s *state.View, id mission.ID) ([]string, error) {
	for trailers, err := range lastProofs(ctx, s, s.ByID[id]) {
		if err != nil {
			return nil, err
		}
		if trailers[history.WorkCommit] != "" && trailers[history.Checks] != Unverified {
			return strings.Split(trailers[history.Checks], ", "), nil
		}
	}
	return nil, nil
}

// mergedRange finds, in a mission's history, the commits that show its merged work: those of the merge or, failing that,
// those of its last proof. It is empty if they are not here.
func (code *Repo) mergedRange(ctx context.Context, s *state.View, it *state.Item) (gitrepo.Range, error) {
	for trailers, err := range lastProofs(ctx, s, it) {
		if err != nil {
			return gitrepo.Range{}, err
		}
		work := gitrepo.Range{
			From: gitrepo.ID(trailers[history.BaseCommit]),
			To:   gitrepo.ID(cmp.Or(trailers[history.MergeCommit], trailers[history.WorkCommit])),
		}
		if code.HasCommit(work.From) && code.HasCommit(work.To) {
			return work, nil
		}
	}
	return gitrepo.Range{}, nil
}

// ChangedTests lists the existing tests, and the files that define a check, which some work changes from its base.
func (code *Repo) ChangedTests(base, work gitrepo.ID) ([]string, error) {
	fork, err := code.MergeBase(base, work)
	if err != nil || fork == "" {
		return nil, err
	}
	return proof.ChangedTests(code.Repo, fork, work, code.Checks)
}
