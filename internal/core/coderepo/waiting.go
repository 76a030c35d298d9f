package coderepo

import (
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"slices"

	"control-mision/internal/core/localdata"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// Waiting is the finished missions that await their merge into one base.
type Waiting struct {
	Missions []*mission.Mission
	// Err is set if the base cannot be read, and the other fields then are not.
	Err  error
	Code *Repo
	Base string
	Tip  gitrepo.ID
}

// AwaitingMerge yields the missions that await their merge, by base. Each repository is open only while it is yielded.
func AwaitingMerge(ctx context.Context, s *state.View, fetch bool) iter.Seq[*Waiting] {
	var groups []*Waiting
	for _, it := range s.InOrder(func(it *state.Item) bool { return it.Current.AwaitsMerge() }) {
		m := it.Current
		i := slices.IndexFunc(groups, func(w *Waiting) bool {
			return w.Missions[0].Repo == m.Repo && w.Missions[0].Base == m.Base
		})
		if i < 0 {
			i = len(groups)
			groups = append(groups, &Waiting{})
		}
		groups[i].Missions = append(groups[i].Missions, m)
	}
	return func(yield func(*Waiting) bool) {
		for _, w := range groups {
			if !w.open(ctx, s, fetch, yield) {
				return
			}
		}
	}
}

func (w *Waiting) open(ctx context.Context, s *state.View, fetch bool, yield func(*Waiting) bool) bool {
	w.Code, w.Err = Open(s, w.Missions[0])
	if w.Err != nil {
		return yield(w)
	}
	defer w.Code.Close()
	w.Base, w.Tip, w.Err = w.Code.Base(ctx, fetch)
	isMissing := func(m *mission.Mission) bool { return !w.Code.HasCommit(gitrepo.ID(m.Work)) }
	if fetch && w.Err == nil && w.Code.Upstream != nil && slices.ContainsFunc(w.Missions, isMissing) {
		_ = w.Code.FetchBranches(ctx, *w.Code.Upstream, mission.BranchPrefix) // what is still missing has no standing
	}
	return yield(w)
}

// Version changes whenever the base moves, or the missions or their work change.
func (w *Waiting) Version() string {
	digest := sha256.New()
	for _, m := range w.Missions {
		_, _ = fmt.Fprintln(digest, m.ID, m.Work, w.Code.HasCommit(gitrepo.ID(m.Work))) // a hash takes every write
	}
	return fmt.Sprintf("%s %x", w.Tip, digest.Sum(nil))
}

// A Standing is where a finished mission's branch stands against its base.
type Standing struct {
	Comparison
	Behind bool
	// Conflicts are the files in which it conflicts with the base.
	Conflicts []string
	// ConflictsWith are other waiting missions that it conflicts with.
	ConflictsWith []mission.ID
	// Unsure is set where git is too old to try a merge. The lists then have all that changes the same files.
	Unsure bool

	tip gitrepo.ID
}

// Standings compares each mission with the base. One whose work this clone lacks has none.
func (w *Waiting) Standings(ctx context.Context) (map[mission.ID]*Standing, error) {
	if len(w.Missions) == 0 {
		return nil, nil
	}
	branches, err := w.Code.MissionBranches()
	if err != nil {
		return nil, err
	}
	standings := map[mission.ID]*Standing{}
	var commits []gitrepo.ID
	for _, m := range w.Missions {
		if work := gitrepo.ID(m.Work); w.Code.HasCommit(work) {
			standings[m.ID] = &Standing{tip: work}
			commits = append(append(commits, work), branches[m.ID]...)
		}
	}
	comparisons, err := w.Code.Compare(ctx, w.Tip, slices.Compact(commits))
	if err != nil {
		return nil, err
	}
	behind := map[gitrepo.ID]bool{}
	for id, standing := range standings {
		// A person may have added to the branch, as when they resolve a conflict. One that lacks the work says nothing.
		work := standing.tip
		for _, tip := range branches[id] {
			if !comparisons[work].Merged && comparisons[tip].hasOwn(standing.tip) {
				standing.tip = tip
			}
		}
		standing.Comparison = *comparisons[standing.tip]
		if _, known := behind[standing.Fork]; !known {
			behind[standing.Fork], err = w.Code.BaseChanged(standing.Fork, w.Tip)
			if err != nil {
				return nil, err
			}
		}
		standing.Behind = behind[standing.Fork]
	}
	return standings, nil
}

// maxCompared is how many of the missions that change its files one mission is merged with, on trial.
const maxCompared = 10

// FindConflicts tries, with one git process and no checkout, the merges of some missions with the base, and with the
// other missions that change the same files.
func (w *Waiting) FindConflicts(ctx context.Context, standings map[mission.ID]*Standing, of []*mission.Mission) {
	changers := map[string][]mission.ID{}
	for _, m := range w.Missions {
		if standing := standings[m.ID]; standing != nil && !standing.Merged {
			for _, file := range standing.Files {
				changers[file] = append(changers[file], m.ID)
			}
		}
	}
	pairOf := func(a, b gitrepo.ID) gitrepo.Pair { return gitrepo.Pair{min(a, b), max(a, b)} }
	var pairs []gitrepo.Pair
	rivals := map[mission.ID][]mission.ID{}
	for _, m := range of {
		standing := standings[m.ID]
		if standing == nil || standing.Merged {
			continue
		}
		if standing.Behind { // a rename can conflict with no file in common
			pairs = append(pairs, pairOf(w.Tip, standing.tip))
		}
		rivals[m.ID] = rivalsOf(m.ID, standing.Files, changers)
		for _, rival := range rivals[m.ID] {
			pairs = append(pairs, pairOf(standing.tip, standings[rival].tip))
		}
	}
	conflicts, err := remembered(localdata.OpenMemo[[]string](w.Code.local, "conflicts"), pairs,
		func(unknown []gitrepo.Pair) ([][]string, error) { return w.Code.Conflicts(ctx, unknown) })
	for id, others := range rivals {
		standing := standings[id]
		if err != nil {
			standing.Conflicts, standing.ConflictsWith, standing.Unsure = standing.Overlap, others, true
			continue
		}
		standing.Conflicts = conflicts[pairOf(w.Tip, standing.tip)]
		standing.ConflictsWith = slices.DeleteFunc(others, func(rival mission.ID) bool {
			// One of the two may have more of the base, and a conflict with that is not the other mission's doing.
			return !slices.ContainsFunc(conflicts[pairOf(standing.tip, standings[rival].tip)], func(file string) bool {
				return slices.Contains(standing.Files, file) && slices.Contains(standings[rival].Files, file)
			})
		})
	}
}

// rivalsOf lists the first few other missions that change one of some files.
func rivalsOf(id mission.ID, files []string, changers map[string][]mission.ID) (rivals []mission.ID) {
	for _, file := range files {
		for _, other := range changers[file] {
			if len(rivals) == maxCompared {
				return rivals
			}
			if other != id && !slices.Contains(rivals, other) {
				rivals = append(rivals, other)
			}
		}
	}
	return rivals
}
