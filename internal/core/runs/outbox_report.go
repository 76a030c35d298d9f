package runs

import (
	"path"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/outcome"
	"control-mision/internal/store/workspace"
)

var reportKeys = document.NewVocabulary(
	document.Term{Name: "tarea", Aliases: []string{"task", "subtarea", "subtask"}},
	document.Term{Name: "ejecucion", Aliases: []string{"run"}},
	document.Term{Name: "estado", Aliases: []string{"status", "outcome"}},
	document.Term{Name: "resultado", Aliases: []string{"result"}, Prose: true},
	document.Term{Name: "tokens_in"}, document.Term{Name: "tokens_out"},
)

// endings has no entry for an unknown outcome.
var endings = map[outcome.Outcome]coderepo.RunStatus{
	outcome.Done:     coderepo.Done,
	outcome.Blocked:  coderepo.Blocked,
	outcome.Rejected: coderepo.Rejected,
	outcome.Failed:   coderepo.Failed,
}

// An outboxReport is a file in which a partner that works on its own says how a subtask ended.
type outboxReport struct {
	name, task, run string
	Record          coderepo.RunRecord
}

// readReport takes plain text too: frontmatter is optional. A report with an error is not to be acted on.
func readReport(name string, source workspace.Source) (outboxReport, document.Diagnostics) {
	report := outboxReport{name: name}
	text, problems := source.Text()
	if problems.Failed() {
		return report, problems
	}
	doc, faults := document.Parse(source.Data, reportKeys)
	fenced := strings.HasPrefix(strings.TrimSpace(text), "---")
	if fenced && doc == nil {
		return report, faults
	}
	r := &document.Reader{Diagnostics: problems}
	var statements []outcome.Statement
	report.Record.Text = text
	if doc != nil && (fenced || hasReportKey(doc.Root)) {
		statements = report.readFrontmatter(r, doc)
	}
	// A block without its "---" lines, or a closing line, must not pass for work done.
	statements = append(statements, outcome.InReport(text)...)
	statements = append(statements, closingStatements(text)...)
	said := outcome.Decisive(statements)
	report.Record.Status = endings[said.Outcome]
	switch {
	case r.Diagnostics.Failed():
	case said.Outcome == outcome.Unknown:
		r.Report(document.Position{Line: said.Line, Column: 1}.Error("invalid-value",
			i18n.Textf("%s: %s is not an outcome, so the report is not taken", said.Key, document.Quote(said.Value)),
			"use completada, bloqueada, rechazada or fallida; if the line is about something else, reword it"))
	case fenced && strings.TrimSpace(report.Record.Text) == "":
		r.Report(document.Top.Warning("no-result", "the report has no text, so it is not taken yet",
			"write the result, or the reason, below the closing ---"))
	}
	return report, r.Diagnostics
}

func hasReportKey(root *document.Node) bool {
	known, _ := new(document.Reader).Fields(root, reportKeys)
	return len(known) > 0
}

// readFrontmatter fills in the report, and returns what its keys say of the outcome.
func (report *outboxReport) readFrontmatter(
	r *document.Reader, doc *document.Document,
) (statements []outcome.Statement) {
	keys, _ := r.Fields(doc.Root, reportKeys)
	report.task, report.run = r.Text(keys["tarea"]), r.Text(keys["ejecucion"])
	report.Record.Text = r.Text(keys["resultado"]) + "\n\n" + doc.Body
	report.Record.Usage = runner.Usage{
		TokensIn: r.Amount(keys["tokens_in"]), TokensOut: r.Amount(keys["tokens_out"]),
		Known: !keys["tokens_in"].Value.Empty(),
	}
	r.Text(keys["estado"]) // it reports a list or a map
	for _, f := range doc.Root.Fields {
		if reportKeys.Lookup(f.Key) == "" && reportKeys.Lookup(reportKeys.Nearest(f.Key)) == "estado" {
			r.Invalid(f, "it may be meant as the outcome, so the report is not taken", `spell it "estado" or "status"`)
		}
		value := new(document.Reader).Text(f)
		if s, stated := outcome.Read(f.Key, value); stated && value != "" {
			s.Line = f.Line
			statements = append(statements, s)
		}
	}
	return statements
}

// closingStatements reads the JSON object with which any partner may end its text.
func closingStatements(text string) []outcome.Statement {
	statements := runner.ClosingStatements(text)
	for i := range statements {
		statements[i].Line = strings.Count(strings.TrimRight(text, "\n"), "\n") + 1
	}
	return statements
}

// about goes by the run where the report names one, so that a late report does not complete a later attempt.
func (report outboxReport) about(task *state.Task) bool {
	if strings.Contains(report.name, task.Run) {
		return true
	}
	if report.run != "" || strings.Count(report.name, "--") >= 2 {
		return report.run == task.Run
	}
	stem := strings.TrimSuffix(report.name, path.Ext(report.name))
	return report.task == task.Ref().String() || document.Squash(stem) == document.Squash(task.Ref().String())
}
