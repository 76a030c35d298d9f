package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

// This file takes in what happens to the pull request of a mission's own branch, and offer.go writes it.

// isInForge reports whether a mission's branch is pushed to a repository of the forge.
func (p *poll) isInForge(m *mission.Mission) bool {
	repo, _ := p.config.Repo(m.Repo) // one that is unknown has no name there
	return repo.Gitea != ""
}

// pullOf returns the newest pull request of a mission's branch, or nil.
func (p *poll) pullOf(m *mission.Mission) *Pull {
	repo, _ := p.config.Repo(m.Repo) // as above
	r := p.repo(repo.Gitea)
	if r == nil || m.Work == "" {
		return nil
	}
	pull := r.pulls[r.newestPulls[m.ID.Branch()]]
	if pull == nil || pull.Branch != m.ID.Branch() { // its branch has been renamed since
		return nil
	}
	return pull
}

// missionOfPull returns the mission whose own branch a pull request is of, or nil.
func (r *repoPoll) missionOfPull(pull *Pull) *mission.Mission {
	for _, m := range r.unmerged() {
		if r.pullOf(m) == pull {
			return m
		}
	}
	return nil
}

// unmerged lists the missions that have work for this repository which is not merged yet.
func (r *repoPoll) unmerged() (missions []*mission.Mission) {
	for _, it := range r.view.Items {
		m := it.Current
		if m == nil || it.Invalid() || m.Work == "" || !m.MergedAt.IsZero() {
			continue
		}
		if repo, _ := r.config.Repo(m.Repo); repo.Gitea == r.slug { // as above
			missions = append(missions, m)
		}
	}
	return missions
}

// wanted lists those of the unmerged missions that are not cancelled.
func (r *repoPoll) wanted() []*mission.Mission {
	return slices.DeleteFunc(r.unmerged(), func(m *mission.Mission) bool { return m.State == mission.Cancelled })
}

// followBranches records the merges of missions' pull requests, and gives back to the agent what is wrong with one.
func (r *repoPoll) followBranches(ctx context.Context) (err error) {
	anyOpen := false
	for _, m := range r.wanted() {
		pull := r.pullOf(m)
		switch {
		case pull == nil:
		case pull.Open:
			anyOpen = true
			err = cmp.Or(err, r.applyChangeRequests(ctx, m, pull))
			err = cmp.Or(err, r.applyFailedStatuses(ctx, r.view.Lookup(m.ID), pull))
		case pull.isMerged() && m.AwaitsMerge() && !hasNewerWork(m, pull):
			err = cmp.Or(err, r.applyBranchMerge(ctx, m, pull))
		}
	}
	if anyOpen {
		err = cmp.Or(err, r.applyConflicts(ctx))
	}
	return err
}

// hasNewerWork reports whether a mission was finished after its pull request was closed.
func hasNewerWork(m *mission.Mission, pull *Pull) bool {
	return !pull.Open && m.CompletedAt.After(cmp.Or(pull.MergedAt, pull.ClosedAt, pull.UpdatedAt))
}

// declinedPull returns the pull request of a mission's finished work, if a person has closed that without merging it.
func (p *poll) declinedPull(m *mission.Mission) *Pull {
	pull := p.pullOf(m)
	if pull == nil || pull.Open || pull.isMerged() || !m.AwaitsMerge() || hasNewerWork(m, pull) {
		return nil
	}
	return pull
}

func (r *repoPoll) applyBranchMerge(ctx context.Context, m *mission.Mission, pull *Pull) error {
	source := r.pullSource(pull, "merged")
	if r.isApplied(source) || r.view.Store.Local.Landing(m.ID).UnderWay() {
		return nil
	}
	if err := r.findMerger(pull); err != nil {
		return err
	}
	return r.applyAs(ctx, pull.MergedBy, command.Request{
		Target: string(m.ID), Event: &command.ExternalEvent{Source: source, Time: pull.MergedAt},
		Rule: func(c *command.Call) error {
			c.Merged(pull.URL)
			return nil
		},
	})
}

// roundsOf counts the times that a pull request has gone back to its agent for one kind of event.
func (r *repoPoll) roundsOf(pull *Pull, kind string) (rounds int) {
	prefix := r.pullSource(pull, kind, "")
	for source := range r.applied {
		if strings.HasPrefix(source, prefix) {
			rounds++
		}
	}
	return rounds
}

// applyFailedStatuses gives the agent the failures that the repository's own CI reports for its work. After as many
// rounds as an attempt has retries, it tells the owner instead.
func (r *repoPoll) applyFailedStatuses(ctx context.Context, m *mission.Mission, pull *Pull) error {
	if m == nil || !m.AwaitsMerge() || pull.Commit != m.Work {
		return nil
	}
	source := r.pullSource(pull, "ci", m.Work)
	told, err := r.findMarked(pull.Number, "ci "+m.Work)
	if err != nil || told != nil || r.isApplied(source) {
		return err
	}
	failures, err := r.client.FailedStatuses(m.Work)
	if err != nil || len(failures) == 0 {
		return err
	}
	rounds := r.roundsOf(pull, "ci")
	text := r.newPage()
	if rounds > r.view.Config.Retries {
		text.WriteString(mention(r.accountOf(m.Responsible())))
		text.line("The CI still fails after %d rounds, so the agent is not asked again. To ask it yourself, "+
			"comment `/mision rework` with what it should know.", rounds)
		return r.putComment(pull.Number, "ci "+m.Work, text.String())
	}
	text.paragraph("The repository's CI fails on this work. Make it pass. This is all that it reported:")
	for _, failure := range first(failures, maxListed) {
		text.line("- %s: %s %s", shortened(failure.Name), code(failure.Summary), shortened(failure.URL))
	}
	return r.apply(ctx, command.Request{
		Verb: command.DoRework, Caller: state.As(r.view.Coordinator()), Target: string(m.ID), Text: text.String(),
		Event: &command.ExternalEvent{Source: source, Time: r.core.Now()},
	})
}

// applyConflicts gives a subtask to each mission whose open pull request has come to conflict with its base.
func (r *repoPoll) applyConflicts(ctx context.Context) (err error) {
	for waiting := range coderepo.AwaitingMerge(ctx, r.view, false) {
		if waiting.Err != nil || waiting.Code.Gitea != r.slug {
			continue
		}
		offered := slices.DeleteFunc(slices.Clone(waiting.Missions), func(m *mission.Mission) bool {
			pull := r.pullOf(m)
			return pull == nil || !pull.Open || r.view.ByID[m.ID].Invalid()
		})
		version := fmt.Sprint(waiting.Version(), len(offered))
		if r.compared[waiting.Base] == version {
			continue
		}
		standings, err := waiting.Standings(ctx)
		if err != nil {
			return err
		}
		waiting.FindConflicts(ctx, standings, offered)
		for _, m := range offered {
			if standing := standings[m.ID]; standing != nil && len(standing.Conflicts) > 0 && !standing.Unsure {
				err = cmp.Or(err, r.applyConflict(ctx, m, mission.BaseProblem{Base: waiting.Base, Conflicts: standing.Conflicts}))
			}
		}
		if err != nil {
			return err
		}
		r.compared[waiting.Base] = version
	}
	return nil
}

func (r *repoPoll) applyConflict(ctx context.Context, m *mission.Mission, problem mission.BaseProblem) error {
	return r.apply(ctx, command.Request{
		Caller: state.As(r.view.Coordinator()), Target: string(m.ID),
		Event: &command.ExternalEvent{Source: r.pullSource(r.pullOf(m), "conflict", m.Work), Time: r.core.Now()},
		Rule: func(c *command.Call) (err error) {
			c.Subtask, err = c.AddUpdate(problem)
			return err
		},
	})
}
