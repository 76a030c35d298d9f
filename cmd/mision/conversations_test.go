//go:build unix

package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/rules/mission"
)

// expectOnce fails unless each of some texts is in another exactly once.
func expectOnce(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if n := strings.Count(text, part); n != 1 {
			t.Errorf("%q is there %d times:\n%s", part, n, text)
		}
	}
}

// answerBlock replies, as git's user, to the escalation that waits for them.
func answerBlock(p e2e.Project, text string) {
	p.T.Helper()
	unread := e2e.JSON[[]struct{ ID string }](p.Workspace, "msg", "inbox", "--unread")
	p.Run("mision", "msg", "reply", unread[len(unread)-1].ID, text)
}

func TestWithNoConversationThePromptHasAllThatWasSaid(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.AddPartner(`case $sub.$n in
a.1) echo "$(seq 400) Postgres or SQLite?"; echo '{"outcome":"blocked"}' ;;
a.2) echo 'Which port?'; echo '{"outcome":"blocked"}' ;;
a.3) echo 'The disk is full.'; exit 1 ;;
r.1) echo 'It has no test.'; echo '{"outcome":"rejected"}' ;;
r.2) echo 'It has no comment.'; echo '{"outcome":"rejected"}' ;;
r.*) echo Good. ;;
*) echo $n >> work; echo Done. ;;
esac`)
	p.WriteMission("m", "subtareas: [{id: a, tipo: codigo}, {id: r, tipo: revision, depende_de: [a]}]")
	p.Run("mision", "run")
	answerBlock(p, "Use SQLite.")
	p.Run("mision", "run")
	p.Run("mision", "steer", "m/a", "Keep it small.")
	p.Run("mision", "task", "unblock", "m/a", "--note", "Use 5432.")
	runToEnd(p, "m")
	said := []string{
		"Postgres or SQLite?", "Use SQLite.", "Which port?", "Use 5432.", "Keep it small.", "The disk is full.",
		"It has no test.", "It has no comment.",
	}
	expectOnce(t, p.Notes.Read("m-a.6.prompt"), said...)
	expectOnce(t, p.Notes.Read("m-r.3.prompt"), "It has no test.")

	rework := e2e.JSON[mission.Subtask](p.Workspace, "rework", "m", "Rename it.").ID
	p.Run("mision", "run")
	prompt := p.Notes.Read(fmt.Sprintf("m-%s.1.prompt", rework))
	expectOnce(t, prompt, "Use SQLite.", "Use 5432.", "It has no test.", "Keep it small.", "Rename it.")
	if log := p.Run("mision", "run", "logs", "m/a"); strings.Contains(log, "not offered") {
		t.Errorf("the log complains of a skill that is for a person's session:\n%s", log)
	}
}

// addModel adds a partner that runs the built-in loop on a scripted model.
func addModel(p e2e.Project, script model.Script) *model.Server {
	server := model.Start(p.T, script)
	p.Write("control-mision/partners/loop/partner.yaml",
		"kind: openai\nenabled: true\ntier: cheap\nmodel: "+model.Name+"\nurl: "+server.URL+"/v1\n")
	p.Configure()
	return server
}

// lastSaid is the last thing that a model was told, by the user or by a tool.
func lastSaid(r model.Request) model.Message { return r.Messages[len(r.Messages)-1] }

func TestOneConversationLastsThroughAnAnswerALimitACrashAndARework(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	limit := model.Reply{Status: 429, Text: "Rate limit reached", Header: map[string]string{"Retry-After": "3600"}}
	replies := make(chan model.Reply, 10)
	server := addModel(p, func(r model.Request) model.Reply {
		if len(r.Tools) == 0 || len(replies) == 0 {
			return model.Say("OK") // "partner test" asks
		}
		return <-replies
	})
	p.WriteMission("m", "subtareas: [{id: a, tipo: codigo, descripcion: Store the orders.}]")
	replies <- model.Say("Postgres or SQLite?\n{\"outcome\":\"blocked\"}")
	p.Run("mision", "run")
	answerBlock(p, "Use SQLite.")

	replies <- model.Use("write", "path", "one", "content", "1")
	replies <- limit
	p.Run("mision", "run")
	p.ExpectSubtask("m/a", mission.Pending)
	p.Try("mision", "partner", "test", "loop") // that ends its rest

	replies <- model.Use("write", "path", "two", "content", "2")
	replies <- model.Reply{Hang: true}
	run := e2e.Start(p.Dir, nil, "mision", "run")
	testbed.Eventually(t, "the model to hang", func() bool { return len(replies) == 0 })
	run.StopWith(syscall.SIGKILL)

	replies <- model.Say("Stored.")
	p.Run("mision", "run")
	p.ExpectSubtask("m/a", mission.Completed, "Stored.")

	p.Run("mision", "rework", "m", "Rename it.")
	replies <- model.Use("write", "path", "three", "content", "3")
	replies <- model.Say("Renamed.")
	p.Run("mision", "run")
	requests := server.Requests()
	last := requests[len(requests)-1]
	if last.Turn() != 5 || len(last.Results()) != 3 || !strings.Contains(last.Prompt(), "Use SQLite.") {
		t.Errorf("the conversation has %d replies:\n%v", last.Turn(), last.Messages)
	}
	expectOnce(t, last.Prompt(), "Rename it.")
	spent := p.Git("log", "-1", "--grep=^Work-Commit", "--format=%(trailers:key=Tokens-In,valueonly,separator=)")
	if spent != fmt.Sprint(2*model.TokensIn) {
		t.Errorf("the rework made two requests, and is charged %s tokens", spent)
	}

	conversations := func() string {
		return p.Run("sh", "-c", `grep -rl "Store the orders" "${XDG_CACHE_HOME:-$HOME/.cache}/mision" || true`)
	}
	before := conversations()
	p.Run("mision", "merge", "m")
	if after := conversations(); before == "" || after != "" {
		t.Errorf("the conversation was in %q before the merge, and is in %q after it", before, after)
	}
}

func TestAQuestionAboutARunningSubtaskIsAnsweredByItsRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	server := addModel(p, func(r model.Request) model.Reply {
		switch said := lastSaid(r); {
		case r.Turn() == 0:
			return model.Use("write", "path", "one", "content", "1")
		case said.Role == "tool":
			return model.Reply{Hang: true}
		default:
			return model.Say("Only the file one.")
		}
	})
	p.Serve()
	p.WriteMission("m", e2e.OneCodeSubtask)
	testbed.Eventually(t, "the model to hang", func() bool { return len(server.Requests()) == 2 })
	p.Expect(p.Try("mision", "ask", "rocket", "What do you change?", "--mission", "m/a"), 0, "Only the file one.")
	sub := p.AwaitSubtask("m/a", mission.Completed)
	requests := server.Requests()
	if sub.Attempt != 1 || len(requests) != 3 {
		t.Fatalf("there were %d requests for %+v", len(requests), sub)
	}
	expectOnce(t, lastSaid(requests[2]).Text, "What do you change?")
}

func TestAMessageDuringTheChecksIsSeenBeforeCompletion(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.AddPartner(`echo $n >> work; echo "Run $n."`)
	p.Configure("\nsandbox: auto", fmt.Sprintf("\nchecks: {slow: {run: %q, types: [codigo]}}\nsandbox: auto",
		"grep -q 2 work || { echo yes > "+p.Notes.Path("checking")+"; sleep 600; }"))
	p.WriteMission("m", e2e.OneCodeSubtask)
	p.Serve()
	p.AwaitNote("checking")
	p.Run("mision", "steer", "m/a", "Add a second line.")
	if sub := p.AwaitSubtask("m/a", mission.Completed); sub.Result != "Run 2." || sub.Failures != 0 {
		t.Errorf("%+v", sub)
	}
	expectOnce(t, p.Notes.Read("m-a.2.prompt"), "Add a second line.")
	p.Expect(p.Try("mision", "steer", "m/a", "More."), 1, "mision rework m")
}

const stopsHalfWay = `if [ $n = 1 ]; then echo half > work; echo $$ > "$NOTES/$task.pid"; await_note never; fi
cat work; echo whole >> work`

func TestCompletingOrReassigningARunningSubtask(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.AddPartner(stopsHalfWay)
	p.Serve()

	p.WriteMission("m", e2e.OneCodeSubtask)
	p.AwaitNote("m-a.pid")
	kept := "refs/mision/runs/" + p.Subtask("m/a").Run + "^"
	p.Expect(p.Try("mision", "task", "done", "m/a", "--result", "I did it."), 0,
		"the run of rocket is stopped", "left out of mision/m", kept)
	p.AwaitExit("m-a.pid")
	p.AwaitCommit("m/a: usage of script by rocket")
	person := p.Git("config", "user.name")
	if sub := p.Subtask("m/a"); sub.StartedBy != person || sub.Assignee != person || sub.Partner != "" ||
		p.Code.Git("show", kept+":work") != "half" {
		t.Errorf("%+v", sub)
	}

	p.WriteMission("n", e2e.OneCodeSubtask)
	p.AwaitNote("n-a.pid")
	p.Expect(
		p.Try("mision", "task", "assign", "n/a", "hiro"),
		0,
		"the run of rocket is stopped",
		"hiro starts from that work",
	)
	p.AwaitExit("n-a.pid")
	if sub := p.AwaitSubtask(
		"n/a",
		mission.Completed,
	); sub.StartedBy != "hiro" || sub.Result != "half" ||
		sub.Failures != 0 {
		t.Errorf("%+v", sub)
	}
	p.Run("mision", "audit")
}

func TestAnAgentWorksByHandFromThePrimerAlone(t *testing.T) {
	t.Parallel()
	own := "\ufeff# Ours\r\n\r\nUse tabs."
	p := newProject(t, map[string]string{"AGENTS.md": own, "CLAUDE.md": "@AGENTS.md\n"})
	code := e2e.In(p.Code)
	code.Expect(code.Try("mision", "prime", "--write"), 0, "AGENTS.md")
	written := code.Read("AGENTS.md")
	if !strings.HasPrefix(written, own+"\r\n\r\n") || strings.Count(written, "\n") != strings.Count(written, "\r\n") ||
		code.Read("CLAUDE.md") != "@AGENTS.md\n" {
		t.Fatalf("%q", written)
	}
	code.Write("AGENTS.md", strings.Replace(written, "task next", "outdated", 1)+"More.\r\n")
	code.Run("mision", "prime", "--write")
	code.Expect(code.Try("mision", "prime", "--write"), 0, "Nothing changed.")
	if got := code.Read("AGENTS.md"); got != written+"More.\r\n" {
		t.Fatalf("%q", got)
	}
	code.Write("AGENTS.md", strings.Replace(written, "<!-- mision:end -->", "", 1))
	code.Expect(code.Try("mision", "prime", "--write"), 1, "AGENTS.md:5")

	expectOnce(t, written, "`mision task next --any`", "`mision task done MISSION/SUBTASK --result")
	id := e2e.JSON[mission.Mission](code, "new", "Fix the login", "--workflow", "rapido").ID
	code.Expect(code.Try("mision", "task", "next", "--any"), 0, "mision approve "+string(id))
	code.Run("mision", "approve", string(id))
	code.Expect(code.Try("mision", "task", "next"), 0, `"any"`)
	task := string(id) + "/" + string(e2e.JSON[mission.Subtask](code, "task", "next", "--any").ID)
	code.Run("mision", "task", "done", task, "--result", "Fixed.")
	code.ExpectSubtask(task, mission.Completed, "Fixed.")
}
