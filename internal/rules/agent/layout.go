package agent

import "control-mision/internal/base/document"

// Layout describes an agent's frontmatter for editors.
func Layout() document.Layout {
	return document.Layout{
		Keys: map[document.KeyPath]*document.Vocabulary{
			"": Keys, "persona": personaKeys, "orchestrates": orchestratesKeys, "runtime": runtimeKeys,
		},
		Values: map[document.KeyPath]*document.Vocabulary{"type": kinds},
	}
}
