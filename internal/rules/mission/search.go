package mission

import (
	"strings"

	"control-mision/internal/base/document"
)

// Text joins the texts that a search looks in.
func (m *Mission) Text() string { return strings.Join(m.texts(nil), "\n") }

// texts appends to parts the texts that a search looks in.
func (m *Mission) texts(parts []string) []string {
	parts = append(parts, string(m.ID), m.Name, m.Description, m.Block, m.Body)
	parts = append(parts, m.Tags...)
	parts = append(parts, m.Risks...)
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		parts = append(parts, s.Name, s.Description, s.Action, s.Result, s.Block, s.Note)
		parts = append(parts, s.Criteria...)
	}
	return parts
}

// Mentions reports whether the mission's texts contain every one of some words, which must be folded.
func (m *Mission) Mentions(words []string) bool {
	var buffer [64]string // spares an allocation for each mission
	return document.HasFolded(m.texts(buffer[:0]), words)
}
