// Package workflow reads the files whose frontmatter says how a mission is decomposed.
package workflow

import (
	"path"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// Dir is where the files are in a workspace.
const Dir = "control-mision/docs/workflow"

// Keys are the keys of a workflow's frontmatter.
var Keys = document.NewVocabulary(
	document.Term{Name: "nombre", Aliases: []string{"name", "title"}, Prose: true},
	document.Term{Name: "descripcion", Aliases: []string{"description"}, Prose: true},
	document.Term{Name: "alias", Aliases: []string{"aliases"}},
	document.Term{Name: "prioridad", Aliases: []string{"priority"}},
	document.Term{Name: "aprobacion", Aliases: []string{"approval"}},
	document.Term{Name: "fases", Aliases: []string{"phases", "pasos", "steps"}, Prose: true},
)

// Name is the name of the workflow in a file: "flujo-rapido.md" holds "rapido".
func Name(file string) string {
	name := document.Fold(strings.TrimSuffix(path.Base(file), path.Ext(file)))
	return strings.TrimPrefix(strings.TrimPrefix(name, "flujo-"), "workflow-")
}

// Parse reads a workflow. The template is nil if there is an error.
func Parse(name string, data []byte) (*mission.Workflow, document.Diagnostics) {
	doc, problems := document.Parse(data, Keys, mission.SubtaskKeys)
	if doc == nil {
		return nil, problems
	}
	r := document.Reader{Diagnostics: problems}
	fields, _ := r.Fields(doc.Root, Keys)
	t := &mission.Workflow{
		Name:         name,
		Aliases:      r.Names(fields["alias"]),
		Priority:     mission.Priority(r.Choice(fields["prioridad"], mission.Priorities)),
		AutoApproval: r.Choice(fields["aprobacion"], config.Approvals) == "auto",
		Phases:       mission.ReadSubtasks(&r, fields["fases"]),
	}
	if len(t.Phases) == 0 && !r.Diagnostics.Failed() {
		r.Report(document.Top.Error("missing-key", `"fases" is missing`,
			`add "fases:", and below it one "- name" for each subtask`))
	}
	if !r.Diagnostics.Failed() {
		checkOrder(&r, t, fields["fases"])
	}
	if r.Diagnostics.Failed() {
		return nil, r.Diagnostics
	}
	return t, r.Diagnostics
}

// checkOrder refuses dependencies that would make every mission of the workflow invalid.
func checkOrder(r *document.Reader, t *mission.Workflow, f document.Field) {
	m := &mission.Mission{ID: mission.ID(t.Name), Subtasks: t.Phases, Status: mission.Status{State: mission.Pending}}
	board := mission.NewBoard()
	board.Put(m.ID, m)
	for _, finding := range mission.Check(nil, m, &mission.Rules{Config: config.Default()}, board) {
		if finding.Severity == document.Error {
			r.Report(mission.LocateIn(f.Value, t.Phases, finding).Error(finding.Code, finding.Message, finding.Hint))
		}
	}
}
