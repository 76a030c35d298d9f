package localrun

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/command"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/process"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/rules/plan"
	"control-mision/internal/rules/prompt"
)

// readForPrompt reads all of the workspace that a prompt is made from.
func (h *Host) readForPrompt(ctx context.Context) (*state.View, error) {
	return h.Store.ReadScope(ctx, state.Scope{Library: true})
}

// NewJob returns what every run has: the system prompt, the agent's runtime and the limits. s is the view of the run's
// claim, and latest comes from readForPrompt. about is the id of the mission or the subtask, if any. Its working memory
// starts the job's Prompt, to which the caller adds what it asks.
func (h *Host) NewJob(
	ctx context.Context, s, latest *state.View, profile *agent.Agent, p *partner.Partner, dir *Dir, workDir, about string,
	known ...prompt.Section,
) (runner.Job, error) {
	request := runs.PromptRequest{Agent: profile.Name, Task: about, View: latest, Workdir: workDir, Partner: p}
	request.Limit = runner.PromptRoom(p) * 3 / 4 // the rest is for how to finish, and a diff to review
	if about != "" {
		ref := mission.ParseRef(about)
		unread, err := latest.Messages(state.MailFilter{To: profile.Name, Mission: string(ref.Mission), Unread: true})
		if err != nil {
			return runner.Job{}, err
		}
		// A step's own messages are in a section of their own.
		unread = slices.DeleteFunc(
			unread,
			func(m state.Message) bool { return ref.Subtask != "" && m.Subtask == ref.Subtask },
		)
		request.Memory = slices.Concat(unreadSection(s, unread), known)
	}
	system, err := runs.BuildPrompt(ctx, h.Store, request)
	if err != nil {
		return runner.Job{}, err
	}
	if system.Overflow > 0 {
		return runner.Job{}, &agentError{
			text: i18n.Textf("The prompt is %d bytes too long for the %d tokens of context of %s. "+
				"Shorten the mission, or raise context_tokens.", system.Overflow, p.ContextTokens, p.Name),
		}
	}
	for _, warning := range system.Warnings {
		dir.Logf("%s", warning)
	}
	if len(system.SkillsLeftOut) > 0 {
		dir.Logf("skills not offered, as they need commands that this run cannot use: %s",
			strings.Join(system.SkillsLeftOut, ", "))
	}
	root := h.Store.Workspace.Root
	job := runner.Job{
		Partner: p, Root: root, Dir: workDir, Scratch: dir.scratch(),
		MaxTurns: profile.Runtime.MaxTurns, Tools: profile.Runtime.Tools, Timeout: s.Config.Timeouts.Attempt,
		Silence: s.Config.Timeouts.Silence,
		Env: []string{state.ActorVariable + "=" + profile.Name, state.RunVariable + "=" + dir.Claim.Run,
			state.WorkspaceVariable + "=" + root, "MISION_TASK=" + about},
		Toolbox: runner.Toolbox{
			ReadDoc: func(name, section string) (string, error) {
				doc, err := h.Store.ReadDoc(name, section)
				return doc.Text, err
			},
			Send: func(to, text string) error {
				_, err := command.Do(ctx, h.Store, command.Request{
					Verb: command.DoSend, Caller: state.As(profile.Name), Target: about,
					Message: message.Message{To: to, Kind: message.Question, Body: text},
				})
				return err
			},
		},
	}
	job.System, job.Prompt = system.Split()
	// A model's name means something only to the partner that it was written for.
	if profile.Runtime.Partner == "" || profile.Runtime.Partner == p.Name {
		job.Model = profile.Runtime.Model
	}
	if h.program != "" {
		job.Env = append(job.Env, "PATH="+h.binDir(dir)+string(filepath.ListSeparator)+os.Getenv("PATH"))
	}
	return job, nil
}

// The MCP tools that each kind of run is offered. A model pays for a definition on every turn, so a step does not get
// those about other missions, whose commands it can still run.
var (
	readingTools      = []string{"list_missions", "read_mission", "read_messages", "read_doc"}
	stepTools         = []string{"read_mission", "read_messages", "read_doc", "send_message", "add_task", "block_task"}
	coordinationTools = append([]string{"list_missions", "create_mission"}, stepTools...)
)

// mcpServer is the command line of a run's MCP server, or nil if this program's path is unknown.
func (h *Host) mcpServer(tools []string) []string {
	if h.program == "" {
		return nil
	}
	return []string{h.program, "mcp", "--tools", strings.Join(tools, ",")}
}

// paragraphs joins the parts of a prompt.
func paragraphs(texts ...string) string {
	var kept []string
	for _, text := range texts {
		if text != "" {
			kept = append(kept, strings.TrimSpace(text))
		}
	}
	return strings.Join(kept, "\n\n")
}

// PlanFormat holds a job's answer to being a usable plan.
func PlanFormat(in plan.CheckOptions) *runner.Format {
	return &runner.Format{Schema: plan.Schema(in), Check: func(answer string) string {
		if _, _, err := plan.Read(answer, in); err != nil {
			return plan.RepairRequest(in.Rules, plan.Explain(err))
		}
		return ""
	}}
}

// binDir returns a directory with a link to this program, so that "mision" is found whatever the executable is called.
// Where no link can be made, it returns the program's own directory.
func (h *Host) binDir(dir *Dir) string {
	bin := filepath.Join(dir.scratch(), "bin")
	err := os.MkdirAll(bin, 0o700)
	if err == nil {
		err = os.Symlink(h.program, filepath.Join(bin, "mision"+filepath.Ext(h.program)))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) { // a run that is steered makes a second job
		return filepath.Dir(h.program)
	}
	return bin
}

// unreadSection lists unread messages for a prompt. It leaves out agents' orders, which only repeat the task.
func unreadSection(s *state.View, unread []state.Message) []prompt.Section {
	section := prompt.Section{Title: s.Localize("Unread messages"), Source: "mensajes"}
	for _, m := range unread {
		if m.Kind != message.Order || !s.IsAgent(m.From) {
			text := strings.Join(strings.Fields(strings.Join([]string{m.Context, m.Expectation, m.Block, m.Request, m.Body},
				" ")), " ")
			section.Entries = append(section.Entries, prompt.Entry{Text: s.Localize("%s (%s): %s", m.From, m.Kind, text)})
		}
	}
	if len(section.Entries) == 0 {
		return nil
	}
	return []prompt.Section{section}
}

// RunPartner runs a job, kills all that it left running, and records the partner's health.
func (h *Host) RunPartner(ctx context.Context, dir *Dir, job runner.Job) (runner.Result, error) {
	job.Started = func(pid int) {
		_ = writeJSON(dir.pidPath(), pid) // without it, an orphan is found by its environment
	}
	dir.Logf("%s is at work", job.Partner.Name) // this ends the setup's output
	result, err := h.runWithSocket(ctx, dir, job)
	process.KillMarked(state.RunVariable+"="+dir.Claim.Run, 0)
	if failure, _ := errors.AsType[*runner.Failure](err); partnerUnavailable(err) {
		schedule.StartCooldown(h.Store, job.Partner.Name, err.Error(), failure.ResetsAt)
	} else if err == nil {
		schedule.EndCooldown(h.Store, job.Partner.Name)
	}
	return result, err
}

// partnerUnavailable reports whether any job would have failed alike: the partner is offline, out of quota or
// not set up.
func partnerUnavailable(err error) bool {
	failure, ok := errors.AsType[*runner.Failure](err)
	return ok && slices.Contains([]runner.Cause{runner.Missing, runner.Offline, runner.Quota, runner.Auth, runner.Model},
		failure.Cause)
}
