package review

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/gitsync"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/missionmerge"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/treemerge"
	"control-mision/internal/store/workspace"
)

// RemoteTip is where the workspace's branch was on the remote at the last sync.
func RemoteTip(s *state.View) (gitrepo.ID, error) {
	remote, err := gitsync.OpenRemote(s)
	if err != nil {
		return "", err
	}
	return s.Workspace.Ref(gitrepo.TrackingRef(remote.Remote, remote.Branch))
}

// fetchPull returns the commit of a pull request. It is not fetched if the one that the forge has named is here.
func fetchPull(ctx context.Context, s *state.View, number int64, named gitrepo.ID) (gitrepo.ID, error) {
	if s.Workspace.HasCommit(named) {
		return named, nil
	}
	remote, err := gitsync.OpenRemote(s)
	if err != nil {
		return "", err
	}
	// The ref is dropped at once, so that gc can drop what a stranger pushed.
	ref := fmt.Sprintf("refs/mision/pulls/%d", number)
	commit, err := s.Workspace.Fetch(ctx, remote.Remote, fmt.Sprintf("refs/pull/%d/head", number), ref)
	if err != nil {
		return "", err
	}
	if commit == "" {
		return "", fmt.Errorf("%s has no pull request %d", remote.Name, number)
	}
	return commit, s.Workspace.SetRef(ref, "")
}

// PullRequest reviews the merge of a pull request into a commit, and also returns the commit that it reviewed. If a merge
// by line would fail, it reviews the merge by meaning.
func PullRequest(
	ctx context.Context, s *state.View, number int64, named, into gitrepo.ID,
) (*Review, gitrepo.ID, error) {
	commit, err := fetchPull(ctx, s, number, named)
	if err != nil {
		return nil, "", err
	}
	byLine, err := reviewMerge(ctx, s.Workspace.Repo, into, commit, nil)
	if err != nil || !byLine.Diagnostics.Failed() {
		return byLine, commit, err
	}
	merged, err := mergeByMeaning(ctx, s, commit, into)
	if conflict, ok := errors.AsType[*fault.Invalid](err); ok {
		// The merge by meaning can say more of a conflict than the line at which it starts.
		isConflict := func(d document.Diagnostic) bool { return d.Code == codeConflict }
		if slices.ContainsFunc(byLine.Diagnostics, isConflict) {
			byLine.Diagnostics = slices.Concat(conflict.Diagnostics, slices.DeleteFunc(byLine.Diagnostics, isConflict))
		}
		return byLine, commit, nil
	}
	if merged == nil {
		return byLine, commit, err
	}
	tree, err := treeOfMerge(s, commit, into, merged)
	if err != nil {
		return nil, "", err
	}
	found, err := review(ctx, tree, nil)
	if err != nil {
		return nil, "", err
	}
	found.NeedsUpdate = !found.Diagnostics.Failed()
	return found, commit, nil
}

// mergeByMeaning merges a base into the commit of a pull request. The result is nil if that has all of the base, or none
// of it. A true conflict is a fault.Invalid.
func mergeByMeaning(ctx context.Context, s *state.View, commit, base gitrepo.ID) (merged *treemerge.Result, err error) {
	fork, err := s.Workspace.MergeBase(commit, base)
	if err != nil || fork == base || fork == "" {
		return nil, err
	}
	merged, err = treemerge.Merge(ctx, treemerge.Input{
		Repo: s.Workspace.Repo, History: history.New(s.Workspace.Repo, s.Config.Calendar), Calendar: s.Config.Calendar,
		Base: fork, Local: commit, Remote: base, RemoteName: s.Head.Branch, Coordinator: s.Coordinator(),
	})
	if outside, ok := errors.AsType[*treemerge.OutsideError](err); ok {
		return nil, conflictError(document.Diagnostics{document.Top.Error(codeConflict,
			"the base has changed this file too, and it is not one of the workspace's",
			`press "Update branch", or else propose its change in a pull request of its own`)}.In(outside.Path))
	}
	if err != nil {
		return nil, err
	}
	var conflicts document.Diagnostics
	for _, file := range slices.Sorted(maps.Keys(merged.Conflicts)) {
		fields := merged.Conflicts[file]
		conflict := describeConflict(fields, baseValues(s, gitrepo.Range{From: base, To: commit}, file, fields))
		conflicts = append(conflicts, document.Diagnostics{conflict}.In(file)...)
	}
	if conflicts != nil {
		return nil, conflictError(conflicts)
	}
	return merged, nil
}

func conflictError(conflicts document.Diagnostics) error {
	return &fault.Invalid{Message: "the pull request conflicts with its base", Diagnostics: conflicts}
}

// baseValues lists what a mission's file has in some fields at the start of a range, where the end has something else.
// It leaves out what it cannot read, and the markdown.
func baseValues(s *state.View, between gitrepo.Range, file string, fields []missionmerge.Conflict) (values []string) {
	past := history.New(s.Workspace.Repo, s.Config.Calendar)
	at := func(commit gitrepo.ID) *mission.Mission {
		entry, _ := s.Workspace.Find(commit, file)
		m, _ := past.Mission(file, entry.ID)
		return m
	}
	if len(fields) == 0 {
		return nil
	}
	base, proposed := at(between.From), at(between.To)
	if base == nil || proposed == nil {
		return nil
	}
	for _, change := range mission.FieldChanges(base, proposed, s.Config) {
		if !change.IsText() && slices.Contains(fields, missionmerge.Conflict{Subtask: change.Subtask, Key: change.Key}) {
			values = append(values, change.Name(s.Config.Language)+": "+document.Quote(change.Before))
		}
	}
	return values
}

func describeConflict(fields []missionmerge.Conflict, inBase []string) document.Diagnostic {
	if len(fields) == 0 {
		return document.Top.Error(codeConflict,
			"this pull request and its base have changed the file in ways that cannot both be kept",
			"close this pull request, and make the edit again on the file as it is now")
	}
	message := i18n.Textf("this pull request and its base have each changed %s in their own way",
		missionmerge.ListConflicts(fields))
	if len(inBase) > 0 {
		message = i18n.Textf("%s; the base has %s", message, strings.Join(inBase, ", "))
	}
	return document.Top.Error(codeConflict, message,
		`edit the file in this pull request to have the base's value there, and comment "/mision merge"; `+
			"a new pull request can then change it again")
}

// treeOfMerge gives a merge, which is made of changes to a pull request's commit, as changes to its base.
func treeOfMerge(s *state.View, commit, base gitrepo.ID, merged *treemerge.Result) (workspace.Tree, error) {
	differences, err := s.Workspace.Diff(base, commit, "")
	if err != nil {
		return workspace.Tree{}, err
	}
	tree := workspace.Tree{Repo: s.Workspace.Repo, Commit: base, Changes: changesOf(differences)}
	entries := map[string]gitrepo.Entry{}
	for _, d := range differences {
		entries[d.Path] = d.Before
	}
	for _, change := range merged.Changes {
		inBase, differs := entries[change.Path]
		if !differs {
			inBase, err = s.Workspace.Find(base, change.Path)
			if err != nil {
				return tree, err
			}
		}
		same := change.Data == nil && change.Entry == inBase
		if change.Data != nil && inBase.IsFile() {
			data, _ := s.Workspace.Blob(inBase.ID) // one that cannot be read counts as changed
			same = bytes.Equal(data, change.Data)
		}
		tree.Changes[change.Path] = change
		if same {
			delete(tree.Changes, change.Path)
		}
	}
	return tree, nil
}

// UpdatePull makes the commit that merges the workspace's branch, as the remote has it, into a pull request by meaning.
// It moves no branch. If there is nothing to merge, it returns the pull request's own commit.
func UpdatePull(
	ctx context.Context, s *state.View, number int64, named gitrepo.ID, by state.Actor,
) (commit gitrepo.ID, isNew bool, err error) {
	base, err := RemoteTip(s)
	if err == nil {
		commit, err = fetchPull(ctx, s, number, named)
	}
	if err != nil {
		return "", false, err
	}
	merged, err := mergeByMeaning(ctx, s, commit, base)
	if merged == nil {
		return commit, false, err
	}
	unlock, err := s.Store.Lock(ctx)
	if err != nil {
		return "", false, err
	}
	defer unlock()
	record := history.Record{Topic: "sync", Summary: "merge " + s.Head.Branch, Actor: by.Name}
	ids, err := s.Workspace.Build(ctx, commit, s.Store.Now(),
		gitrepo.Commit{Author: by.Author, Message: record.Message(), Changes: merged.Changes, Merged: base})
	if err != nil {
		return "", false, err
	}
	return ids[0], true, nil
}

// Commit reviews what one commit changes.
func Commit(ctx context.Context, s *state.View, commit gitrepo.Range) (*Review, error) {
	differences, err := s.Workspace.Diff(commit.From, commit.To, "")
	if err != nil {
		return nil, err
	}
	return review(ctx, workspace.Tree{Repo: s.Workspace.Repo, Commit: commit.From, Changes: changesOf(differences)}, nil)
}

// LastChange returns the commit of a history that left a file as it is on disk. It is empty if the two differ.
func LastChange(ctx context.Context, s *state.View, tip gitrepo.ID, file string) (gitrepo.ID, error) {
	committed, err := s.Workspace.Find(tip, file)
	if err != nil || !committed.IsFile() {
		return "", err
	}
	if data := s.Workspace.ReadFile(file).Data; data != nil { // one that is too large has none
		blob, err := s.Workspace.Hash(file, data, committed.ID)
		if err != nil || blob != committed.ID {
			return "", err
		}
	}
	for rev, err := range s.Workspace.Log(ctx, tip, file) {
		return rev.ID, err
	}
	return "", nil
}
