//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/agentcli"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/localrun"
)

// The runner's contract has each program continue a conversation. Here codex, which must stay in one folder, does so
// in the sandbox while another subtask comes between.
func TestAProgramsConversationIsItsSubtasksAlone(t *testing.T) {
	t.Parallel()
	program := agentcli.Programs[1]
	agentcli.Pinned(t, program.Kind)
	needSandbox(t)
	if !testbed.Isolate(t) {
		return
	}
	p := newSandboxed(t, e2e.NewCodeRepo(t, nil))
	var hung atomic.Bool
	server := model.Start(t, func(r model.Request) model.Reply {
		said := lastSaid(r)
		switch {
		case strings.Contains(r.Prompt(), "n/a") && said.Role == "tool":
			return model.Say("Looked.")
		case strings.Contains(r.Prompt(), "n/a"):
			return program.Shell("touch looked; grep -rl 'Postgres or SQ[L]ite' ~ | wc -l | sed 's/$/ leaks/'")
		case strings.Contains(said.Text, "Call it db."):
			return program.Write("db", "sqlite")
		case strings.Contains(said.Text, "Use SQLite."):
			hung.Store(true)
			return model.Reply{Hang: true}
		case said.Role == "tool":
			return model.Say("Which port?\n{\"outcome\":\"blocked\"}")
		}
		return model.Say("Postgres or SQLite?\n{\"outcome\":\"blocked\"}")
	})
	env := p.enable(program, server)
	p.Configure("total: 4", "total: 1") // so both subtasks get the same folder
	p.ServeWith(env)
	lastRequest := func() model.Request { return server.Requests()[len(server.Requests())-1] }

	p.WriteMission("m", e2e.OneCodeSubtask)
	p.AwaitSubtask("m/a", mission.Blocked)
	p.WriteMission("n", e2e.OneCodeSubtask)
	p.AwaitSubtask("n/a", mission.Completed)
	expectOnce(t, lastSaid(lastRequest()).Text, "0 leaks")

	answerBlock(p.Project, "Use SQLite.")
	testbed.Eventually(t, "the model to hang", hung.Load)
	p.Run("mision", "steer", "m/a", "Call it db.")
	testbed.Eventually(t, "its second question", func() bool { return strings.Contains(p.Subtask("m/a").Block, "port") })
	if last := lastRequest(); last.Turn() != 2 || strings.Contains(last.Body, "leaks") {
		t.Errorf("the conversation has %d replies:\n%v", last.Turn(), last.Messages)
	}

	var taken localrun.Takeover
	testbed.Must(t, json.Unmarshal([]byte(p.mision("takeover", "m/a", "--json").Stdout), &taken))
	if work, _ := os.ReadFile(
		taken.Folder + "/db",
	); string(work) != "sqlite" ||
		!slices.Contains(taken.Resume, "--resume") {
		t.Errorf("%+v has %q", taken, work)
	}
}

// enable makes a pinned program the partner, with a scripted model. It returns the variables that mision then needs.
func (p sandboxed) enable(program agentcli.Program, server *model.Server) []string {
	p.Write("control-mision/partners/"+string(program.Kind)+"/partner.yaml", fmt.Sprintf(
		"enabled: true\nmodel: %s\ncommand: [%q]\n", program.Model, agentcli.Pinned(p.T.(*testing.T), program.Kind)))
	env := slices.Concat(p.env(), program.Connect(p.home, server.URL))
	for _, name := range agentcli.Logins {
		env = append(env, name+"=dummy")
	}
	return append(env, "OPENCODE_CONFIG_DIR="+p.home.Path(".config/opencode"))
}

// Claude takes its next message from a pipe as it would from a person.
func TestAPersonContinuesTheAgentsConversation(t *testing.T) {
	t.Parallel()
	program := agentcli.Programs[0]
	agentcli.Pinned(t, program.Kind)
	needSandbox(t)
	if !testbed.Isolate(t) {
		return
	}
	for _, mode := range []string{"required", "off"} {
		p := newSandboxed(t, e2e.NewCodeRepo(t, nil), "sandbox: auto", "sandbox: "+mode)
		server := model.Start(t, func(r model.Request) model.Reply {
			return model.Say(fmt.Sprintf("Reply %d.\n{\"outcome\":\"blocked\"}", r.Turn()+1))
		})
		env := p.enable(program, server)
		p.Configure()
		p.WriteMission("m", e2e.OneCodeSubtask)
		p.Run("env", append(env, "mision", "run")...)
		p.Expect(
			p.Try("env", append(env, "sh", "-c", "echo Why? | mision takeover m/a --resume")...),
			0,
			"--resume",
			"Reply 2.",
		)
	}
}
