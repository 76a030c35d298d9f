// Package api is the REST front end. It translates in and out, and holds no rule.
package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"control-mision/internal/base/document"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/live"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/service/httpserver"
	"control-mision/internal/service/merger"
)

// Prefix is that of every route but /metrics.
const Prefix = "/api/v1"

// An API serves one workspace. It belongs behind a httpserver.Gate.
type API struct {
	Live *live.Live
	// As is who acts when a request names nobody.
	As      string
	Version string
	// MergePull is for merges in a repository that is in a forge.
	MergePull merger.MergePull

	huma huma.API
}

// Mount adds the routes.
func (a *API) Mount(mux *http.ServeMux) {
	registry := huma.NewMapRegistry("#/components/schemas/", schemaName)
	registry.RegisterTypeAlias(reflect.TypeFor[metrics.Seconds](), reflect.TypeFor[float64]())
	routes := http.NewServeMux()
	a.huma = humago.NewWithPrefix(routes, Prefix, huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info: &huma.Info{
				Title: "Control de Misión", Version: a.Version,
				Description: "Every write is the commit that the command of the same name makes.",
			},
			Components: &huma.Components{
				Schemas: registry, SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
			},
			Security: []map[string][]string{{"token": {}}},
		},
		OpenAPIPath: "/openapi", Formats: huma.DefaultFormats, DefaultFormat: "application/json",
		RejectUnknownQueryParameters: true,
	})
	a.addMissionReads()
	a.addWorkspaceReads()
	a.addWrites()
	a.addMerges()
	a.addRunControls()
	a.addEvents()
	m := newCollector(a.Live)
	mux.Handle("GET /metrics", m.handler())
	mux.Handle("/api/", m.count(orProblem(routes)))
}

// schemaName gives the rows of the metrics names that stand alone.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name := huma.DefaultSchemaNamer(t, hint)
	if strings.HasSuffix(t.PkgPath(), "/metrics") && name != "Metrics" {
		return "Metrics" + name
	}
	return name
}

// orProblem answers for the routes that do not exist, which a mux would do in plain text.
func orProblem(routes *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := routes.Handler(r); pattern != "" {
			routes.ServeHTTP(w, r)
			return
		}
		status := http.StatusNotFound
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPatch} {
			if _, pattern := routes.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
				status = http.StatusMethodNotAllowed
				w.Header().Add("Allow", method)
			}
		}
		httpserver.Refuse(w, status, "there is no such operation", Prefix+"/openapi.json lists them all")
	})
}

// A Problem is an error as RFC 9457 has it, with its remedy and the faults in a file.
type Problem struct {
	huma.ErrorModel
	Hint        string               `json:"hint,omitempty" doc:"What to do next"`
	Diagnostics document.Diagnostics `json:"diagnostics,omitempty" doc:"The faults in the file that is in the way"`
}

func problem(err error) error {
	_, hint := fault.Explain(err)
	status := httpserver.StatusOf(err)
	p := &Problem{
		ErrorModel: huma.ErrorModel{Status: status, Title: http.StatusText(status), Detail: err.Error()}, Hint: hint.String(),
	}
	if invalid, ok := errors.AsType[*fault.Invalid](err); ok {
		p.Diagnostics = invalid.Diagnostics
		p.Hint = cmp.Or(hint.String(), "mend the file where the diagnostics say")
	}
	if status == http.StatusServiceUnavailable {
		return huma.ErrorWithHeaders(p, http.Header{"Retry-After": {"1"}})
	}
	return p
}

// route registers an operation whose errors are the core's.
func route[I, O any](a *API, op huma.Operation, handle func(context.Context, *I) (*O, error)) {
	schema := a.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[Problem](), true, "")
	op.MaxBodyBytes = httpserver.MaxBody
	if op.Responses == nil {
		op.Responses = map[string]*huma.Response{}
	}
	huma.Register(a.huma, op, func(ctx context.Context, in *I) (*O, error) {
		out, err := handle(ctx, in)
		if _, own := errors.AsType[statusError](err); err != nil && !own {
			err = problem(err)
		}
		return out, err
	})
	// The responses are shared with the document.
	op.Responses["default"] = &huma.Response{
		Description: "A problem", Content: map[string]*huma.MediaType{"application/problem+json": {Schema: schema}},
	}
}

type statusError = huma.StatusError

// A reply is a body with no headers.
type reply[T any] struct{ Body T }

// read registers an operation that needs only a snapshot.
func read[I, O any](a *API, id, path, summary string, handle func(context.Context, *live.Snapshot, *I) (*O, error)) {
	route(a, huma.Operation{OperationID: id, Method: http.MethodGet, Path: path, Summary: summary},
		func(ctx context.Context, in *I) (*O, error) {
			s, err := a.Live.Read(ctx)
			if err != nil {
				return nil, err
			}
			return handle(ctx, s, in)
		})
}

// get is read for a body with no headers.
func get[I, T any](a *API, id, path, summary string, handle func(context.Context, *live.Snapshot, *I) (T, error)) {
	read(a, id, path, summary, func(ctx context.Context, s *live.Snapshot, in *I) (*reply[T], error) {
		body, err := handle(ctx, s, in)
		return &reply[T]{body}, err
	})
}
