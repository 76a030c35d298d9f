package control

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/history"
)

// A Fact is something that happened outside, such as a pull request being merged. It acts once, in any clone.
type Fact struct {
	// Source names it for ever.
	Source string
	Time   time.Time
	Actor  string
	Target mission.Ref
	Act    func(*mission.Machine, mission.SubtaskID) error
}

// ErrNotYet means that a fact's mission or subtask is missing or frozen. The fact may act later.
var ErrNotYet = errors.New("there is no such mission or subtask yet, or its file is invalid")

func hasSource(r history.Record) bool {
	return slices.ContainsFunc(r.More, func(t history.Trailer) bool { return t.Key == history.Source })
}

// Sources maps the facts that have acted to their missions.
func (c *Control) Sources(ctx context.Context) (map[string]mission.ID, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.updateSources(ctx)
	return maps.Clone(c.sources.Acted), err
}

func (c *Control) updateSources(ctx context.Context) error {
	head, err := c.ws.Head()
	if err != nil {
		return err
	}
	return c.sources.Update(ctx, c.ws.Repo, head.Commit)
}

// Lookup finds a mission by its whole id. It is nil if there is none that can be acted on.
func (s *Survey) Lookup(id mission.ID) *mission.Mission {
	if it := s.byID[id]; it != nil && !it.Invalid() {
		return it.Current
	}
	return nil
}

// fresh is write for a fact: it does nothing if the fact has acted, or while the daemon would not commit.
func (c *Control) fresh(ctx context.Context, source string, do func(*Survey) error) error {
	return c.write(ctx, func() error {
		s, err := c.writable(ctx)
		if err != nil {
			return err
		}
		if reason := c.held(s); reason != nil {
			return reason
		}
		if err := c.updateSources(ctx); err != nil {
			return err
		}
		if _, acted := c.sources.Acted[source]; acted {
			return nil
		}
		return do(s)
	})
}

// Observe acts on a fact. One that changes nothing is still recorded, by an
// empty commit, or it would act after someone had put the subtask back.
func (c *Control) Observe(ctx context.Context, f Fact) (made []Made, err error) {
	err = c.fresh(ctx, f.Source, func(s *Survey) error {
		if s.Lookup(f.Target.Mission) == nil {
			return ErrNotYet
		}
		it := s.byID[f.Target.Mission]
		p, err := c.catchUp(ctx, s, it)
		if err != nil {
			return err
		}
		if f.Target.Subtask != "" && p.file.Subtask(f.Target.Subtask) == nil {
			return ErrNotYet
		}
		overruled, err := s.overruled(ctx, it, f)
		if err != nil {
			return err
		}
		out, err := c.perform(ctx, s, p, p.file.Mission,
			order{by: c.actor(&s.Rules, f.Actor), source: f.Source, act: func(mc *mission.Machine) (mission.SubtaskID, error) {
				if overruled {
					return f.Target.Subtask, nil
				}
				return f.Target.Subtask, f.Act(mc, f.Target.Subtask)
			}})
		if err == nil {
			made = out.Made
		}
		return err
	})
	return made, err
}

// overruled reports whether someone has decided otherwise since a fact, as they may have while no daemon was looking.
func (s *Survey) overruled(ctx context.Context, it *Item, f Fact) (bool, error) {
	decisions := []mission.Event{mission.Block, mission.Unblock, mission.Cancel, mission.Reopen, mission.Assign}
	newer := map[string]bool{}
	for rev, err := range s.ws.Log(ctx, s.Head.Commit, it.Path) {
		if err != nil {
			return false, err
		}
		if !rev.Time.After(f.Time) {
			break
		}
		newer[string(rev.ID)] = history.ParseTrailers(rev.Message)[history.Source] == ""
	}
	if len(newer) == 0 {
		return false, nil
	}
	for e, err := range s.history.Of(ctx, s.Head.Commit, it.Path) {
		if err != nil || !e.Time.After(f.Time) {
			return false, err
		}
		if newer[string(e.Commit)] && e.Subtask == f.Target.Subtask && e.Actor != s.Coordinator() && e.To != "" &&
			slices.Contains(decisions, e.Event) {
			return true, nil
		}
	}
	return false, nil
}

// A Request is a mission asked for outside, as in an issue. Its id and its time come from its cause, so two clones make the same file.
type Request struct {
	Source string
	ID     mission.ID
	Time   time.Time
	Actor  string
	Draft
}

// Receive creates a requested mission, once. A value that cannot be read is left out, and returned as a remark.
func (c *Control) Receive(ctx context.Context, r Request) (made []Made, remarks []string, err error) {
	err = c.fresh(ctx, r.Source, func(s *Survey) error {
		if s.byID[r.ID] != nil {
			return mission.Refuse("rename that mission's folder", "there is already a mission %s", r.ID)
		}
		draft := r.Draft
		remarks = nil
		for key, value := range map[string]*string{
			"prioridad": &draft.Priority, "deadline": &draft.Deadline, "flujo": &draft.Workflow,
		} {
			err := new(mission.Mission).Set(key, *value, s.Config.Calendar)
			if key == "flujo" && *value != "" && s.Workflow(*value) == nil {
				err = mission.Refuse("", "there is no workflow %s", document.Quote(*value))
			}
			if err != nil {
				*value, remarks = "", append(remarks, err.Error())
			}
		}
		slices.Sort(remarks)
		m, err := draft.mission(r.ID, s)
		if err != nil {
			return err
		}
		m.CreatedAt = r.Time.UTC().Truncate(time.Second)
		out, err := c.perform(ctx, s, newPlan(missionPath(m.ID), nil), m, order{
			by: c.actor(&s.Rules, r.Actor), source: r.Source,
			act: draft.create,
		})
		if err == nil {
			made = out.Made
		}
		return err
	})
	return made, remarks, err
}

// CompletionFact is the fact of a commit that says "Completes: ID/SUB". The link becomes the result.
func CompletionFact(c history.Completion, actor, link string) Fact {
	return Fact{Source: c.Source(), Time: c.Time, Actor: actor, Target: c.Task,
		Act: func(mc *mission.Machine, sub mission.SubtaskID) error {
			mc.PullRequest(sub, link).Merged()
			return nil
		}}
}

// completeByCommits acts on the "Completes" lines of the workspace's own branch.
func (c *Control) completeByCommits(ctx context.Context) (made []Made, err error) {
	c.mu.Lock()
	err = c.updateSources(ctx)
	waiting := slices.DeleteFunc(slices.Clone(c.sources.Completions), func(done history.Completion) bool {
		return c.sources.Acted[done.Source()] != ""
	})
	c.mu.Unlock()
	if err != nil || len(waiting) == 0 {
		return nil, err
	}
	s, err := c.Survey(ctx)
	if err != nil {
		return nil, err
	}
	for _, done := range waiting {
		if s.Lookup(done.Task.Mission).Subtask(done.Task.Subtask) == nil {
			continue
		}
		more, err := c.Observe(ctx, CompletionFact(done, nameOf(&s.Rules, done.Author), "commit "+string(done.Commit)))
		made = append(made, more...)
		if err != nil && !errors.Is(err, ErrNotYet) {
			return made, err
		}
	}
	return made, nil
}
