package daemon

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/service/servicelog"
)

// A passLogger logs what each pass did, and each problem once, however many passes see it.
type passLogger struct {
	*servicelog.Logger
	// invalid holds the files that had errors in the last pass.
	invalid map[string]bool
	// held is set if the last pass could only validate.
	held bool
}

func (l *passLogger) logPass(report *reconcile.Report, err error, offline bool) {
	// A pass that could not read the workspace resolves no earlier problem.
	if report.Config == nil {
		l.Add("workspace", workspaceProblems(report, offline)...)
	} else {
		l.Set("workspace", workspaceProblems(report, offline)...)
		l.logResolved(report)
	}
	logReport(l.Logger, report)
	var failures []servicelog.Problem
	for _, err := range append(report.Failures, err) {
		if err != nil {
			_, hint := fault.Explain(err)
			failure := servicelog.Warning("not committed, and to be tried again: "+err.Error(), hint.String())
			failure.Level = slog.LevelError
			failures = append(failures, failure)
		}
	}
	if report.Config == nil {
		l.Add("commit", failures...)
	} else {
		l.Set("commit", failures...)
	}
}

func workspaceProblems(report *reconcile.Report, offline bool) (problems []servicelog.Problem) {
	for _, d := range report.Diagnostics {
		p := servicelog.Problem{
			Level: slog.LevelError, Message: d.String(),
			Attrs: []any{"path", d.Path, "line", d.Line, "column", d.Column, "code", string(d.Code), "hint", d.Hint.String()},
		}
		if d.Severity != document.Error {
			p.Level = slog.LevelWarn
			p.Key = fmt.Sprint(d.Path, d.Message) // a warning is not logged again when its line moves
		}
		problems = append(problems, p)
	}
	if held := report.Held; held != nil {
		problems = append(problems, servicelog.Warning("only validating, as "+held.Message.String(), held.Hint.String()))
	}
	if alert := report.Untrusted; alert != nil {
		problems = append(problems, servicelog.Warning(alert.Message.String(), alert.Hint.String()))
	}
	if alert := report.Waiting; alert != nil && offline {
		problems = append(problems, servicelog.Warning(alert.Message.String(), alert.Hint.String()))
	}
	return problems
}

// logResolved logs the files that are valid again, and the end of a hold on commits.
func (l *passLogger) logResolved(report *reconcile.Report) {
	invalid := map[string]bool{}
	for _, d := range report.Diagnostics {
		if d.Severity == document.Error {
			invalid[d.Path] = true
		}
	}
	for _, file := range slices.Sorted(maps.Keys(l.invalid)) {
		if !invalid[file] {
			l.Info(file+" has no errors now", "path", file)
		}
	}
	if l.held && report.Held == nil {
		l.Info("committing again")
	}
	l.invalid = invalid
	l.held = report.Held != nil
}

// logReport logs a pass's notices and commits.
func logReport(log *servicelog.Logger, report *reconcile.Report) {
	for _, notice := range report.Notices {
		log.Warn(notice)
	}
	log.Commits(report.Commits)
}

// logOutage logs a failure of the network when it starts or changes, and the message recovered when it ends.
func logOutage(log *servicelog.Logger, topic string, err error, recovered string) {
	if err != nil {
		_, hint := fault.Explain(err)
		outage := servicelog.Warning(err.Error(), hint.String())
		outage.Key = hint.String() // the message of a network error may differ each time, and its hint does not
		log.Set(topic, outage)
		return
	}
	resolved := log.Set(topic)
	if resolved {
		log.Info(recovered)
	}
}
