package api

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"control-mision/internal/base/document"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
)

// WriteHeaders has the headers of every write.
type WriteHeaders struct {
	As  string `header:"Mision-As" maxLength:"100" doc:"The agent or person who acts; by default, the daemon's user"`
	Key string `header:"Idempotency-Key" maxLength:"255" doc:"Makes the request act once, however often it is sent"`
}

// UpdateHeaders has the headers of a write to a mission that exists.
type UpdateHeaders struct {
	WriteHeaders
	IfMatch string `header:"If-Match" doc:"The mission's ETag as it was read"`
}

type writeResponse[T any] struct {
	Status   int
	ETag     string   `header:"ETag" doc:"The mission's version, for If-Match"`
	Location string   `header:"Location"`
	Commit   string   `header:"Mision-Commit" doc:"The last commit that the request made"`
	Replayed string   `header:"Idempotent-Replayed" doc:"true if the key had acted already"`
	Warnings []string `header:"Mision-Warning" doc:"What else the request did, such as stop a run"`
	Body     T
}

// write registers an operation that is one request to the core.
func write[I, T any](
	a *API, op huma.Operation, toRequest func(*I) (UpdateHeaders, command.Request), body func(*command.Result) (T, string),
) {
	op.Method = cmp.Or(op.Method, http.MethodPost)
	op.DefaultStatus = cmp.Or(op.DefaultStatus, http.StatusOK)
	route(a, op, func(ctx context.Context, in *I) (*writeResponse[T], error) {
		headers, request := toRequest(in)
		request.Caller = state.As(cmp.Or(headers.As, a.As))
		request.Versions = versions(headers.IfMatch)
		if headers.Key != "" {
			// A key may be anything, a secret too, so only its digest is committed.
			request.Key = fmt.Sprintf("api/%.16x", sha256.Sum256([]byte(headers.Key)))
		}
		result, err := a.do(ctx, request)
		if err != nil {
			return nil, err
		}
		resource, path := body(result)
		out := &writeResponse[T]{Status: op.DefaultStatus, Body: resource}
		if out.Status == http.StatusCreated && path != "" {
			out.Location = Prefix + path
		}
		if result.Mission.Mission != nil {
			out.ETag = strconv.Quote(result.Mission.Version())
		}
		if n := len(result.Commits); n > 0 {
			out.Commit = string(result.Commits[n-1].Commit)
		}
		for _, warning := range result.Warnings {
			out.Warnings = append(out.Warnings, document.OneLine(fmt.Sprintf("%s; %s", warning.Message, warning.Hint)))
		}
		if result.Repeated {
			out.Replayed = "true"
		}
		if request.Verb == command.DoNext && result.Task == nil {
			out.Status = http.StatusNoContent
		}
		return out, nil
	})
}

func missionBody(r *command.Result) (state.Detail, string) {
	return state.Detail{Mission: r.Mission, Body: r.Mission.Body}, "/missions/" + url.PathEscape(string(r.Mission.ID))
}

func taskBody(r *command.Result) (*state.Task, string) {
	if r.Task == nil {
		return nil, ""
	}
	return r.Task, "/missions/" + url.PathEscape(string(r.Task.Mission)) + "/subtasks/" + url.PathEscape(string(r.Task.ID))
}

func messageBody(r *command.Result) (*state.Message, string) { return r.Message, "" }

type newMission struct {
	Name        string `json:"nombre" minLength:"1"`
	Description string `json:"descripcion,omitempty"`
	Priority    string `json:"prioridad,omitempty" doc:"baja, media, alta or critica"`
	Deadline    string `json:"deadline,omitempty" doc:"A date, or a date and a time"`
	Workflow    string `json:"flujo,omitempty"`
	Repo        string `json:"repo,omitempty"`
	Base        string `json:"base,omitempty" doc:"The branch that its work starts from and is merged into"`
	Body        string `json:"body,omitempty" doc:"Markdown"`
	Approve     bool   `json:"approve,omitempty"`
}

type newSubtask struct {
	ID          mission.SubtaskID `json:"id,omitempty"`
	Name        string            `json:"nombre" minLength:"1"`
	Type        agent.Work        `json:"tipo,omitempty"`
	Assignee    string            `json:"asignada_a,omitempty"`
	Description string            `json:"descripcion,omitempty"`
	DependsOn   []string          `json:"depende_de,omitempty"`
}

type newMessage struct {
	To          string       `json:"para,omitempty"`
	Kind        message.Kind `json:"tipo,omitempty" doc:"consulta (the default), respuesta, informe, orden or comentario"`
	About       string       `json:"mision,omitempty" doc:"ID or ID/SUB"`
	State       string       `json:"estado,omitempty"`
	Block       string       `json:"bloqueo,omitempty"`
	Request     string       `json:"solicitud,omitempty"`
	Context     string       `json:"contexto,omitempty"`
	Expectation string       `json:"expectativa,omitempty"`
	Body        string       `json:"body,omitempty"`
}

type answer struct {
	Body string `json:"body" minLength:"1"`
}

// details are the flags of the commands. Each action reads the one that its command has.
type details struct {
	Reason  string            `json:"reason,omitempty" doc:"For block and fail, which need it, and cancel"`
	Note    string            `json:"note,omitempty" doc:"For a subtask's unblock and reopen"`
	Result  string            `json:"result,omitempty" doc:"For done, which needs it"`
	Agent   string            `json:"agent,omitempty" doc:"For assign, which needs it"`
	Text    string            `json:"text,omitempty" doc:"For rework, which needs it. Any action takes it in place of its own text"`
	At      []string          `json:"at,omitempty" doc:"For rework: FILE:LINE or FILE:LINE-LINE, and then any text after a colon"`
	Kind    mission.BlockKind `json:"kind,omitempty" enum:"externo,arquitectura,fallo" doc:"For a subtask's block"`
	Attempt int               `json:"attempt,omitempty" minimum:"0" doc:"Refuse unless this attempt of the subtask is in progress"`
}

func (d *details) request(spec command.Spec, target string) command.Request {
	d = cmp.Or(d, &details{})
	byName := map[string]string{"reason": d.Reason, "note": d.Note, "result": d.Result, "agent": d.Agent}
	return command.Request{
		Verb: spec.Verb, Target: target, Text: cmp.Or(byName[spec.Text.Name], d.Text), BlockKind: d.Kind, Attempt: d.Attempt,
		At: d.At,
	}
}

func setRequest(target string, values map[string]string) command.Request {
	request := command.Request{Verb: command.DoSet, Target: target}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		request.Values = append(request.Values, command.KeyValue{Key: key, Value: values[key]})
	}
	return request
}

type (
	creation[T any] struct {
		WriteHeaders
		Body T
	}
	onMission[T any] struct {
		MissionPath
		UpdateHeaders
		Body T
	}
	onTask[T any] struct {
		TaskPath
		UpdateHeaders
		Body T
	}
	nextInput struct {
		WriteHeaders
		Any bool `query:"any" doc:"With none of the actor's own ready, take any agent's"`
	}
	onMessage struct {
		ID string `path:"id" doc:"A message's id"`
		WriteHeaders
		Body answer
	}
)

func (a *API) addWrites() {
	op := func(id, path, summary string) huma.Operation {
		return huma.Operation{OperationID: id, Path: path, Summary: summary}
	}
	creating := func(op huma.Operation) huma.Operation {
		op.DefaultStatus = http.StatusCreated
		return op
	}
	patching := func(op huma.Operation) huma.Operation {
		op.Method = http.MethodPatch
		return op
	}

	write(a, creating(op("create-mission", "/missions", "Create a mission")),
		func(in *creation[newMission]) (UpdateHeaders, command.Request) {
			m := in.Body
			return UpdateHeaders{WriteHeaders: in.WriteHeaders}, command.Request{Verb: command.DoCreate, Draft: command.Draft{
				Name: m.Name, Description: m.Description, Priority: m.Priority, Deadline: m.Deadline, Workflow: m.Workflow,
				Repo: m.Repo, Base: m.Base, Body: m.Body, Approve: m.Approve,
			}}
		}, missionBody)
	write(a, patching(op("set-mission", "/missions/{id}", "Change keys of a mission, as text; an empty one is removed")),
		func(in *onMission[map[string]string]) (UpdateHeaders, command.Request) {
			return in.UpdateHeaders, setRequest(in.ID, in.Body)
		}, missionBody)
	write(a, creating(op("add-subtask", "/missions/{id}/subtasks", "Add a subtask")),
		func(in *onMission[newSubtask]) (UpdateHeaders, command.Request) {
			s := in.Body
			return in.UpdateHeaders, command.Request{Verb: command.DoAdd, Target: in.ID, Subtasks: []mission.Subtask{
				{ID: s.ID, Name: s.Name, Type: s.Type, Assignee: s.Assignee, Description: s.Description, DependsOn: s.DependsOn},
			}}
		}, taskBody)
	write(a, patching(op("set-subtask", "/missions/{id}/subtasks/{subtask}", "Change keys of a subtask, as text")),
		func(in *onTask[map[string]string]) (UpdateHeaders, command.Request) {
			return in.UpdateHeaders, setRequest(in.target(), in.Body)
		}, taskBody)
	for _, spec := range command.Specs() {
		verb := string(spec.Verb)
		if spec.OnSubtask {
			write(a, op(verb+"-subtask", "/missions/{id}/subtasks/{subtask}/"+verb, "As mision task "+verb),
				func(in *onTask[*details]) (UpdateHeaders, command.Request) {
					return in.UpdateHeaders, in.Body.request(spec, in.target())
				}, taskBody)
		} else {
			write(a, op(verb+"-mission", "/missions/{id}/"+verb, "As mision "+verb),
				func(in *onMission[*details]) (UpdateHeaders, command.Request) {
					return in.UpdateHeaders, in.Body.request(spec, in.ID)
				}, missionBody)
		}
	}
	next := op("next", "/next", "Start the actor's best ready subtask")
	next.Responses = map[string]*huma.Response{"204": {Description: "Nothing is ready"}}
	write(a, next, func(in *nextInput) (UpdateHeaders, command.Request) {
		return UpdateHeaders{WriteHeaders: in.WriteHeaders}, command.Request{Verb: command.DoNext, Any: in.Any}
	}, taskBody)

	write(a, creating(op("send-message", "/messages", "Send a question, a report or an order")),
		func(in *creation[newMessage]) (UpdateHeaders, command.Request) {
			m := in.Body
			return UpdateHeaders{
					WriteHeaders: in.WriteHeaders,
				}, command.Request{
					Verb:   command.DoSend,
					Target: m.About,
					Message: message.Message{
						To: m.To, Kind: m.Kind, State: m.State, Block: m.Block, Request: m.Request, Context: m.Context,
						Expectation: m.Expectation, Body: m.Body,
					},
				}
		}, messageBody)
	write(a, creating(op("reply", "/messages/{id}/reply", "Answer a message")),
		func(in *onMessage) (UpdateHeaders, command.Request) {
			return UpdateHeaders{
					WriteHeaders: in.WriteHeaders,
				}, command.Request{
					Verb:   command.DoReply,
					Target: in.ID,
					Text:   in.Body.Body,
				}
		}, messageBody)
}
