package state

import (
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/workspace"
)

// Errors lists what keeps files from being used. It is quick, unlike Diagnose.
func (s *View) Errors() document.Diagnostics {
	problems := append(s.Catalog.Problems().Errors(), s.MissionErrors()...)
	problems.Sort()
	return problems
}

// MissionErrors lists the errors in mission files.
func (s *View) MissionErrors() document.Diagnostics {
	problems := slices.Clone(s.Strays)
	for _, it := range s.Items {
		problems = append(problems, it.Findings...)
	}
	return problems.Errors()
}

// Diagnose lists every error and warning in the workspace.
func (s *View) Diagnose() document.Diagnostics {
	problems := append(s.DiagnoseRules(), s.MailProblems()...)
	problems.Sort()
	return problems
}

// DiagnoseRules is Diagnose without the messages.
func (s *View) DiagnoseRules() document.Diagnostics {
	problems := append(s.Catalog.Problems(), s.Strays...)
	for _, it := range s.Items {
		problems = append(problems, s.diagnoseItem(it)...)
	}
	problems.Sort()
	return problems
}

// diagnoseItem lists the errors and warnings of one mission. An edited one was checked as it was read.
func (s *View) diagnoseItem(it *Item) document.Diagnostics {
	if it.Dirty() || it.Invalid() || s.IsIdle(it) {
		return slices.Concat(it.Findings, s.attachmentWarnings(it))
	}
	return slices.Concat(it.Findings, s.attachmentWarnings(it), s.check(it, it.Current))
}

// check judges a mission against an earlier version, with places in the file on disk.
func (s *View) check(it *Item, prev *mission.Mission) document.Diagnostics {
	return s.Locate(it, mission.Check(prev, it.Current, &s.Rules, s.Board))
}

// Locate turns the findings about a mission into diagnostics with lines and columns.
func (s *View) Locate(it *Item, findings []mission.Finding) document.Diagnostics {
	if len(findings) == 0 {
		return nil
	}
	// If the file was saved a moment ago the places may be off, until the next look.
	f, _ := workspace.ParseMission(it.Path, s.textOf(it), s.Config.Calendar)
	return f.Locate(findings).In(it.Path)
}
