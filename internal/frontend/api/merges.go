package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/config"
	"control-mision/internal/service/httpserver"
	"control-mision/internal/service/localrun"
	"control-mision/internal/service/merger"
)

// ActorHeader names who acts, in a request that does nothing more when it is repeated and so takes no key.
type ActorHeader struct {
	As string `header:"Mision-As" maxLength:"100" doc:"The person who acts; by default, the daemon's user"`
}

type mergeOptions struct {
	Method config.MergeMethod `json:"method,omitempty" enum:"merge,squash" doc:"By default, the config's"`
}

type mergeQueue struct {
	Missions []string           `json:"missions" minItems:"1" maxItems:"1000" doc:"In the order in which to merge them"`
	Method   config.MergeMethod `json:"method,omitempty" enum:"merge,squash" doc:"By default, the config's"`
}

type (
	diffInput struct {
		MissionPath
		Stat bool `query:"stat" doc:"Give only how much each file changes"`
	}
	mergeInput struct {
		MissionPath
		ActorHeader
		Body *mergeOptions
	}
	queueInput struct {
		ActorHeader
		Body mergeQueue
	}
	updateInput struct {
		MissionPath
		ActorHeader
	}
)

// slow registers a write that runs checks or reaches a remote, and so has no limit on its time.
func slow[I, T any](a *API, id, path, summary string, handle func(context.Context, *I) (T, error)) {
	op := huma.Operation{OperationID: id, Method: http.MethodPost, Path: path, Summary: summary}
	route(a, op, func(ctx context.Context, in *I) (*reply[T], error) {
		body, err := handle(httpserver.WithoutTimeout(ctx), in)
		return &reply[T]{body}, err
	})
}

func (a *API) merger() *merger.Merger {
	return &merger.Merger{Store: a.Live.Store, MergePull: a.MergePull}
}

func (a *API) addMerges() {
	caller := func(header ActorHeader) state.Caller { return state.As(cmp.Or(header.As, a.As)) }
	diff := huma.Operation{
		OperationID: "diff-mission", Method: http.MethodGet, Path: "/missions/{id}/diff", Summary: "As mision diff",
	}
	route(a, diff, func(ctx context.Context, in *diffInput) (*reply[*coderepo.WorkDiff], error) {
		s, err := a.Live.Store.Read(ctx)
		if err != nil {
			return nil, err
		}
		work, err := coderepo.Diff(ctx, s, in.ID, in.Stat)
		return &reply[*coderepo.WorkDiff]{work}, err
	})
	slow(a, "merge-mission", "/missions/{id}/merge", "As mision merge; a mission that is left out is a problem",
		func(ctx context.Context, in *mergeInput) (*merger.Outcome, error) {
			outcomes, err := a.merger().Merge(ctx, merger.Request{
				Missions: []string{in.ID}, Caller: caller(in.ActorHeader), Method: cmp.Or(in.Body, &mergeOptions{}).Method,
			})
			if err != nil {
				return nil, err
			}
			return &outcomes[0], outcomes[0].Err
		})
	slow(a, "merge-missions", "/merge", "As mision merge, for a queue; each mission has its outcome",
		func(ctx context.Context, in *queueInput) ([]merger.Outcome, error) {
			return a.merger().Merge(ctx,
				merger.Request{Missions: in.Body.Missions, Caller: caller(in.ActorHeader), Method: in.Body.Method})
		})
	slow(a, "update-mission", "/missions/{id}/update", "As mision update",
		func(ctx context.Context, in *updateInput) (*merger.Update, error) {
			return a.merger().Update(ctx, caller(in.ActorHeader), in.ID)
		})
	slow(a, "clean", "/clean", "As mision clean", func(ctx context.Context, _ *struct{}) ([]workdir.CleanResult, error) {
		s, err := a.Live.Store.Read(ctx)
		if err != nil {
			return nil, err
		}
		return localrun.Clean(ctx, a.Live.Store, s, false)
	})
}
