package runner

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/config"
)

// A toolRequest is a call of a tool for which an agent program asks permission.
type toolRequest struct {
	// needs lists the abilities of which any one allows it.
	needs []ability
	// name is the program's own name for the tool.
	name string
	// paths are the files that it reads or changes, and command is the line that it gives to the shell.
	paths   []string
	command string
}

// permits answers a request from the job's tools. Outside a sandbox, file tools keep to the attempt's folder.
func (job Job) permits(r toolRequest) bool {
	g := job.grant()
	switch {
	case slices.Contains(r.needs, canShell):
		return g.has(canShell) || job.permitsScript(g, r.command)
	case len(r.needs) == 0:
		// No tool can do more than the shell can in a sandbox.
		return job.Sandbox != nil && g.has(canShell) || isMisionTool(r.name) || slices.Contains(g.others, r.name)
	}
	return slices.ContainsFunc(r.needs, g.has) && (job.Sandbox != nil || job.holds(r.paths...))
}

// isMisionTool knows how the programs name the tools of an MCP server.
func isMisionTool(name string) bool {
	return strings.HasPrefix(name, mcpTool(mcpName, "")) || strings.HasPrefix(name, mcpName+"_")
}

// mcpTool is claude's name for a tool of an MCP server, and so the one that an agent's tools use.
func mcpTool(server, tool string) string { return "mcp__" + server + "__" + tool }

// refusal tells a model why a tool was refused, and what it can use instead.
func (job Job) refusal() string {
	return "This run does not allow that. Go on without it, or say what you lack. Keep to this folder. " +
		"You may run the commands that start with: " + strings.Join(job.grant().commandLines(), "; ")
}

// holds reports whether paths are all in the attempt's folder, and out of git's own files.
func (job Job) holds(paths ...string) bool {
	top := resolveLinks(job.Dir)
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(job.Dir, path)
		}
		inside, err := filepath.Rel(top, resolveLinks(path))
		if err != nil || !filepath.IsLocal(inside) ||
			slices.Contains(strings.Split(strings.ToLower(filepath.ToSlash(inside)), "/"), ".git") {
			return false
		}
	}
	return true
}

// resolveLinks follows the links in the part of a path that exists.
func resolveLinks(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(resolveLinks(parent), filepath.Base(path))
}

// fileCommands come with the ability to write, since most programs have no tool that deletes or moves a file.
var fileCommands = [][]string{{"rm"}, {"mv"}, {"mkdir"}, {"git", "rm"}, {"git", "mv"}}

// permitsScript reports whether a line for the shell runs only commands that are allowed without the whole shell.
func (job Job) permitsScript(g grant, script string) bool {
	if slices.Contains(g.commandLines(), strings.TrimSpace(script)) {
		return true
	}
	commands, plain := simpleCommands(script)
	for _, argv := range commands {
		switch {
		case job.permitsCommand(g, argv):
		case len(argv) == 3 && slices.Contains([]string{"sh", "bash", "zsh"}, filepath.Base(argv[0])) &&
			(argv[1] == "-c" || argv[1] == "-lc") && job.permitsScript(g, argv[2]):
		case argv[0] == "cd" && len(argv) == 2 && argv[1] != "-" && job.holds(argv[1]):
		default:
			return false
		}
	}
	return plain && len(commands) > 0
}

// permitsCommand reports whether one command is allowed without the whole shell.
func (job Job) permitsCommand(g grant, argv []string) bool {
	starts := func(prefix []string) bool {
		return len(argv) >= len(prefix) && slices.Equal(argv[:len(prefix)], prefix)
	}
	switch {
	case argv[0] == "git" && slices.ContainsFunc(alwaysAllowed, starts):
		return !slices.ContainsFunc(argv, gitWritesFile().MatchString) && job.holds(operands(argv[2:])...)
	case slices.ContainsFunc(g.commands, starts):
		return true
	default:
		return g.has(canWrite) && slices.ContainsFunc(fileCommands, starts) && job.holds(operands(argv[1:])...)
	}
}

// gitWritesFile matches --output, with which git's reading commands write a file.
var gitWritesFile = document.Pattern(`^--output(=|$)`)

// operands are the arguments that may be paths, with the values of options such as --target-directory=DIR and -t/DIR.
func operands(args []string) (paths []string) {
	for _, arg := range args {
		if at := strings.IndexAny(arg, "=/."); strings.HasPrefix(arg, "-") && at >= 0 {
			arg = strings.TrimPrefix(arg[at:], "=")
		}
		paths = append(paths, arg)
	}
	return paths
}

// simpleCommands lists the argv of each command in a script. The script is plain if it does nothing else: it has no
// variable, substitution, loop or redirection to a file.
func simpleCommands(script string) (commands [][]string, plain bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, false
	}
	plain = true
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case nil, *syntax.File, *syntax.Stmt, *syntax.BinaryCmd, *syntax.Word, *syntax.Lit, *syntax.DblQuoted:
		case *syntax.SglQuoted:
			plain = plain && !node.Dollar
		case *syntax.Redirect:
			target := node.Word.Lit()
			plain = plain && (target == "/dev/null" || node.Op == syntax.DplOut && (target == "1" || target == "2"))
		case *syntax.CallExpr:
			var argv []string
			for _, word := range node.Args {
				// The shell would make another path of these.
				first, bare := word.Parts[0].(*syntax.Lit)
				plain = plain && (!bare || !strings.HasPrefix(first.Value, "~")) && !syntax.SplitBraces(new(*word))
				argv = append(argv, unquoted(word.Parts))
			}
			if len(argv) > 0 {
				commands = append(commands, argv)
			}
		default:
			plain = false
		}
		return plain
	})
	return commands, plain
}

func unquoted(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(unquoted(part.Parts))
		}
	}
	return text.String()
}

// commandLines are the allowed commands as a person would type them.
func (g grant) commandLines() (lines []string) {
	for _, argv := range g.commands {
		lines = append(lines, config.Command{Run: argv}.String())
	}
	return lines
}
