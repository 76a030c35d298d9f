package plan

import (
	"encoding/json"
	"fmt"

	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
)

// schemaTemplate is text because a server has the model write the keys in this order, which a map would lose.
// A description is a phrase at least, or a small model copies the dots of the example.
const schemaTemplate = `{
  "type": "object",
  "properties": {
    "steps": {"type": "array", "minItems": %d, "maxItems": %d, "items": {
      "type": "object",
      "properties": {
        "id": {"type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9._-]*$"},
        "description": {"type": "string", "minLength": 10},
        "agent_action": {"type": "string"},
        "files_touched": {"type": "array", "items": {"type": "string"}},
        "tables_touched": {"type": "array", "items": {"type": "string"}},
        "depends_on": {"type": "array", "items": {"type": "string"}},
        "agent": {"type": "string", "enum": %s},
        "type": {"type": "string", "enum": %s},
        "estimate": {"type": "string", "pattern": "^[1-9][0-9]?[mhd]$"},
        "destructive": {"type": "boolean"}
      },
      "required": ["id", "description", "depends_on"],
      "additionalProperties": false
    }},
    "remove": {"type": "array", "items": {"type": "string"}},
    "risks": {"type": "array", "items": {"type": "string"}}
  },
  "required": ["steps"],
  "additionalProperties": false
}`

// Schema is the JSON schema of a plan that names only this workspace's members and types of work. A plan that follows
// it must still pass Check, since a schema cannot see an unknown dependency or a cycle.
func Schema(in CheckOptions) json.RawMessage {
	minSteps := 1
	if in.Adjusting {
		minSteps = 0 // it may only remove steps
	}
	members, _ := json.Marshal(in.Rules.Members()) // both are lists of texts
	works, _ := json.Marshal(in.Rules.Agents.WorksIn(in.Rules.Config.Language))
	return fmt.Appendf(nil, schemaTemplate, minSteps, MaxSteps, members, works)
}

// RepairRequest asks a model for its plan again, given what Explain says of the last one.
func RepairRequest(rules *mission.Rules, unusable i18n.Text) string {
	return rules.Localize("Repeat the analysis and give the whole plan, as this one is unusable: %s", unusable)
}
