package localrun

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"control-mision/internal/base/backoff"
	"control-mision/internal/base/document"
	"control-mision/internal/core/command"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/message"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// A message reaches every kind of partner in the same way: the partner is stopped, and started again in the same folder
// and conversation, with the message.

// errSteered stops the partner or the checks for a message that the agent has not seen.
var errSteered = errors.New("a message came")

// A turn is one start of the partner.
type turn struct {
	runner.Job
	// inbox has the messages that are in its prompt, and told a digest of each section of that.
	inbox runs.Inbox
	told  []string
}

// nextTurn builds the prompt from the mission and the messages as they are now.
func (a *Attempt) nextTurn(ctx context.Context, past runs.Past, steered bool) (t turn, err error) {
	latest, err := a.readForPrompt(ctx)
	if err != nil {
		return t, err
	}
	t.inbox, err = runs.InboxOf(latest, a.Task, a.Agent)
	if err != nil {
		return t, err
	}
	t.Job, err = a.NewJob(ctx, a.View, latest, a.Profile, a.Backend, a.Dir, a.folder.Dir, a.Task.String(),
		a.Sections(past, t.inbox)...)
	if err != nil {
		return t, err
	}
	memory := t.Prompt
	instructions, err := a.instruct(ctx, &t.Job)
	if err != nil {
		return t, err
	}
	instructions = paragraphs(a.describeAttachments(), instructions)
	aboutMessages := a.aboutMessages(t.inbox, steered)
	t.Prompt = paragraphs(memory, aboutMessages, instructions)
	confine(&t.Job, a.folder.Sandbox())
	if c := a.conversation; c != nil {
		var changed []string
		changed, t.told = news(c, memory)
		c.FollowUp = paragraphs(a.aboutFollowUp(steered), paragraphs(changed...), aboutMessages, instructions)
		t.Conversation = &c.Conversation
		if t.Sandbox != nil {
			t.Sandbox.Sessions = c.Dir
		}
	}
	return t, nil
}

// aboutFollowUp starts the prompt of a conversation that goes on.
func (a *Attempt) aboutFollowUp(steered bool) string {
	b := &promptBuilder{rules: &a.View.Rules}
	b.add("Go on with your work. What you were told still holds, apart from the sections below, which are new or changed.")
	if !steered {
		b.add("Your folder is %s. It has been checked out again, so read a file again before you change it.", a.folder.Dir)
	}
	return b.String()
}

func (a *Attempt) aboutMessages(inbox runs.Inbox, steered bool) string {
	b := &promptBuilder{rules: &a.View.Rules}
	if steered {
		b.add(
			"You were stopped, to be given a new message. The folder is as you left it, and a command may have been cut short.",
		)
	}
	if len(inbox.Steering) > 0 {
		b.add(
			"Act on the messages to you about this step. Where they differ from the step or from each other, the newest holds.",
		)
	}
	if len(inbox.Questions) > 0 {
		b.add("If one asks something, answer it in your last message.")
	}
	return b.String()
}

// talk runs the partner until it has ended with every message seen. The result has the usage of all its turns.
func (a *Attempt) talk(ctx context.Context, past runs.Past, t turn) (runner.Result, error) {
	spent := runner.Usage{Known: true}
	for {
		result, err := a.runTurn(ctx, t)
		spent.Add(result.Usage)
		spent.Known = spent.Known && result.Usage.Known
		result.Usage = spent
		if err != nil && !errors.Is(err, errSteered) || err == nil && !a.hasUnseen(ctx, t.inbox.Steering) {
			return result, err
		}
		a.Dir.Logf("a message came, so %s goes on with it", a.Agent)
		t, err = a.nextTurn(ctx, past, true)
		if err != nil {
			return result, err
		}
	}
}

func (a *Attempt) runTurn(ctx context.Context, t turn) (result runner.Result, err error) {
	if t.Conversation != nil && t.Conversation.ID != "" {
		a.Dir.Logf("continuing the conversation")
	}
	err = a.untilSteered(ctx, t.inbox.Steering, func(ctx context.Context) (err error) {
		result, err = a.RunPartner(ctx, a.Dir, t.Job)
		return err
	})
	defer a.saveConversation()
	if t.Conversation != nil && (err == nil || !result.Continued) {
		// A partner that was stopped may not have stored a follow-up, which is then given again.
		a.conversation.Told = t.told
	}
	if err != nil {
		return result, err
	}
	a.record.Seen = append([]message.ID{}, t.inbox.Steering...)
	a.answerQuestions(ctx, t.inbox.Questions, result.Text)
	return result, nil
}

// answerQuestions replies with the agent's last words to those of some questions that it has not answered itself.
func (a *Attempt) answerQuestions(ctx context.Context, questions []message.ID, text string) {
	if len(questions) == 0 {
		return
	}
	inbox, err := runs.ReadInbox(ctx, a.Store, a.Task, a.Agent)
	for _, id := range inbox.Questions {
		if err == nil && slices.Contains(questions, id) {
			_, err = command.Do(ctx, a.Store, command.Request{
				Verb: command.DoReply, Caller: state.As(a.Agent), Target: string(id),
				Text: cmp.Or(document.Shorten(text, maxAnswer), a.View.Localize("Done.")),
			})
		}
	}
	if err != nil {
		a.Dir.Logf("a question stays open: %v", err)
	}
}

const maxAnswer = 4000

// hasUnseen is false if the messages cannot be read now. They are read again when the result is recorded.
func (a *Attempt) hasUnseen(ctx context.Context, seen []message.ID) bool {
	inbox, err := runs.ReadInbox(ctx, a.Store, a.Task, a.Agent)
	return err == nil && inbox.HasUnseen(seen)
}

// steerInterval is how often a run looks for a new commit of messages.
const steerInterval = 250 * time.Millisecond

// untilSteered does some work, and stops it with errSteered if a message comes that is not among those seen.
func (a *Attempt) untilSteered(ctx context.Context, seen []message.ID, work func(context.Context) error) error {
	workCtx, stop := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop(nil)
	watcher.Go(func() {
		var last gitrepo.ID
		for backoff.Sleep(workCtx, steerInterval) == nil {
			current := a.messagesVersion()
			if current == last {
				continue
			}
			inbox, err := runs.ReadInbox(workCtx, a.Store, a.Task, a.Agent)
			if err != nil {
				continue
			}
			last = current
			if inbox.HasUnseen(seen) {
				stop(errSteered)
			}
		}
	})
	err := work(workCtx)
	if err != nil && errors.Is(context.Cause(workCtx), errSteered) {
		return errSteered
	}
	return err
}

// messagesVersion is the committed tree of the mission's messages, which is much quicker to read than they are.
func (a *Attempt) messagesVersion() gitrepo.ID {
	ws := a.Store.Workspace
	head, _ := ws.Head() // what cannot be read now is read the next time
	entry, _ := ws.Find(head.Commit, workspace.MessagesDirOf(a.View.ByID[a.Task.Mission].Path))
	return entry.ID
}
