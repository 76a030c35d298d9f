// Package consult asks an agent for words and not for work: an answer, a turn of a chat, or a plan. Each is a read-only
// run on this machine, within the budget.
package consult

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/localrun"
	"control-mision/internal/store/secret"
)

// A Consultant asks agents, through their partners.
type Consultant struct{ Host *localrun.Host }

// New returns a consultant with no log, for a command that prints the outcome itself.
func New(c *state.Store) Consultant {
	return Consultant{Host: localrun.NewHost(c, slog.New(slog.DiscardHandler))}
}

// A Turn is one thing said in a conversation.
type Turn struct {
	From string `json:"from"`
	Text string `json:"text"`
}

// Converse has an agent answer the last of some turns, through its partner and within the budget. It changes no file.
func (c Consultant) Converse(ctx context.Context, agent string, about mission.ID, turns []Turn) (string, error) {
	return c.ask(ctx, agent, about, turns, "", nil)
}

// ask reserves a budget, runs the agent, and records what it spent. A source, if given, is never asked for twice.
func (c Consultant) ask(
	ctx context.Context, agent string, about mission.ID, turns []Turn, source string, format *runner.Format,
) (string, error) {
	run, err := runs.Consult(ctx, c.Host.Store, agent, about, turns[len(turns)-1].Text, source)
	if err != nil {
		return "", err
	}
	record := &coderepo.RunRecord{Claim: run.Claim, Usage: runner.Usage{Known: true}}
	dir, err := localrun.NewDir(c.Host.Store.Local.RunsDir(), run.Claim, nil)
	if err != nil {
		// Nothing was spent, and with no folder nobody would ever release the reservation.
		commits, recordErr := runs.RecordResult(context.WithoutCancel(ctx), c.Host.Store, record)
		c.Host.Log.Commits(commits)
		return "", errors.Join(err, recordErr)
	}
	result, err := c.Host.Answer(ctx, run, dir, promptFor(run.View, turns), format)
	record.Text = strings.TrimSpace(result.Text)
	record.Model = result.Model
	record.Usage = result.Usage
	record.Sandbox = result.Sandbox
	if err == nil && record.Text == "" {
		err = errors.New("it said nothing")
	}
	if err != nil && ctx.Err() == nil {
		hint := i18n.Textf("mision partner test %s", run.Partner)
		if failure, ok := errors.AsType[*runner.Failure](err); ok && failure.Hint != "" {
			hint = i18n.Raw(failure.Hint)
		}
		err = &fault.External{
			Message: i18n.Textf("%s could not answer through %s: %v", run.Agent, run.Partner, err),
			Hint:    hint,
		}
	}
	recordErr := c.Host.RecordResult(context.WithoutCancel(ctx), dir, record)
	return record.Text, cmp.Or(err, recordErr)
}

func promptFor(s *state.View, turns []Turn) string {
	var prompt strings.Builder
	prompt.WriteString(s.Localize("Answer the last message. Change no file.\n"))
	for _, turn := range turns {
		fmt.Fprintf(&prompt, "\n%s: %s\n", turn.From, turn.Text)
	}
	return prompt.String()
}

// Answer has the agent to whom a question is addressed reply to it, knowing what the two have said before. Each question
// gets one run, in any clone. Why it failed is kept for whoever waits.
func (c Consultant) Answer(ctx context.Context, question state.Message) error {
	answering := c.Host.Store.Local.Answering(question.ID)
	defer answering.Begin()()
	err := c.reply(ctx, question)
	if err != nil && ctx.Err() == nil && !errors.Is(err, runs.ErrAnswered) {
		_, hint := fault.Explain(err)
		answering.Failure().Write(fault.External{Message: i18n.Of(err).Rewrite(secret.Mask), Hint: hint})
	}
	return err
}

func (c Consultant) reply(ctx context.Context, question state.Message) error {
	s, err := c.Host.Store.Read(ctx)
	if err != nil {
		return err
	}
	var earlier []state.Message
	s.Store.WithCache(func() { earlier, err = runs.Earlier(s, question) })
	if err != nil {
		return err
	}
	var turns []Turn
	for _, said := range append(earlier, question) {
		turns = append(turns, Turn{said.From, said.Body})
	}
	text, err := c.ask(ctx, question.To, question.Mission, turns, runs.AnswerSource(question), nil)
	if err != nil {
		return err
	}
	sent, err := command.Do(ctx, c.Host.Store,
		command.Request{Verb: command.DoReply, Caller: state.As(question.To), Target: string(question.ID), Text: text})
	if err == nil {
		c.Host.Log.Commits(sent.Commits)
	}
	return err
}
