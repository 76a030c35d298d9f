package forge

import (
	"context"
	"slices"
	"strings"
	"time"

	"control-mision/internal/core/command"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// A completion is a "Completes" line of a pushed commit.
type completion struct {
	history.Completion
	actor, url string
}

// followPushes applies the "Completes" lines of new commits. Only users with write access can push, so all count.
func (r *repoPoll) followPushes(ctx context.Context) error {
	if err := r.readBranches(); err != nil {
		return err
	}
	r.completions = slices.DeleteFunc(r.completions, func(c completion) bool { return r.isApplied(c.Source()) })
	for _, c := range r.completions {
		if !r.taskExists(c.Task) {
			continue
		}
		if err := r.apply(ctx, command.CompletionRequest(c.Completion, c.actor, c.url)); err != nil {
			return err
		}
	}
	return nil
}

func (r *repoPoll) readBranches() error {
	branches, err := r.client.Branches()
	oldest := r.oldestOpenMission()
	if err != nil || oldest.IsZero() {
		return err
	}
	// No commit before this can be about an open mission. The day allows for wrong clocks.
	since := oldest.Add(-24 * time.Hour)
	for _, branch := range branches {
		// Sync reads the workspace's own branch, and an agent's branch must not complete work ahead of its checks.
		skip := r.isWorkspace() && branch.Name == r.view.Head.Branch || strings.HasPrefix(branch.Name, "mision/")
		if skip || r.tips[branch.Name] == branch.Commit {
			continue
		}
		if err := r.readBranch(branch, since); err != nil {
			return err
		}
	}
	return nil
}

// oldestOpenMission returns when the oldest open mission was created, or the zero time if none is open.
func (r *repoPoll) oldestOpenMission() (oldest time.Time) {
	for _, item := range r.view.Items {
		m := item.Current
		if m != nil && m.State.Open() && !m.CreatedAt.IsZero() && (oldest.IsZero() || m.CreatedAt.Before(oldest)) {
			oldest = m.CreatedAt
		}
	}
	return oldest
}

func (r *repoPoll) readBranch(branch Branch, since time.Time) error {
	exclude := r.tips[branch.Name]
	if r.isWorkspace() && exclude == "" {
		exclude = r.view.Head.Branch
	}
	for commit, err := range r.client.Commits(branch, exclude) {
		if err != nil {
			return err
		}
		r.readCommit(commit)
		if !commit.CommittedAt.After(since) {
			break
		}
	}
	r.tips[branch.Name] = branch.Commit
	return nil
}

func (r *repoPoll) readCommit(commit Commit) {
	if r.readCommits[commit.ID] {
		return
	}
	r.readCommits[commit.ID] = true
	actor := commit.AuthorName
	if commit.Author != (User{}) {
		actor = r.actor(commit.Author)
	}
	for _, task := range history.Completes(commit.Message) {
		line := history.Completion{Task: task, Commit: gitrepo.ID(commit.ID), Time: commit.AuthoredAt}
		r.completions = append(r.completions, completion{line, actor, commit.URL})
	}
}
