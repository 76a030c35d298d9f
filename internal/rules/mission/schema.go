package mission

import "encoding/json"

// A shape is a piece of JSON Schema.
type shape struct {
	Schema      string           `json:"$schema,omitempty"`
	Title       string           `json:"title,omitempty"`
	Description string           `json:"description,omitempty"`
	Type        []string         `json:"type,omitempty"`
	Enum        []string         `json:"enum,omitempty"`
	Examples    []string         `json:"examples,omitempty"`
	Required    []string         `json:"required,omitempty"`
	AnyOf       []shape          `json:"anyOf,omitempty"`
	Properties  map[string]shape `json:"properties,omitempty"`
	Items       *shape           `json:"items,omitempty"`
	MaxItems    int              `json:"maxItems,omitempty"`
}

var (
	textShape = shape{Type: []string{"string", "number"}}
	listShape = shape{Type: []string{"array", "string", "number"}, Items: &textShape}
)

func (c choices) spellings() []string {
	words := c.Names()
	for _, term := range c.terms {
		words = append(words, spell(term, true))
	}
	return words
}

func (tb *Table[T]) properties() map[string]shape {
	properties := map[string]shape{}
	for _, k := range tb.Keys {
		s := k.shape
		s.Description = k.about
		properties[k.Name], properties[spell(k.Term, true)] = s, s
	}
	return properties
}

// Schema returns the JSON Schema of the frontmatter, for editors. It offers
// the Spanish and English spellings; the reader accepts more.
func Schema() ([]byte, error) {
	properties := KeyTable.properties()
	subtasks := shape{
		Description: "The pieces of the mission. Each is a name alone, or keys.",
		Type:        []string{"array"}, MaxItems: MaxSubtasks,
		Items: &shape{Type: []string{"object", "string"}, Properties: SubtaskKeyTable.properties()},
	}
	properties[subtasksTerm.Name], properties[spell(subtasksTerm, true)] = subtasks, subtasks
	data, err := json.MarshalIndent(shape{
		Schema: "http://json-schema.org/draft-07/schema#", Title: "Frontmatter of mision.md",
		Type: []string{"object"}, Properties: properties,
		AnyOf: []shape{{Required: []string{"nombre"}}, {Required: []string{"name"}}, {Required: []string{"title"}}},
	}, "", "  ")
	return append(data, '\n'), err
}
