package surface

import (
	"go/types"
	"os"
	"regexp"
	"strings"
	"testing"

	"control-mision/internal/base/document"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/source"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/rules/persona"
	"control-mision/internal/rules/skill"
	"control-mision/internal/rules/workflow"
)

const record = "testdata/surface.txt"

// With MISION_TEST_UPDATE=1 this adds what is new to the record. Nothing but a hand edit removes from it.
func TestNothingThatScriptsRelyOnIsGone(t *testing.T) {
	code, now := source.Load(t, "control-mision/cmd/mision"), Surface{}
	addCommands(t, now, code["cli"])
	addAPI(t, now)
	addTools(now, code["mcp"])
	addFiles(now, code["config"])
	for _, p := range code {
		addRoutes(now, p)
		addConstants(now, p)
	}

	data, err := os.ReadFile(record)
	testbed.Must(t, err)
	recorded := Parse(string(data))
	if gone := recorded.Without(now); len(gone) > 0 {
		t.Errorf("users' scripts may rely on these, so bring them back:\n%s", gone)
	}
	// What is not on record would not be missed.
	switch added := now.Without(recorded); {
	case len(added) == 0:
	case os.Getenv("MISION_TEST_UPDATE") == "":
		t.Errorf("%s lacks these: run this test with MISION_TEST_UPDATE=1\n%s", record, added)
	default:
		testbed.Must(t, os.WriteFile(record, []byte(Parse(recorded.String()+added.String()).String()), 0o644))
	}
}

func addFiles(s Surface, configPackage *source.Package) {
	for _, setting := range source.Settings(configPackage) {
		last := len(setting.Path) - 1
		s.Add(strings.TrimSpace("config "+strings.Join(setting.Path[:last], ".")),
			append(setting.Aliases, setting.Path[last])...)
	}
	for place, words := range map[string]*document.Vocabulary{
		"mission keys": mission.Keys, "mission states": mission.States, "mission priorities": mission.Priorities,
		"subtask keys": mission.SubtaskKeys,
		"message keys": message.Keys, "message kinds": message.Kinds, "partner keys": partner.Keys,
		"partner kinds": partner.Kinds, "partner tiers": partner.Tiers,
		"agent keys": agent.Keys, "persona keys": persona.Keys, "skill keys": skill.Keys, "workflow keys": workflow.Keys,
	} {
		s.Add("file "+place, words.Names()...)
	}
}

// constantPlaces are the types whose every constant is public.
var constantPlaces = map[string]string{
	"control-mision/internal/store/history.Key":   "commit trailers",
	"control-mision/internal/rules/mission.Event": "commit events",
	"control-mision/internal/base/document.Code":  "diagnostic codes",
	"control-mision/internal/core/fault.Class":    "exit codes",
}

var variable = regexp.MustCompile(`^(MISION_[A-Z_]+)(=|$)`)

func addConstants(s Surface, p *source.Package) {
	for e, typed := range p.Types {
		if match := variable.FindStringSubmatch(p.Text(e)); match != nil {
			s.Add("environment", match[1])
		}
		if typed.Value == nil {
			continue
		}
		if place, public := constantPlaces[typed.Type.String()]; public && typed.Value.ExactString() != "0" {
			s.Add(place, strings.Fields(strings.Trim(typed.Value.ExactString(), `"`))...)
		}
	}
	// The core has no fault for a mistake in the command line.
	for name, object := range p.Defs {
		if c, ok := object.(*types.Const); ok && name.Name == "exitUsage" {
			s.Add("exit codes", c.Val().String())
		}
	}
	for _, call := range p.Calls("gauge") {
		s.Add("prometheus gauges", "mision_"+p.Text(call.Args[0]))
	}
}
