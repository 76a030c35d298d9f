package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// webApplication has the dependencies of an ordinary React application with its server, linter and tests.
const webApplication = `{
  "name": "shop",
  "private": true,
  "scripts": {"postinstall": "date +%s%N > node_modules/.installed"},
  "dependencies": {"express": "4.21.2", "react": "18.3.1", "react-dom": "18.3.1", "zod": "3.24.1"},
  "devDependencies": {"eslint": "9.17.0", "jest": "29.7.0", "typescript": "5.7.2", "webpack": "5.97.1"}
}
`

// npmVariables are those of the benchmark's environment that tell npm how to reach its registry.
func npmVariables() (variables []string) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(strings.ToLower(variable), "=")
		if strings.HasPrefix(name, "npm_") || strings.HasPrefix(name, "node_") || strings.HasSuffix(name, "_proxy") {
			variables = append(variables, variable)
		}
	}
	return variables
}

// npm runs with the benchmark's own environment and home folder, and so with the user's registry and cache.
func (p folder) npm(args ...string) time.Duration {
	cmd := p.command(append([]string{"npm", "--no-audit", "--no-fund"}, args...)...)
	cmd.Env = nil
	return timeCommand(cmd)
}

// nodeProject compares a later attempt, on the setup that "mision init" proposes, with an install from a warm cache.
func (b *bench) nodeProject() {
	p := b.newProject("node")
	p.env = npmVariables()
	p.code.write("package.json", webApplication)
	p.code.write(".gitignore", "node_modules/\n")
	p.code.npm("install", "--package-lock-only", "--ignore-scripts")
	p.commitCode()
	p.addWorkspace()
	first := p.attempt()
	install := p.lastInstall()

	t := medians(min(b.runs, 3),
		func(int) time.Duration { return p.attempt().whole },
		func(int) time.Duration {
			must(os.RemoveAll(p.code.path("node_modules")))
			return p.code.npm("ci", "--prefer-offline")
		})
	packages := strings.Count(string(mustValue(os.ReadFile(p.code.path("package-lock.json")))), `"integrity"`)
	of := fmt.Sprintf(" on a Node project of %d packages, with no check", packages)
	printRow("The whole first attempt"+of, ms(first.whole))
	ratio, installed := float64(t[0])/float64(t[1]), p.lastInstall() != install
	printRow("A whole later attempt"+of, ms(t[0]), "`npm ci` from its cache, "+ms(t[1]), fmt.Sprintf("%.2f ×", ratio),
		verdict("no install, and under 0.2 ×", !installed && ratio < 0.2))
}

// lastInstall returns the mark that npm left in the folder where the agent last worked. Each install leaves another.
func (p *project) lastInstall() string {
	dir := strings.TrimSpace(string(mustValue(os.ReadFile(p.notes.path("folder")))))
	return string(mustValue(os.ReadFile(filepath.Join(dir, "node_modules", ".installed"))))
}
