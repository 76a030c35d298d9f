package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"control-mision/internal/core/control"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/runner"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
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

func (d *Dispatcher) consult(
	ctx context.Context, agent string, about mission.ID, turns []Turn, source string,
) (string, error) {
	c, err := d.Control.Consult(ctx, agent, about, turns[len(turns)-1].Text, source)
	if err != nil {
		return "", err
	}
	record := &control.RunRecord{Claim: c.Claim, Usage: runner.Usage{Known: true}}
	dir, err := newRunDir(d.Control.RunsDir(), c.Claim, nil)
	if err != nil {
		// Nothing was spent, and with no folder nobody would ever release the reservation.
		made, unsettled := d.Control.Settle(context.WithoutCancel(ctx), record)
		d.commits(made)
		return "", errors.Join(err, unsettled)
	}
	result, err := d.talk(ctx, c, dir, turns)
	record.Text, record.Model, record.Usage = strings.TrimSpace(result.Text), result.Model, result.Usage
	if err == nil && record.Text == "" {
		err = errors.New("it said nothing")
	}
	if err != nil && ctx.Err() == nil {
		err = &control.SyncError{
			Message: fmt.Sprintf("%s could not answer through %s: %v", c.Agent, c.Partner, err),
			Hint:    "mision partner test " + c.Partner,
		}
	}
	return record.Text, cmp.Or(err, d.settle(context.WithoutCancel(ctx), dir, record))
}

func (d *Dispatcher) talk(
	ctx context.Context, c *control.Consultation, dir *runDir, turns []Turn,
) (runner.Result, error) {
	unspent := runner.Result{Usage: runner.Usage{Known: true}}
	workDir := filepath.Join(dir.folder, "empty")
	if c.Mission != nil {
		folder, err := codeToRead(ctx, c)
		if err != nil {
			return unspent, err
		}
		defer folder.Release()
		workDir = folder.Dir
	} else if err := os.Mkdir(workDir, 0o700); err != nil {
		return unspent, err
	}
	job, err := d.baseJob(ctx, c.Survey, c.Profile, c.Backend, dir, workDir, string(c.Task.Mission))
	if err != nil {
		return unspent, err
	}
	// An answer that could ask in turn might never end.
	job.ReadOnly, job.Toolbox.Send = true, nil
	job.Prompt = c.Survey.Localize("Answer the last message. Change no file.\n")
	for _, turn := range turns {
		job.Prompt += fmt.Sprintf("\n%s: %s\n", turn.From, turn.Text)
	}
	return d.speak(ctx, dir, job)
}

// codeToRead returns a folder with a mission's code, for an answer about it.
func codeToRead(ctx context.Context, c *control.Consultation) (*workdir.Folder, error) {
	code, err := c.Survey.Code(c.Mission)
	if err != nil {
		return nil, err
	}
	defer code.Close()
	target := checkout.Target{Branch: c.Mission.ID.Branch(), Sparse: true}
	target.Commit, err = code.Tip(ctx, target.Branch, false)
	if err == nil && target.Commit == "" {
		_, target.Commit, err = code.Base(ctx, true)
	}
	if err != nil {
		return nil, err
	}
	folder, err := poolOf(c.Survey, code).Acquire(workdir.WithoutSetup)
	if err != nil {
		return nil, err
	}
	folder.Author = authorOf(c.Claim)
	if err := folder.Prepare(ctx, workdir.PrepareOptions{Target: target}); err != nil {
		folder.Release()
		return nil, err
	}
	return folder, nil
}

// Answer has the agent to whom a question is addressed reply to it. Each question gets one run, in any clone.
func (d *Dispatcher) Answer(ctx context.Context, question control.Message) error {
	text, err := d.consult(ctx, question.To, question.Mission, []Turn{{question.From, question.Body}},
		answerSource(question))
	if err != nil {
		return err
	}
	sent, err := d.Control.Do(ctx,
		control.Errand{Verb: control.DoReply, Caller: control.As(question.To), Target: string(question.ID), Text: text})
	if err == nil {
		d.commits(sent.Made)
	}
	return err
}

func answerSource(question control.Message) string { return "question/" + string(question.ID) }

// answerQuestions takes one question at a time for each agent.
func (d *Dispatcher) answerQuestions(ctx context.Context) error {
	s, err := d.Control.Survey(ctx)
	if err != nil || s.HeldError() != nil {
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
