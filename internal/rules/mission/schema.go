package mission

import (
	"encoding/json"

	"control-mision/internal/base/i18n"
)

const aboutSubtasks i18n.Text = "The pieces of the mission. Each is a name alone, or keys."

// A jsonSchema is the subset of JSON Schema that the frontmatter needs.
type jsonSchema struct {
	Schema      string                `json:"$schema,omitempty"`
	Title       string                `json:"title,omitempty"`
	Description string                `json:"description,omitempty"`
	Type        []string              `json:"type,omitempty"`
	Enum        []string              `json:"enum,omitempty"`
	Examples    []string              `json:"examples,omitempty"`
	Required    []string              `json:"required,omitempty"`
	AnyOf       []jsonSchema          `json:"anyOf,omitempty"`
	Properties  map[string]jsonSchema `json:"properties,omitempty"`
	Items       *jsonSchema           `json:"items,omitempty"`
	MaxItems    int                   `json:"maxItems,omitempty"`
}

var (
	textSchema = jsonSchema{Type: []string{"string", "number"}}
	listSchema = jsonSchema{Type: []string{"array", "string", "number"}, Items: &textSchema}
)

func (c choices) spellings() []string {
	words := c.Names()
	for _, term := range c.terms {
		words = append(words, spell(term, true))
	}
	return words
}

func (tb *Table[T]) properties() map[string]jsonSchema {
	properties := map[string]jsonSchema{}
	for _, k := range tb.Keys {
		s := k.shape
		s.Description = k.about.String()
		properties[k.Name], properties[spell(k.Term, true)] = s, s
	}
	return properties
}

// Schema returns the JSON Schema of the frontmatter, for editors. It offers
// the Spanish and English spellings; the reader accepts more.
func Schema() ([]byte, error) {
	properties := KeyTable.properties()
	subtasks := jsonSchema{
		Description: aboutSubtasks.String(),
		Type:        []string{"array"}, MaxItems: MaxSubtasks,
		Items: &jsonSchema{Type: []string{"object", "string"}, Properties: SubtaskKeyTable.properties()},
	}
	properties[subtasksTerm.Name], properties[spell(subtasksTerm, true)] = subtasks, subtasks
	data, err := json.MarshalIndent(jsonSchema{
		Schema: "http://json-schema.org/draft-07/schema#", Title: "Frontmatter of mision.md",
		Type: []string{"object"}, Properties: properties,
		AnyOf: []jsonSchema{{Required: []string{"nombre"}}, {Required: []string{"name"}}, {Required: []string{"title"}}},
	}, "", "  ")
	return append(data, '\n'), err
}
