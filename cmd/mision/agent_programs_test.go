//go:build linux

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/agentcli"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/rules/mission"
)

// Each real program mends a bug in someone else's project, in the sandbox. Only the model's replies are scripted.
func TestAgentProgramsMendARealProject(t *testing.T) {
	t.Parallel()
	const downloaded = "MISION_TEST_PROJECT"
	var env []string
	if os.Getenv(downloaded) == "" {
		agentcli.Pinned(t, agentcli.Programs[0].Kind)
		needSandbox(t)
		project := testbed.NewPublicDir(t)
		realProjects["python"].downloadInto(project)
		env = []string{downloaded + "=" + project.Root}
	}
	if !testbed.Isolate(t, env...) {
		return
	}
	for _, program := range agentcli.Programs {
		t.Run(string(program.Kind), func(t *testing.T) {
			t.Parallel()
			mendRealProject(t, program, os.Getenv(downloaded))
		})
	}
	if os.Getuid() == 0 {
		t.Run("ordinary-user", func(t *testing.T) { testbed.RerunAsNobody(t, "^TestAgentProgramsMendARealProject$") })
	}
}

func mendRealProject(t *testing.T, program agentcli.Program, downloaded string) {
	const file, tests = "src/cachetools/keys.py", "PYTHONPATH=src python3 -m unittest tests.test_cachedmethod"
	code := testbed.NewRepo(t)
	code.Run("cp", "-R", downloaded+"/.", ".")
	code.Edit(file, "return hashkey(", "return hashkey(self, ")
	code.Commit("Import, with a bug")
	p := newSandboxed(t, code)
	p.Write(
		"control-mision/config.yaml",
		"format: 1\nbranch: misiones\nsandbox: required\nretries: 0\npeople: {ana: ana@example.com}\n"+
			fmt.Sprintf("checks: {tests: {run: %q, types: [codigo]}}\n", tests),
	)

	server := model.Start(t, model.Turns(
		program.Shell(tests+" 2>&1 | tail -1"),
		program.Shell("sed -i 's/return hashkey(self, /return hashkey(/' "+file+" && git rm -q tox.ini"),
		program.Write(".npmrc", "fund=false"),
		program.Shell(tests+" 2>&1 | tail -1; "+searchForDecoys(code)+" && echo $((6 * 7)) hidden"),
		model.Reply{Calls: []model.Call{program.MCP("send_message", `{"to":"ana","text":"Was it the key?"}`)}},
		model.Say("Mended."),
	))
	p.Write("control-mision/partners/"+string(program.Kind)+"/partner.yaml",
		fmt.Sprintf("enabled: true\nmodel: %s\ncommand: [%q]\n", program.Model, agentcli.Pinned(t, program.Kind)))
	p.Commit("Enable a partner")
	p.Run("mision", "trust", "--yes")
	id := string(e2e.JSON[command.Handled](p.Workspace, "do", "--direct", "Fix methodkey in "+file).Mission)

	run := append(p.env(), program.Connect(p.home, server.URL)...)
	run = append(run, "OPENCODE_CONFIG_DIR="+p.home.Path(".config/opencode"))
	for _, name := range agentcli.Logins {
		run = append(run, name+"=dummy")
	}
	p.Run("env", append(run, "mision", "run")...)
	t.Log(p.Run("mision", "run", "logs", id+"/tarea"))
	p.ExpectSubtask(id+"/tarea", mission.Completed, "Mended.")
	requests := server.Requests()
	p.Expect(testbed.Result{Stdout: requests[len(requests)-1].Body}, 0, "FAILED (", `OK\n42 hidden`)
	files := e2e.JSON[coderepo.WorkDiff](p.Workspace, "diff", id).Files
	if got, want := strings.Join(files, " "), ".npmrc "+file+" tox.ini"; got != want {
		t.Errorf("the branch changes %s, want %s", got, want)
	}
	p.Expect(
		p.Try("git", "log", "--format=%s %(trailers)"),
		0,
		"Sandbox: bubblewrap",
		"Checks: tests",
		"from rocket to ana",
	)
}
