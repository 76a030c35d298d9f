package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"control-mision/internal/control"
	"control-mision/internal/message"
	"control-mision/internal/mission"
	"control-mision/internal/runner"
)

// A Turn is one thing said in a conversation.
type Turn struct {
	From string `json:"from"`
	Text string `json:"text"`
}

// Converse has an agent answer the last of some turns, through its partner and within the budget. It changes no file.
func (d *Dispatcher) Converse(ctx context.Context, agent string, about mission.ID, turns []Turn) (string, error) {
	return d.consult(ctx, agent, about, turns, "")
}

func (d *Dispatcher) consult(ctx context.Context, agent string, about mission.ID, turns []Turn, source string) (string, error) {
	c, err := d.Control.Consult(ctx, agent, about, turns[len(turns)-1].Text, source)
	if err != nil {
		return "", err
	}
	dir, err := newRunDir(d.Control.RunsDir(), c.Claim, nil)
	if err != nil {
		return "", err
	}
	record := &control.RunRecord{Claim: c.Claim, Usage: runner.Usage{Known: true}}
	job, err := d.talk(ctx, c, dir, turns)
	if err == nil {
		var result runner.Result
		result, err = d.speak(ctx, dir, job)
		record.Text, record.Model, record.Usage = strings.TrimSpace(result.Text), result.Model, result.Usage
	}
	if err == nil && record.Text == "" {
		err = errors.New("it said nothing")
	}
	if err != nil && ctx.Err() == nil {
		err = &control.SyncError{Message: fmt.Sprintf("%s could not answer through %s: %v", c.Agent, c.Partner, err), Hint: "mision partner test " + c.Partner}
	}
	return record.Text, cmp.Or(err, d.settle(context.WithoutCancel(ctx), dir, record))
}

func (d *Dispatcher) talk(ctx context.Context, c *control.Consultation, dir *runDir, turns []Turn) (runner.Job, error) {
	if err := cmp.Or(lend(ctx, c, dir), os.MkdirAll(dir.workDir(), 0o700)); err != nil {
		return runner.Job{}, err
	}
	job, err := d.baseJob(ctx, c.Survey, c.Profile, c.Backend, dir, string(c.Task.Mission))
	// An answer that could ask in turn might never end.
	job.ReadOnly, job.Toolbox.Send = true, nil
	job.Prompt = c.Survey.Say("Responde al último mensaje. No cambies ningún archivo.\n", "Answer the last message. Change no file.\n")
	for _, turn := range turns {
		job.Prompt += fmt.Sprintf("\n%s: %s\n", turn.From, turn.Text)
	}
	return job, err
}

// lend gives an answer about a mission a copy of its code to read.
func lend(ctx context.Context, c *control.Consultation, dir *runDir) error {
	if c.Mission == nil {
		return nil
	}
	code, err := c.Survey.Code(c.Mission)
	if err != nil {
		return err
	}
	defer code.Close()
	tip, err := code.Tip(ctx, c.Mission.ID.Branch(), false)
	if err == nil && tip == "" {
		_, tip, err = code.Base(ctx, true)
	}
	if err != nil {
		return err
	}
	return cloneOf(dir).Create(ctx, code.Repo, c.Mission.ID.Branch(), tip)
}

// Answer has the agent to whom a question is addressed reply to it. Each question gets one run, in any clone.
func (d *Dispatcher) Answer(ctx context.Context, question control.Message) error {
	text, err := d.consult(ctx, question.To, question.Mission, []Turn{{question.From, question.Body}}, answerSource(question))
	if err != nil {
		return err
	}
	sent, err := d.Control.Reply(ctx, question.To, string(question.ID), text)
	if err == nil {
		d.commits(sent.Made)
	}
	return err
}

func answerSource(question control.Message) string { return "question/" + string(question.ID) }

// answerQuestions takes one question at a time for each agent.
func (d *Dispatcher) answerQuestions(ctx context.Context) error {
	s, err := d.Control.Survey(ctx)
	if err != nil || d.Control.Held(s) != nil {
		return err
	}
	unread, err := d.Control.Unanswered(ctx, s, d.Only, answerSource)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, question := range unread {
		if question.Kind != message.Question || d.answering[question.To] || len(d.answering) >= s.Config.Concurrency.Total {
			continue
		}
		d.answering[question.To] = true
		d.work.Go(func() {
			err := d.Answer(ctx, question)
			if err != nil && !errors.Is(err, control.ErrAnswered) {
				d.tell(ctx, err)
			}
			d.mu.Lock()
			delete(d.answering, question.To)
			d.mu.Unlock()
			if err == nil {
				d.Wake()
			}
		})
	}
	return err
}
