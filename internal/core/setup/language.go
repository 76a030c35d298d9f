package setup

import (
	"io/fs"
	"slices"
	"strings"

	templates "control-mision"
	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/workflow"
	"control-mision/internal/store/gitrepo"
)

// checkLanguage refuses a language that there are no templates for.
func (setup Setup) checkLanguage() error {
	if setup.Language != "" && config.Languages.Lookup(setup.Language) == "" {
		return mission.Refuse(i18n.Textf("use one of: %s", strings.Join(config.Languages.Names(), ", ")),
			"there is no language %s", document.Quote(setup.Language))
	}
	return nil
}

// templateLanguage is the language of the files to write: the one that was asked for or, in a workspace that exists,
// that of its files.
func (setup Setup) templateLanguage(s *state.View) (i18n.Language, error) {
	asked := i18n.Language(config.Languages.Lookup(setup.Language))
	switch {
	case s.ConfigErrors != nil && asked != "":
		return asked, nil
	case s.ConfigErrors != nil:
		return i18n.Spanish, nil
	case asked != "" && asked != s.Config.Language:
		return "", mission.Refuse(`init overwrites nothing: change "language" in control-mision/config.yaml`,
			"the workspace exists, and its language is %s", s.Config.Language)
	case s.Store.HasFile(workflow.Dir + "/flujo-" + mission.DefaultWorkflow + ".md"):
		return i18n.Spanish, nil // it was made in Spanish, and English files would only repeat its own
	}
	return s.Config.Language, nil
}

// templatesIn returns the templates that differ by language.
func (setup Setup) templatesIn(language i18n.Language) fs.FS {
	if language == i18n.English {
		return templates.English()
	}
	return setup.Templates
}

// translate replaces the Spanish files of a new workspace with the English ones. The config, the schema and the hooks
// have one source, which is in English already.
func translate(files []gitrepo.Change) ([]gitrepo.Change, error) {
	files = slices.DeleteFunc(files, func(file gitrepo.Change) bool {
		isProse := strings.HasSuffix(file.Path, ".md") || strings.HasSuffix(file.Path, ".yaml")
		return isProse && file.Path != config.Path && !strings.HasPrefix(file.Path, "hooks/")
	})
	settings := findConfig(files)
	var err error
	settings.Data, err = config.Set(settings.Data, document.Text(string(i18n.English)), "language")
	if err != nil {
		return nil, err
	}
	settings.Data = respellConfig(settings.Data)
	english, err := readTemplates(templates.English())
	return append(files, english...), err
}

// respellConfig spells in English the keys and values that a config's comments name, and the types of its checks.
// Other lines may hold the user's own words, such as a branch or a command.
func respellConfig(data []byte) []byte {
	var out strings.Builder
	for line := range strings.Lines(string(data)) {
		if content := strings.TrimSpace(line); strings.HasPrefix(content, "#") || strings.HasPrefix(content, "types:") {
			line = i18n.English.Respell(line)
		}
		out.WriteString(line)
	}
	return []byte(out.String())
}
