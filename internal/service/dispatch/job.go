package dispatch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/core/control"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/rules/prompt"
)

// baseJob is what every run has: the assembled prompt, the agent's runtime, and the limits.
func (d *Dispatcher) baseJob(
	ctx context.Context, s *control.Survey, who *agent.Agent, p *partner.Partner, dir *runDir, workDir, about string,
) (runner.Job, error) {
	request := control.PromptRequest{Agent: who.Name, Task: about, Workdir: workDir}
	request.Limit = runner.PromptRoom(p) * 3 / 4 // the rest is for the task itself
	if about != "" {
		unread, err := d.Control.Inbox(ctx,
			control.MailFilter{To: who.Name, Mission: string(mission.ParseRef(about).Mission), Unread: true})
		if err != nil {
			return runner.Job{}, err
		}
		request.Memory = mailSection(s, unread)
	}
	system, err := d.Control.Prompt(ctx, request)
	if err != nil {
		return runner.Job{}, err
	}
	if system.Overflow > 0 {
		return runner.Job{}, &fault{
			text: fmt.Sprintf(
				"The prompt is %d bytes too long for the %d tokens of context of %s. Shorten the mission, or raise context_tokens.",
				system.Overflow,
				p.ContextTokens,
				p.Name,
			),
		}
	}
	root := d.Control.Workspace().Root
	job := runner.Job{
		Partner: p, Root: root, Dir: workDir, Scratch: dir.scratch(), System: system.Text,
		MaxTurns: who.Runtime.MaxTurns, Tools: who.Runtime.Tools, Timeout: s.Config.Timeouts.Attempt,
		Silence: s.Config.Timeouts.Silence,
		Env: []string{control.ActorVariable + "=" + who.Name, control.RunVariable + "=" + dir.claim.Run,
			control.WorkspaceVariable + "=" + root, "MISION_TASK=" + about},
		Toolbox: runner.Toolbox{
			ReadDoc: func(name, section string) (string, error) {
				doc, err := d.Control.ReadDoc(name, section)
				return doc.Text, err
			},
			Send: func(to, text string) error {
				_, err := d.Control.Do(ctx, control.Errand{
					Verb: control.DoSend, Caller: control.As(who.Name), Target: about,
					Message: message.Message{To: to, Kind: message.Question, Body: text},
				})
				return err
			},
		},
	}
	// A model's name means something only to the partner that it was written for.
	if who.Runtime.Partner == "" || who.Runtime.Partner == p.Name {
		job.Model = who.Runtime.Model
	}
	if d.Program != "" {
		// A link, so that "mision" is found whatever the executable is called.
		bin := filepath.Join(dir.scratch(), "bin")
		if os.Mkdir(bin, 0o700) != nil || os.Symlink(d.Program, filepath.Join(bin, "mision"+filepath.Ext(d.Program))) != nil {
			bin = filepath.Dir(d.Program)
		}
		job.Env, job.MCP = append(job.Env, "PATH="+bin+string(filepath.ListSeparator)+os.Getenv("PATH")),
			[]string{d.Program, "mcp"}
	}
	return job, nil
}

// mailSection leaves out the orders, which say what the task itself does.
func mailSection(s *control.Survey, unread []control.Message) []prompt.Section {
	section := prompt.Section{Title: s.Localize("Unread messages"), Source: "mensajes"}
	for _, m := range unread {
		if m.Kind != message.Order || !s.IsAgent(m.From) {
			text := strings.Join(strings.Fields(strings.Join([]string{m.Context, m.Expectation, m.Block, m.Request, m.Body},
				" ")), " ")
			section.Entries = append(section.Entries, prompt.Entry{Text: fmt.Sprintf("%s (%s): %s", m.From, m.Kind, text)})
		}
	}
	if len(section.Entries) == 0 {
		return nil
	}
	return []prompt.Section{section}
}

// speak runs a partner, ends all that it left running, and notes how the partner is.
func (d *Dispatcher) speak(ctx context.Context, dir *runDir, job runner.Job) (runner.Result, error) {
	job.Started = func(pid int) {
		_ = writeJSON(filepath.Join(dir.path, "pid"), pid)
	} // without it, an orphan is found by its environment
	result, err := runner.Run(ctx, job)
	runner.KillMarked(control.RunVariable+"="+dir.claim.Run, 0)
	if partnersFault(err) {
		d.Control.NoteHealth(job.Partner.Name, err.Error())
	} else if err == nil {
		d.Control.NoteHealth(job.Partner.Name, "")
	}
	return result, err
}

// partnersFault reports whether a failure would have met any work: the partner is away, spent or not set up.
func partnersFault(err error) bool {
	failure, ok := errors.AsType[*runner.Failure](err)
	return ok && slices.Contains([]runner.Cause{runner.Missing, runner.Offline, runner.Quota, runner.Auth, runner.Model},
		failure.Cause)
}
