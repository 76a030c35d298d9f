package mission

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/config"
)

// RequiresCheck reports whether the subtask asks for a check in "verificar".
func (s *Subtask) RequiresCheck(check string) bool {
	return slices.ContainsFunc(s.Verify, func(name string) bool { return document.Fold(name) == document.Fold(check) })
}

// ValidateChecks refuses a subtask that names a check which its repository does not have.
func (s *Subtask) ValidateChecks(checks config.Checks) error {
	for _, name := range s.Verify {
		if _, ok := checks.Named(name); !ok {
			return Refuse(
				`define it under "checks" in `+config.Path+", or remove it from verificar",
				"there is no check %s",
				document.Quote(name),
			)
		}
	}
	return nil
}

// Checks lists the checks that may apply to the subtask: those that it names, those for its type and, if it changes
// files, those for code. It ignores their paths; see ChecksCovering.
func (s *Subtask) Checks(all config.Checks, changesFiles bool) config.Checks {
	return slices.DeleteFunc(slices.Clone(all), func(check config.Check) bool {
		isFor := func(work agent.Work) bool {
			return slices.ContainsFunc(check.Types, func(t string) bool { return agent.ParseWork(t) == work })
		}
		return !s.RequiresCheck(check.Name) && !isFor(s.Type) && (!changesFiles || !isFor(agent.Code))
	})
}

// ChecksCovering keeps the checks that the subtask names, and those whose paths match one of the files.
func (s *Subtask) ChecksCovering(checks config.Checks, files []string) config.Checks {
	return slices.DeleteFunc(slices.Clone(checks), func(check config.Check) bool {
		return !s.RequiresCheck(check.Name) && !check.Covers(files)
	})
}

// MergeChecks lists the checks that the mission's whole work must pass, given the files that it changes: those for code,
// and those of its completed subtasks and of the one that is under way, which may be nil.
func (m *Mission) MergeChecks(all config.Checks, files []string, step *Subtask) config.Checks {
	subtasks := slices.DeleteFunc(slices.Clone(m.Subtasks), func(s Subtask) bool {
		return s.State != Completed && (step == nil || s.ID != step.ID)
	})
	subtasks = append(subtasks, Subtask{Type: agent.Code})
	return slices.DeleteFunc(slices.Clone(all), func(check config.Check) bool {
		return !slices.ContainsFunc(subtasks, func(s Subtask) bool {
			return len(s.ChecksCovering(s.Checks(config.Checks{check}, false), files)) > 0
		})
	})
}

// markUnverified marks a subtask as unverified when an agent completes it outside a run, and a run would have had
// checks.
func (mc *Machine) markUnverified(s *Subtask) {
	repo, _ := mc.Config.Repo(mc.m.Repo) // an unknown repository has no checks
	changesFiles := s.ChangesCode() || s.Type == agent.Documentation
	if mc.IsAgent(mc.Actor) && len(s.Checks(repo.Checks, changesFiles)) > 0 {
		s.Unverified = true
	}
}

// HasUnverifiedWork reports whether the subtask may have changed files, and no check has passed on them.
// A run that only gave a text, such as an analysis, had nothing to verify.
func (s *Subtask) HasUnverifiedWork() bool {
	return s.State == Completed && s.Unverified && (s.Work != "" || s.Run == "" || s.ChangesCode())
}

// UnverifiedWork lists the subtasks for which HasUnverifiedWork is true.
func (m *Mission) UnverifiedWork() (ids []SubtaskID) {
	for i := range m.Subtasks {
		if m.Subtasks[i].HasUnverifiedWork() {
			ids = append(ids, m.Subtasks[i].ID)
		}
	}
	return ids
}

// Caveats lists what a person should know before merging the mission's work, each as a clause.
func (m *Mission) Caveats() []i18n.Text { return Caveats(m.UnverifiedWork(), m.ChangedTests) }

// Caveats describes the subtasks whose work is unverified, and the tests and checks that the work changes.
func Caveats(unverified []SubtaskID, changedTests []string) (caveats []i18n.Text) {
	if len(unverified) > 0 {
		caveats = append(caveats,
			i18n.Textf("it is unverified, as no check ran on the work of %s", JoinFirstTen(convert[string](unverified))))
	}
	if len(changedTests) > 0 {
		caveats = append(
			caveats,
			i18n.Textf("it changes existing tests or the files that define a check: %s", JoinFirstTen(changedTests)),
		)
	}
	return caveats
}

// JoinFirstTen joins the first ten names on one line.
func JoinFirstTen(names []string) i18n.Text {
	const most = 10
	if len(names) > most {
		return i18n.Textf("%s and more", document.OneLine(strings.Join(names[:most], ", ")))
	}
	return i18n.Raw(document.OneLine(strings.Join(names, ", ")))
}
