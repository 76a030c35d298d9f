package surface

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/source"
	"control-mision/internal/frontend/api"
)

// addRoutes takes the patterns that are written out: the pages, the webhook and the probes.
func addRoutes(s Surface, p *source.Package) {
	for _, function := range []string{"Handle", "HandleFunc"} {
		for _, call := range p.Calls(function) {
			if method, route, ok := strings.Cut(p.Text(call.Args[0]), " "); ok {
				s.Add("route "+route, method)
			}
		}
	}
}

func addTools(s Surface, p *source.Package) {
	for callee, call := range p.Calls("addTool") {
		name, signature := p.Text(call.Args[3]), p.Instances[callee].TypeArgs
		s.Add("mcp", name)
		addJSON(s, "mcp "+name+" takes $", signature.At(0), nil)
		addJSON(s, "mcp "+name+" gives $", signature.At(1), nil)
	}
}

// These are the parts of an OpenAPI document that name something.
type (
	openAPI struct {
		Paths      map[string]map[string]operation
		Components struct{ Schemas map[string]*schema }
	}
	operation struct {
		OperationID string
		Parameters  []struct{ In, Name string }
		RequestBody payload
		Responses   map[string]payload
	}
	payload struct {
		Headers map[string]json.RawMessage
		Content map[string]struct{ Schema *schema }
	}
	schema struct {
		Ref        string `json:"$ref"`
		Type       json.RawMessage
		Items      *schema
		Properties map[string]*schema
	}
)

// kind is a schema's name if it has one, since generated clients make a type of it.
func (s *schema) kind() string {
	switch {
	case s == nil:
		return "any"
	case s.Ref != "":
		return path.Base(s.Ref)
	case s.Items != nil:
		return "[" + s.Items.kind() + "]"
	}
	return strings.NewReplacer(`"`, "", "[", "", "]", "", `,"null"`, "").Replace(string(s.Type))
}

func addAPI(t *testing.T, s Surface) {
	const document = api.Prefix + "/openapi.json"
	mux, answer := http.NewServeMux(), httptest.NewRecorder()
	new(api.API).Mount(mux)
	mux.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, document, nil))
	var described openAPI
	testbed.Must(t, json.Unmarshal(answer.Body.Bytes(), &described))
	s.Add("route "+document, http.MethodGet)
	for route, operations := range described.Paths {
		for method, op := range operations {
			method = strings.ToUpper(method)
			s.Add("route "+api.Prefix+route, method)
			place := "api " + method + " " + route
			s.Add(place, "operation:"+op.OperationID)
			for _, parameter := range op.Parameters {
				s.Add(place, parameter.In+":"+parameter.Name)
			}
			op.RequestBody.add(s, place, "body")
			for status, response := range op.Responses {
				response.add(s, place, status)
			}
		}
	}
	for name, object := range described.Components.Schemas {
		for field, value := range object.Properties {
			s.Add("api schema "+name, field+":"+value.kind())
		}
	}
}

func (p payload) add(s Surface, place, role string) {
	for header := range p.Headers {
		s.Add(place, role+":header:"+header)
	}
	for _, content := range p.Content {
		s.Add(place, role+":"+content.Schema.kind())
	}
}
