package prompt

import (
	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/partner"
	"control-mision/internal/rules/skill"
)

// Access is how a model reaches the workspace, whose files are not in its folder. A prompt names only that way.
type Access int

// The ways to reach the workspace.
const (
	// ByCommand is with mision's commands.
	ByCommand Access = iota
	// ByMCP is with mision's MCP tools. Such a model can run commands too, though perhaps in a sandbox of its own.
	ByMCP
	// ByLoop is with the tools of the built-in loop. Its models are small, and do better with tools than with commands.
	ByLoop
)

// AccessOf returns the way that works in every run of a kind of partner.
func AccessOf(kind partner.Kind) Access {
	switch {
	case kind.Server():
		return ByLoop
	case kind == partner.Command, kind == partner.Outbox:
		return ByCommand
	default:
		return ByMCP
	}
}

// RunsCommands reports whether the model can run git and mision.
func (a Access) RunsCommands() bool { return a != ByLoop }

// docTool is the name of the tool that reads a document, or "" if a command does.
func (a Access) docTool() string { return map[Access]string{ByMCP: "read_doc", ByLoop: "doc"}[a] }

// howToRead says how to read all of a markdown file of the workspace.
func (a Access) howToRead(path string, language i18n.Language) string {
	if a == ByCommand {
		return language.Sprintf("Read it whole with: mision doc %s", path)
	}
	return language.Sprintf("Read it whole with the tool %s, name: %s", a.docTool(), path)
}

// skillList lists skills, and says how to read one.
func (a Access) skillList(skills []*skill.Skill, language i18n.Language) string {
	var items []string
	for _, s := range skills {
		items = append(items, s.Name+": "+document.OneLine(s.Description))
	}
	if a == ByCommand {
		return list(language.Sprintf("When one fits the work, read it first with `mision skill info NAME`"), items)
	}
	return list(language.Sprintf("When one fits the work, read it first with the tool %s, name: skills/NAME/SKILL.md",
		a.docTool()), items)
}

var (
	// refusedCommand matches the commands that take, end or rearrange work, which mision itself does for a run.
	refusedCommand = document.Pattern(`\bmision (task (next|start|done|reopen|cancel|assign)|plan apply|approve|set)\b`)
	takingCommand  = document.Pattern(`\bmision task next\b`)
	anyCommand     = document.Pattern("(?m)(`|^[ \t$]*)mision [a-z]")
)

// TakesWork reports whether a skill says how to take work, and so is for a person's own session and never for a run.
func TakesWork(s *skill.Skill) bool { return takingCommand().MatchString(s.Body) }

// CanFollow reports whether a run could do as a skill says. It cannot if the skill has it use a command of mision's
// that it is refused, or that it has no way to run.
func (a Access) CanFollow(s *skill.Skill) bool {
	if a.RunsCommands() {
		return !refusedCommand().MatchString(s.Body)
	}
	return !refusedCommand().MatchString(s.Body) && !anyCommand().MatchString(s.Body)
}
