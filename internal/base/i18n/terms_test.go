package i18n_test

import (
	"slices"
	"testing"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/workflow"
)

func TestEveryTermHasAnEnglishSpellingThatIsRead(t *testing.T) {
	alike := []string{"id", "deadline", "repo", "base", "partner", "fallback_local", "decision", "alias"}
	for _, words := range []*document.Vocabulary{
		mission.Keys, mission.SubtaskKeys, mission.States, mission.Priorities, message.Keys, message.Kinds, workflow.Keys,
	} {
		for _, name := range words.Names() {
			english := i18n.Terms(name).In(i18n.English)
			if words.Lookup(english) != name || english == name && !slices.Contains(alike, name) {
				t.Errorf("%q is spelled %q: give its English in locales/en/terms.json", name, english)
			}
		}
	}
}

func TestTermsFollowTheWorkspaceAndUsersWordsDoNot(t *testing.T) {
	text := i18n.Textf(`%s is %s; see informe.md, or set "estado: %s".`, "alta", mission.Blocked, i18n.Terms("pendiente"))
	const canonical = `alta is bloqueada; see informe.md, or set "estado: pendiente".`
	const english = `alta is blocked; see informe.md, or set "status: pending".`
	if got := text.In(i18n.English); got != english || text.String() != canonical {
		t.Errorf("got %q and %q", got, text)
	}
	i18n.UseTermsOf(i18n.English)
	defer i18n.UseTermsOf(i18n.Spanish)
	if text.String() != english || text.In(i18n.Spanish) != canonical {
		t.Errorf("got %q and %q", text, text.In(i18n.Spanish))
	}
}
