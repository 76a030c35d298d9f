package localrun

import (
	"context"
	"io"
	"os/exec"
	"slices"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/runner"
	"control-mision/internal/execution/sandbox"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

// conversationCommand returns the program that continues the takeover's conversation, and its partner. The argv is nil
// if there is no such conversation in this folder, or no such program.
func (a *Attempt) conversationCommand() (argv []string, p *partner.Partner, err error) {
	if a.conversation == nil {
		a.conversation = a.prover.Pool.OpenConversation(a.record.Conversation)
	}
	c := a.conversation
	if c == nil {
		return nil, nil, nil
	}
	p = partner.Find(a.View.Partners, c.Speaker.Partner)
	if p == nil || !c.CanContinue(c.Speaker, a.folder) || c.Speaker.Kind != p.Kind {
		return nil, nil, nil
	}
	argv, err = runner.ResumeCommand(p, a.Store.Workspace.Root, c.ID)
	return argv, p, err
}

// resumeCommand is what a person types to continue the conversation. One that was held in a sandbox stays in it, with
// its files and whatever the agent wrote among them.
func (a *Attempt) resumeCommand() ([]string, error) {
	argv, _, err := a.conversationCommand()
	if argv != nil && a.conversation.Speaker.Sandboxed {
		return []string{"mision", "takeover", a.Task.String(), "--resume"}, nil
	}
	return argv, err
}

// Streams are those of a person's terminal.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Resume runs the agent's program for the person who has taken its subtask over, in its folder and its conversation.
func (h *Host) Resume(ctx context.Context, caller state.Caller, target string, terminal Streams) error {
	claimed, err := runs.TakeOver(ctx, h.Store, caller, target)
	if err != nil {
		return err
	}
	a, err := h.openByHand(ctx, claimed)
	if err != nil {
		return err
	}
	defer a.closeByHand()
	a.folder, err = a.lentFolder(ctx)
	if err != nil {
		return err
	}
	var argv []string
	var p *partner.Partner
	if a.folder != nil {
		argv, p, err = a.conversationCommand()
	}
	if err != nil {
		return err
	}
	if argv == nil {
		return mission.Refuse(
			i18n.Textf(`start your own agent in the folder, and give it the output of "mision show %s"`, a.Task),
			"%s has no conversation that can be continued by hand",
			a.Task,
		)
	}
	return a.runAtTerminal(context.WithoutCancel(ctx), argv, p, terminal) // Ctrl-C is the program's to act on
}

func (a *Attempt) runAtTerminal(ctx context.Context, argv []string, p *partner.Partner, terminal Streams) (err error) {
	program := sandbox.Command{Argv: argv, Dir: a.folder.Dir}
	if a.conversation.Speaker.Sandboxed {
		box := a.folder.Sandbox()
		if box == nil {
			return mission.Refuse(
				`"mision doctor" checks the set-up`,
				"its conversation was held in a sandbox, and there is none now",
			)
		}
		box.Partner, box.Sessions, box.Terminal = p, a.conversation.Dir, true
		path, err := exec.LookPath(argv[0])
		if err != nil {
			return err
		}
		program.Argv = slices.Concat([]string{path}, argv[1:])
		program.Env = runner.Environment(p, program.Dir)
		var done func() error
		program, done, err = box.Wrap(ctx, program)
		if err != nil {
			return err
		}
		defer done() //nolint:errcheck // a login that could not be saved stays in the conversation's folder
	}
	cmd := exec.CommandContext(ctx, program.Argv[0], program.Argv[1:]...)
	cmd.Dir, cmd.Env = program.Dir, program.Env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal.In, terminal.Out, terminal.Err
	return cmd.Run()
}
