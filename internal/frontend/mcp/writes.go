package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"control-mision/internal/base/document"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/localrun"
)

// A writeResult is what a model needs to go on: the commits, and the thing that they were about.
type writeResult struct {
	Commits  []string             `json:"commits"`
	Mission  mission.ID           `json:"mision,omitempty"`
	State    mission.State        `json:"estado,omitempty"`
	Task     *state.Task          `json:"subtarea,omitempty"`
	Message  message.ID           `json:"mensaje,omitempty"`
	Warnings document.Diagnostics `json:"warnings,omitempty"`
	Note     string               `json:"note,omitempty"`
}

func (s *Server) do(ctx context.Context, request command.Request) (writeResult, error) {
	request.Caller = state.As(s.As)
	done, err := localrun.NewHost(s.Store, slog.New(slog.DiscardHandler)).CompleteTakeover(ctx, request, io.Discard)
	if done == nil && err == nil {
		done, err = command.Do(ctx, s.Store, request)
	}
	if err != nil {
		return writeResult{}, err
	}
	return summarize(done), nil
}

func summarize(done *command.Result) writeResult {
	out := writeResult{Commits: []string{}, Task: done.Task, Warnings: done.Warnings}
	for _, made := range done.Commits {
		out.Commits = append(out.Commits, made.Subject())
	}
	switch {
	case done.Message != nil:
		out.Message = done.Message.ID
	case done.Mission.Mission != nil:
		out.Mission, out.State = done.Mission.ID, done.Mission.State
	default:
		out.Note = done.Idle.String()
	}
	return out
}

type nextInput struct {
	Any bool `json:"any,omitempty" jsonschema:"with none of yours ready, take any agent's"`
}

type completeInput struct {
	Task    string `json:"task" jsonschema:"MISSION/SUBTASK"`
	Result  string `json:"result" jsonschema:"what came of it, for whoever goes next"`
	Attempt int    `json:"attempt,omitempty" jsonschema:"the number of the attempt that next_task gave; refused if superseded"`
}

type blockInput struct {
	Task   string `json:"task" jsonschema:"MISSION/SUBTASK"`
	Reason string `json:"reason" jsonschema:"what stops it, and what would help"`
	Kind   string `json:"kind,omitempty" jsonschema:"externo (default: a person must act), arquitectura (ask the architect) or fallo (let another agent try)"`
}

type sendInput struct {
	Text        string `json:"text,omitempty"`
	To          string `json:"to,omitempty" jsonschema:"an agent or a person"`
	ReplyTo     string `json:"reply_to,omitempty" jsonschema:"the id of the message that this answers; needs only text"`
	About       string `json:"about,omitempty" jsonschema:"MISSION or MISSION/SUBTASK"`
	Type        string `json:"type,omitempty" jsonschema:"consulta (default), informe, orden, or comentario (asks for no answer)"`
	State       string `json:"state,omitempty" jsonschema:"informe: where the work stands"`
	Blocker     string `json:"blocker,omitempty" jsonschema:"informe: what stops it, or ninguno"`
	Request     string `json:"request,omitempty" jsonschema:"informe: what you need"`
	Context     string `json:"context,omitempty" jsonschema:"orden: what they must know"`
	Expectation string `json:"expectation,omitempty" jsonschema:"orden: what must come back"`
}

type createInput struct {
	Name     string `json:"name"`
	Body     string `json:"body,omitempty" jsonschema:"markdown; a list of - [ ] lines becomes its subtasks"`
	Priority string `json:"priority,omitempty" jsonschema:"baja, media, alta or critica"`
	Deadline string `json:"deadline,omitempty" jsonschema:"YYYY-MM-DD"`
	Workflow string `json:"workflow,omitempty" jsonschema:"estandar, rapido or emergencia"`
}

// A step has the keys of a plan's JSON.
type step struct {
	ID          string   `json:"id"`
	Description string   `json:"description"`
	Name        string   `json:"name,omitempty"`
	Action      string   `json:"agent_action,omitempty"`
	Files       []string `json:"files_touched,omitempty"`
	Tables      []string `json:"tables_touched,omitempty"`
	DependsOn   []string `json:"depends_on,omitempty" jsonschema:"ids of other steps"`
	Type        string   `json:"type,omitempty" jsonschema:"arquitectura, codigo, ui, revision, documentacion or coordinacion"`
	Agent       string   `json:"agent,omitempty" jsonschema:"default: whoever handles the type"`
	Estimate    string   `json:"estimate,omitempty" jsonschema:"as in 2h"`
	Destructive bool     `json:"destructive,omitempty" jsonschema:"a person must confirm it first"`
}

type planInput struct {
	Mission string   `json:"mission"`
	Steps   []step   `json:"steps"`
	Risks   []string `json:"risks,omitempty"`
}

type addInput struct {
	Mission     string   `json:"mission"`
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Type        string   `json:"type,omitempty" jsonschema:"arquitectura, codigo, ui, revision, documentacion or coordinacion"`
	Agent       string   `json:"agent,omitempty"`
	DependsOn   []string `json:"depends_on,omitempty" jsonschema:"ids of subtasks"`
	Criteria    []string `json:"criteria,omitempty" jsonschema:"how to tell that it is done"`
}

type changeStateInput struct {
	Action string `json:"action" jsonschema:"a verb that the tool's description lists"`
	Target string `json:"target" jsonschema:"MISSION or MISSION/SUBTASK"`
	Text   string `json:"text,omitempty" jsonschema:"the assignee, the reason, a note or what to rework"`
}

func (s *Server) addWriteTools(server *sdk.Server) {
	addTool(s, server, writing, "next_task",
		"Take your most urgent ready subtask. It is yours until you complete or block it.",
		func(ctx context.Context, in nextInput) (writeResult, error) {
			// A session with no name of its own is still an agent's, and subtasks are not assigned to git's user.
			return s.do(ctx, command.Request{Verb: command.DoNext, Any: in.Any || s.As == ""})
		})
	addTool(s, server, writing, "complete_task",
		"Report a subtask done. In a dispatched run, just finish: the daemon completes it after the checks.",
		func(ctx context.Context, in completeInput) (writeResult, error) {
			return s.do(ctx, command.Request{Verb: command.DoDone, Target: in.Task, Text: in.Result, Attempt: in.Attempt})
		})
	addTool(s, server, writing, "block_task", "Stop a subtask that you cannot finish. The coordinator is told.", s.block)
	addTool(s, server, writing, "send_message",
		"Ask, answer, report progress to the coordinator (informe) or give an order. Answers arrive in read_messages.",
		s.send)
	addTool(s, server, writing, "create_mission", "Propose a new mission. It normally waits for approval.",
		func(ctx context.Context, in createInput) (writeResult, error) {
			return s.do(ctx, command.Request{
				Verb: command.DoCreate, Draft: command.Draft{
					Name: in.Name, Body: in.Body, Priority: in.Priority, Deadline: in.Deadline, Workflow: in.Workflow,
				},
			})
		})
	addTool(s, server, writing, "plan_mission",
		"Replace a mission's open subtasks with a whole plan. Those that it leaves out are dropped.", s.plan)
	addTool(s, server, writing, "add_task", "Add one subtask to a mission, and leave the others as they are.", s.add)
	addTool(s, server, writing, "change_state",
		fmt.Sprintf("On a mission: %s. On a subtask: %s. Some of these are for people only.",
			strings.Join(command.VerbsOn(false), ", "), strings.Join(command.VerbsOn(true), ", ")), s.changeState)
}

func (s *Server) block(ctx context.Context, in blockInput) (writeResult, error) {
	if mission.ParseRef(in.Task).Subtask == "" {
		return writeResult{}, mission.Refuse("name it as MISSION/SUBTASK", "%s is not a subtask", document.Quote(in.Task))
	}
	return s.do(ctx,
		command.Request{Verb: command.DoBlock, Target: in.Task, Text: in.Reason, BlockKind: mission.BlockKind(in.Kind)})
}

func (s *Server) send(ctx context.Context, in sendInput) (writeResult, error) {
	if in.ReplyTo != "" {
		return s.do(ctx, command.Request{Verb: command.DoReply, Target: in.ReplyTo, Text: in.Text})
	}
	return s.do(ctx, command.Request{Verb: command.DoSend, Target: in.About, Message: message.Message{
		To: in.To, Kind: message.Kind(in.Type), Body: in.Text, State: in.State, Block: in.Blocker, Request: in.Request,
		Context: in.Context, Expectation: in.Expectation,
	}})
}

func (s *Server) plan(ctx context.Context, in planInput) (writeResult, error) {
	data, _ := json.Marshal(in) // it is plain data
	out, err := command.ApplyPlan(ctx, s.Store, state.As(s.As), in.Mission, data)
	if err != nil {
		return writeResult{}, err
	}
	return summarize(out), nil
}

func (s *Server) add(ctx context.Context, in addInput) (writeResult, error) {
	return s.do(ctx, command.Request{Verb: command.DoAdd, Target: in.Mission, Subtasks: []mission.Subtask{{
		Name: in.Name, Description: in.Description, Type: agent.Work(in.Type), Assignee: in.Agent, DependsOn: in.DependsOn,
		Criteria: in.Criteria,
	}}})
}

func (s *Server) changeState(ctx context.Context, in changeStateInput) (writeResult, error) {
	verb := command.Verb(in.Action)
	if !slices.ContainsFunc(command.Specs(), func(spec command.Spec) bool { return spec.Verb == verb }) {
		return writeResult{}, command.UnknownVerb(verb)
	}
	return s.do(ctx, command.Request{Verb: verb, Target: in.Target, Text: in.Text})
}
