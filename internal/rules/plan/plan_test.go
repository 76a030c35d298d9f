package plan

import (
	"reflect"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

func setting() CheckOptions {
	rocket := &agent.Agent{Handles: []agent.Work{"codigo"}}
	rocket.Name = "rocket"
	return CheckOptions{
		Rules: &mission.Rules{Config: &config.Config{}, Agents: agent.NewTeam(agent.Roster{rocket})},
		Mission: &mission.Mission{
			ID: "m", Subtasks: []mission.Subtask{{ID: "done", Name: "Old", Status: mission.Status{State: mission.Completed}}},
		},
		Protected: func(file string) bool { return file == "api.gen.go" },
	}
}

func TestAPlanAsModelsAndEditorsWriteIt(t *testing.T) {
	const clean = `{"steps":[{"id":"1","description":"Añadir","files_touched":["a/b.go"]},{"id":"2","description":"B","depends_on":["1"]}]}`
	want, _, err := Read(clean, setting())
	testbed.Must(t, err)
	utf16 := []byte{0xff, 0xfe}
	for _, r := range clean {
		utf16 = append(utf16, byte(r), byte(r>>8))
	}
	for _, text := range []string{
		"\uFEFF" + strings.ReplaceAll(clean, ",", ",\r\n\t"), string(utf16),
		"I read {this} and {\"that\": 1}.\n```json\n" + clean + "\n```\nDone {}.",
		`{"steps":[{"id":1,"description":" Añadir ","files_touched":"./a\\b.go","agent":null,"rationale":"x"},{"ID":2,"description":"B","dependsOn":1}],"files_touched":["lie"]}`,
	} {
		if got, _, err := Read(text, setting()); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestInvalidPlansAreRefusedWithTheCause(t *testing.T) {
	step := func(more string) string { return `{"steps":[{"id":"a","description":"A",` + more + `}]}` }
	for text, want := range map[string]string{
		"I cannot.":                   "no JSON object",
		"{\"steps\": [\n{\"id\" 1}]}": "line 2 is not valid JSON",
		`{"steps": [{"id": "a"`:       "not valid JSON",
		`{"steps": []}`:               "no steps",
		`{"steps": "a"}`:              "not a list",
		`{"steps": ["a"]}`:            "step 1 is not an object",
		`{"steps": [{"id": "a"}]}`:    "no description",

		`{"steps": [{"id": "a", "description": "…"}]}`:                             "no description",
		`{"steps": [{"id": "a b", "description": "A"}]}`:                           "needs an id",
		`{"steps": [{"id": "done", "description": "New"}]}`:                        "never rewritten",
		step(`"depends_on":["b"]},{"id":"b","description":"B","depends_on":["a"]`): "cycle: a → b → a",
		step(`"type":"code"},{"id":"a","description":"B"`):                         "two steps",

		step(`"depends_on":["z"]`):                    `"z", which is not in the plan`,
		step(`"depends_on":["other/z"]`):              "not in the plan",
		step(`"depend_on":["a"]`):                     `did you mean "depends_on"`,
		step(`"agent":"gandalf"`):                     "not an agent",
		step(`"type":"magic"`):                        "no agent handles",
		step(`"estimate":"soon"`):                     "not a length of time",
		step(`"destructive":"no"`):                    "true or false",
		step(`"files_touched":["x/../api.gen.go"]`):   "protected",
		step(`"files_touched":[".git/config"]`):       "protected",
		step(`"files_touched":["a/../../elsewhere"]`): "outside",

		`{"steps":[` + strings.Repeat("{},", MaxSteps) + `{}]}`: "the limit is 50",
		strings.Repeat(" ", MaxSize+1):                          "over 256 KB",
	} {
		if _, _, err := Read(text, setting()); err == nil || !strings.Contains(Explain(err).String(), want) {
			t.Errorf("%.100q: got %v, want %s", text, err, want)
		}
	}
}
