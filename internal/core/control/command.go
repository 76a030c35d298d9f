package control

import (
	"context"
	"fmt"
	"slices"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// An Outcome is what a command did.
type Outcome struct {
	Mission Mission
	// Task is set by a command on a subtask.
	Task     *Task
	Made     []Made
	Warnings document.Diagnostics
}

// An Action is a command's own step. It returns the subtask that the command was about, if any.
type Action func(*mission.Machine) (mission.SubtaskID, error)

// Apply runs a command on a mission, in the name of an actor or else of git's user.
func (c *Control) Apply(ctx context.Context, as, id string, act func(*mission.Machine) error) (*Outcome, error) {
	return c.commandOn(ctx, as, mission.ID(id), func(s *Survey, _ actor) (*Item, Action, error) {
		it, err := s.Mission(id)
		return it, func(mc *mission.Machine) (mission.SubtaskID, error) { return "", act(mc) }, err
	})
}

// ApplyTask is Apply for "ID/SUB".
func (c *Control) ApplyTask(
	ctx context.Context, as, task string, act func(*mission.Machine, mission.SubtaskID) error,
) (*Outcome, error) {
	ref := mission.ParseRef(task)
	return c.commandOn(ctx, as, ref.Mission, func(s *Survey, _ actor) (*Item, Action, error) {
		it, err := s.Mission(string(ref.Mission))
		return it, func(mc *mission.Machine) (mission.SubtaskID, error) {
			// A pending approval may have only just given the mission its subtasks.
			sub, err := findSubtask(mc.Mission(), ref.Subtask)
			if err != nil {
				return "", err
			}
			return sub.ID, act(mc, sub.ID)
		}, err
	})
}

// Set changes a key of "ID" or of "ID/SUB".
func (c *Control) Set(ctx context.Context, as, target, key, value string) (*Outcome, error) {
	if mission.ParseRef(target).Subtask == "" {
		return c.Apply(ctx, as, target, func(mc *mission.Machine) error { return mc.Set("", key, value) })
	}
	return c.ApplyTask(ctx, as, target, func(mc *mission.Machine, sub mission.SubtaskID) error {
		return mc.Set(sub, key, value)
	})
}

// Add appends a subtask to a mission.
func (c *Control) Add(ctx context.Context, as, id string, sub mission.Subtask) (*Outcome, error) {
	return c.commandOn(ctx, as, mission.ID(id), func(s *Survey, _ actor) (*Item, Action, error) {
		it, err := s.Mission(id)
		return it, func(mc *mission.Machine) (mission.SubtaskID, error) { return mc.Add(sub) }, err
	})
}

// Next starts the actor's best ready subtask. The outcome is nil if there is none.
func (c *Control) Next(ctx context.Context, as string) (*Outcome, error) {
	return c.command(ctx, as, func(s *Survey, by actor) (*Item, Action, error) {
		ready := s.Ready(by.name)
		if len(ready) == 0 {
			return nil, nil, nil
		}
		sub := ready[0].ID
		return s.byID[ready[0].Mission], func(mc *mission.Machine) (mission.SubtaskID, error) {
			return sub, mc.StartTask(sub)
		}, nil
	})
}

// command chooses a mission and acts on it, both under the write lock.
func (c *Control) command(ctx context.Context, as string, choose chooser) (*Outcome, error) {
	return c.commandOn(ctx, as, "", choose)
}

type chooser func(*Survey, actor) (*Item, Action, error)

// commandOn is command for one that names its mission, and so may do without reading the others.
func (c *Control) commandOn(ctx context.Context, as string, id mission.ID, choose chooser) (out *Outcome, err error) {
	tries := 0
	attempt := func(s *Survey) error {
		by, err := c.caller(s, as)
		if err != nil {
			return err
		}
		it, act, err := choose(s, by)
		if err == nil && it != nil && it.Invalid() {
			err = &InvalidError{fmt.Sprintf("%s is frozen until its file is mended", it.ID()), it.Findings.Errors()}
		}
		tries++
		if err != nil && tries < 8 && s.beingSaved(it) {
			return gitrepo.ErrMoved
		}
		if err != nil || it == nil {
			return err
		}
		p, err := c.catchUp(ctx, s, it)
		if err != nil {
			return err
		}
		out, err = c.perform(ctx, s, p, p.file.Mission, order{by: by, act: act})
		return err
	}
	err = c.writeGuarded(ctx, func() error {
		c.ws.Prepare()
		s, err := c.usable(c.surveyOf(ctx, id))
		if err != nil {
			return err
		}
		if reason := c.unwritable(s.Head); reason != nil {
			return reason
		}
		if err := attempt(s); !s.narrow || !needsAll(err) {
			return err
		}
		s, err = c.writable(ctx)
		if err != nil {
			return err
		}
		return attempt(s)
	})
	return out, err
}

func (c *Control) writable(ctx context.Context) (*Survey, error) {
	s, err := c.usable(c.survey(ctx, workspace.RuleKinds))
	if err != nil {
		return nil, err
	}
	if reason := c.unwritable(s.Head); reason != nil {
		return nil, reason
	}
	return s, nil
}

// beingSaved reports whether a file may be invalid or missing only because an editor is halfway through saving it.
func (s *Survey) beingSaved(it *Item) bool {
	if it == nil {
		return len(s.gone) > 0
	}
	return time.Since(it.Modified()) < 50*time.Millisecond ||
		slices.ContainsFunc(it.Findings, func(d document.Diagnostic) bool { return d.Code == codeChanging })
}

// catchUp plans what the daemon would have done by now: the pending edit, and all that follows.
func (c *Control) catchUp(ctx context.Context, s *Survey, it *Item) (*plan, error) {
	now := c.Now()
	if len(s.heldTimeouts(it.Current, c.horizon(s, now), now)) > 0 {
		if err := c.pullForTimers(ctx, s); err != nil {
			return nil, err
		}
	}
	return c.catchUpAt(ctx, s, it, now)
}

func (c *Control) catchUpAt(ctx context.Context, s *Survey, it *Item, now time.Time) (*plan, error) {
	prev, err := c.earlier(ctx, s, it, nil)
	if err != nil {
		return nil, err
	}
	creator, err := c.creator(ctx, s, it)
	if err != nil {
		return nil, err
	}
	p, err := c.open(s, it)
	if err != nil {
		return nil, err
	}
	env := c.env(s, creator)
	env.Now = now
	return p, c.addSteps(s, p, mission.Advance(prev, it.Current, env))
}

// An order is an action, and on whose word it is taken.
type order struct {
	by  actor
	act Action
	// source is set for an outside fact which, like a hand edit, may draw warnings.
	source string
	// trailers and files go in the order's own commit. A file is new unless the plan has seen it.
	trailers []history.Trailer
	files    []gitrepo.Change
	// proved is set for the outcome of a run, which is a fact too.
	proved bool
}

// perform adds to a plan an order's step and what follows from it, and lands it.
func (c *Control) perform(ctx context.Context, s *Survey, p *plan, m *mission.Mission, o order) (*Outcome, error) {
	var prev *mission.Mission
	if p.file != nil {
		prev = m
	}
	s.Board.Put(m.ID, m)
	mc := mission.NewMachine(m, c.env(s, o.by.name))
	sub, err := o.act(mc)
	if err != nil {
		return nil, err
	}
	s.Board.Put(m.ID, mc.Mission())
	findings := mission.Check(prev, mc.Mission(), &s.Rules, s.Board)
	if o.source != "" || o.proved {
		findings = slices.DeleteFunc(findings, func(f mission.Finding) bool { return f.Severity != document.Error })
	}
	if refusal := mission.RefusalFor(findings); refusal != nil {
		return nil, refusal
	}
	caughtUp, own := len(p.commits), len(mc.Steps())
	if o.source != "" && own == 0 {
		p.add(history.Record{
			Mission: m.ID, Transition: mission.Transition{Subtask: sub}, Summary: "nothing to change for " + o.source,
		}, o.by)
	}
	mc.Follow(prev)
	if err := s.guard(o, m, mc.Steps(), own); err != nil {
		return nil, err
	}
	// A report that a later step writes counts this run too, so the trailers go on as the commit is planned.
	p.trailers = o.trailers
	if o.source != "" && own == 0 {
		p.annotate(caughtUp, history.Trailer{Key: history.Source, Value: o.source})
	} else if o.source != "" {
		p.trailers = append(p.trailers, history.Trailer{Key: history.Source, Value: o.source})
	}
	if err := c.addSteps(s, p, mc.Steps()); err != nil {
		return nil, err
	}
	for _, file := range o.files {
		if _, seen := p.seen[file.Path]; !seen {
			p.seen[file.Path] = c.ws.ReadFile(file.Path).Data
		}
		p.commits[caughtUp].Changes = append(p.commits[caughtUp].Changes, file)
	}
	if s.narrow && s.Board.LoadWasRead() {
		return nil, errNarrow
	}
	out := &Outcome{Mission: s.view(p.path, p.file.Mission)}
	out.Made, err = c.landOwn(ctx, s, p, caughtUp, o.by)
	if err != nil {
		return nil, err
	}
	if found := out.Mission.Subtask(sub); found != nil {
		out.Task = newTask(out.Mission.Mission, found)
	}
	findings = slices.DeleteFunc(findings, func(f mission.Finding) bool { return f.Subtask != sub })
	out.Warnings = slices.Concat(c.lock.warnings, p.warnings(), p.file.Locate(findings).In(p.path))
	return out, nil
}

// annotate adds trailers to one of a plan's commits.
func (p *plan) annotate(i int, trailers ...history.Trailer) {
	p.records[i].More = append(p.records[i].More, trailers...)
	p.commits[i].Message = p.records[i].Message()
}
