package setup

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// A Primer is the lines that tell an agent in a person's own session how to work on missions.
type Primer struct {
	// Text is markdown, between the two markers by which it is found again.
	Text string `json:"text"`
	// Written are the files that were changed.
	Written []string `json:"written,omitempty"`
}

const primerStart, primerEnd = "<!-- mision:start -->", "<!-- mision:end -->"

// Prime returns the primer, in the workspace's language. If dir is set, its commands name that folder.
func Prime(ctx context.Context, c *state.Store, dir string) (*Primer, error) {
	s, err := c.ReadScope(ctx, state.Scope{NoMissions: true})
	if err != nil {
		return nil, err
	}
	program := "mision"
	if dir != "" {
		program += " -C " + document.ShellWord(dir)
	}
	lines := []string{
		primerStart,
		s.Localize("## Missions"),
		"",
		s.Localize(
			"Work is tracked with `mision`. If mision started you, with a step to do, skip this section. When asked to take work:",
		),
		"",
		s.Localize("1. Claim a subtask: `%s task next --any`, or the MCP tool `next_task` with `any: true`. "+
			"It gives its name, MISSION/SUBTASK, or says why there is none.", program),
		s.Localize("2. Read its mission and the earlier results: `%s show MISSION`, or `read_mission`.", program),
		s.Localize("3. Do that subtask and no other. If you change files, run the project's tests and commit."),
		s.Localize(
			"4. Finish: `%s task done MISSION/SUBTASK --result \"what you did, and how you checked it\"`, or `complete_task`.",
			program,
		),
		"",
		s.Localize(
			"If you lack an answer or an access, do not guess: `%s task block MISSION/SUBTASK --reason \"…\"`, or `block_task`.",
			program,
		),
		s.Localize("For other work that you find: `%s task add MISSION \"name\"`, or `add_task`.", program),
		primerEnd,
	}
	return &Primer{Text: strings.Join(lines, "\n") + "\n"}, nil
}

// Write keeps the primer in the AGENTS.md and the CLAUDE.md at the top of the repository that holds a folder. With
// neither there, it makes the first. It changes no other line, and commits nothing.
func (p *Primer) Write(dir string) error {
	repo, err := gitrepo.Enclosing(dir)
	if err != nil {
		return err
	}
	defer repo.Close()
	agents, claude := filepath.Join(repo.Root, workspace.InstructionsFile), filepath.Join(repo.Root, "CLAUDE.md")
	texts := map[string]string{}
	for _, file := range []string{agents, claude} {
		data, err := os.ReadFile(file)
		if err == nil {
			texts[file] = string(data)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if importsAgents := strings.Contains(texts[claude], "@"+workspace.InstructionsFile); importsAgents || len(texts) == 0 {
		delete(texts, claude)
		texts[agents] += "" // it may not exist yet
	}
	updated := map[string]string{}
	for file, text := range texts {
		updated[file], err = p.insertInto(file, text)
		if err != nil {
			return err
		}
	}
	for _, file := range slices.Sorted(maps.Keys(updated)) {
		if updated[file] == texts[file] {
			continue
		}
		if err := os.WriteFile(file, []byte(updated[file]), 0o666); err != nil { // through a link, if it is one
			return err
		}
		p.Written = append(p.Written, file)
	}
	return nil
}

// insertInto returns a file's text with the primer in place of an earlier one, or else at its end.
func (p *Primer) insertInto(file, text string) (string, error) {
	if strings.ContainsRune(text, 0) {
		return "", mission.Refuse("save it as UTF-8", "%s is not UTF-8 text", file)
	}
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	primer := strings.ReplaceAll(strings.TrimSuffix(p.Text, "\n"), "\n", newline)
	start, end := strings.Index(text, primerStart), strings.Index(text, primerEnd)
	switch {
	case start < 0 && end < 0 && strings.TrimPrefix(text, "\ufeff") == "":
		return text + primer + newline, nil
	case start < 0 && end < 0 && strings.HasSuffix(text, "\n"):
		return text + newline + primer + newline, nil
	case start < 0 && end < 0:
		return text + newline + newline + primer + newline, nil
	case start < 0 || end < start || strings.Count(text, primerStart) > 1:
		line := strings.Count(text[:max(start, end)], "\n") + 1
		return "", mission.Refuse(i18n.Textf("leave one %s before one %s, or remove them all", primerStart, primerEnd),
			"%s:%d: the markers of mision's lines do not make one pair", file, line)
	}
	return text[:start] + primer + text[end+len(primerEnd):], nil
}
