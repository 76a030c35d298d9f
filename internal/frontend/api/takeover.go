package api

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"control-mision/internal/core/command"
	"control-mision/internal/core/live"
	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/service/localrun"
)

type steering struct {
	Text string `json:"text" minLength:"1"`
}

type takeoverInput struct {
	TaskPath
	As string `header:"Mision-As" maxLength:"100" doc:"The person who takes it; by default, the daemon's user"`
}

// addRunControls adds what a person does about an agent's run.
func (a *API) addRunControls() {
	const task = "/missions/{id}/subtasks/{subtask}"
	write(a, huma.Operation{
		OperationID: "steer-subtask", Path: task + "/steer", Summary: "As mision steer", DefaultStatus: http.StatusCreated,
	}, func(in *struct {
		TaskPath
		WriteHeaders
		Body steering
	}) (UpdateHeaders, command.Request) {
		request := command.Request{Verb: command.DoSteer, Target: in.target(), Text: in.Body.Text}
		return UpdateHeaders{WriteHeaders: in.WriteHeaders}, request
	}, messageBody)
	route(a, huma.Operation{
		OperationID: "takeover-subtask", Method: http.MethodPost, Path: task + "/takeover",
		Summary: "As mision takeover; the folder is on the daemon's machine",
	}, func(ctx context.Context, in *takeoverInput) (*reply[*localrun.Takeover], error) {
		taken, err := a.host().TakeOver(ctx, state.As(cmp.Or(in.As, a.As)), in.target())
		return &reply[*localrun.Takeover]{taken}, err
	})
	get(
		a,
		"prime",
		"/prime",
		"As mision prime",
		func(ctx context.Context, _ *live.Snapshot, _ *struct{}) (*setup.Primer, error) {
			return setup.Prime(ctx, a.Live.Store, "")
		},
	)
}

func (a *API) host() *localrun.Host {
	return localrun.NewHost(a.Live.Store, slog.New(slog.DiscardHandler))
}

// do carries out a request. Completing a takeover runs its checks, for which other writes do not wait.
func (a *API) do(ctx context.Context, request command.Request) (*command.Result, error) {
	result, err := a.host().CompleteTakeover(ctx, request, io.Discard)
	if result != nil || err != nil {
		return result, err
	}
	return a.Live.Do(ctx, request)
}
