//go:build linux

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/execution/sandbox"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

func TestTheSandboxAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	testbed.RerunAsNobody(t, "^TestASandboxed")
}

// decoy is the content of the files and variables that a sandbox must hide.
const decoy = "DECOY-4f1c"

func needSandbox(t *testing.T) {
	t.Helper()
	if missing := sandbox.Probe(t.Context()); missing != nil {
		testbed.Unavailable(t, missing.Error())
	}
}

// A sandboxed project has the sandbox that init asks for, and a home folder of its own with decoys in it.
type sandboxed struct {
	e2e.Project
	home *testbed.Dir
}

func newSandboxed(t *testing.T, code *testbed.Dir, edits ...string) sandboxed {
	t.Helper()
	needSandbox(t)
	p := sandboxed{e2e.InitProject(code), testbed.NewDir(t)}
	p.Configure(append([]string{"retries: 2", "retries: 0", "poll: 30s", "poll: 1h"}, edits...)...)
	testbed.Environment(p.home.Root)
	for _, file := range []string{".ssh/id_ed25519", ".aws/credentials", ".npmrc", ".config/gh/hosts.yml"} {
		p.home.Write(file, decoy)
	}
	code.Git("config", "http.extraHeader", decoy)
	code.Write(".git/info/notes", decoy)
	return p
}

// addPartner adds a script that asks for the sandbox. Unlike an AgentScript, it has no notes.
func (p sandboxed) addPartner(body string) {
	p.Write("agent.sh", "#!/bin/sh\ncat > /dev/null\n"+body+"\n")
	p.Write(
		"control-mision/partners/script/partner.yaml",
		"kind: command\nenabled: true\ncommand: [./agent.sh]\nsandbox: true\n",
	)
	p.Commit("Add a partner")
	p.Run("mision", "trust", "--yes")
}

func (p sandboxed) env() []string { return []string{"HOME=" + p.home.Root, "DATABASE_URL=" + decoy} }

func (p sandboxed) mision(args ...string) testbed.Result {
	return p.Try("env", slices.Concat(p.env(), []string{"mision"}, args)...)
}

// searchForDecoys is a command that fails, and names them, if any is in reach.
func searchForDecoys(code *testbed.Dir) string {
	return "! env | grep DECOY && ! grep -Rls --exclude=mision DECO[Y]-4f1c $HOME $XDG_CONFIG_HOME " + code.Root + " | grep ."
}

func TestASandboxedRunReachesOnlyItsFolder(t *testing.T) {
	t.Parallel()
	code := e2e.NewCodeRepo(t, nil)
	code.Write("search.sh", "#!/bin/sh\n"+searchForDecoys(code)+"\n")
	code.Commit("Add a search")
	p := newSandboxed(t, code, "# protected:", `setup: {run: "./search.sh && touch ~/installed"}
checks: {search: {run: "./search.sh && test -e ~/installed && test ! -e ~/by-agent", types: [codigo]}}
# protected:`)
	p.addPartner(`./search.sh && test -e ~/installed || exit 1
for dir in "$MISION_WORKSPACE" ` + code.Path(".git") + " " + code.Path(".git/objects") + `; do
	mkdir -p "$dir/hooks" 2>/dev/null && exit 2
done
touch ~/by-agent work && git add work && git commit -qm "Add work" && git log --oneline | wc -l`)
	p.WriteMission("m", e2e.OneCodeSubtask)
	p.Expect(p.mision("run"), 0)
	p.ExpectSubtask("m/a", mission.Completed, "3")
	p.Expect(p.Try("git", "log", "--format=%(trailers)"), 0, "Sandbox: bubblewrap", "Checks: search")
	p.Expect(code.Try("git", "log", "--format=%s", "mision/m"), 0, "Add work")
	p.Expect(p.mision("check"), 0)

	// The same search finds the decoys once the sandbox is off, which takes trust.
	p.Edit(config.Path, "sandbox: auto", "sandbox: off")
	p.Commit("Turn the sandbox off")
	p.Expect(p.mision("check"), 1, "not trusted")
	p.Expect(p.Try("mision", "trust", "--yes"), 0, "config: sandbox")
	p.Expect(p.mision("check"), 1, "DATABASE_URL")
}

func TestASandboxedAgentActsThroughItsSocket(t *testing.T) {
	t.Parallel()
	for _, host := range []string{"run", "serve"} {
		t.Run(host, func(t *testing.T) {
			t.Parallel()
			p := newSandboxed(t, e2e.NewCodeRepo(t, nil), "# protected:",
				"checks: {alone: {run: \"test ! -e "+sandbox.SocketPath+" && test ! -e ~/.ssh\"}}\n# protected:")
			p.Notes.Write("plan.json", decoy)
			// A program that is built for coverage warns unless it has GOCOVERDIR.
			p.addPartner(`mision=$(command -v mision)
try() { echo "\$ $*"; env -i MISION_AS=erwin GOCOVERDIR=/tmp "$mision" "$@" 2>&1; echo "exit $?"; }
{
	try msg send --to bulma --mission m "A question"
	try task add m "More work" --id more --agent ana
	try new Proposal
	try show missing
	try check
	try approve waiting
	try msg send --to bulma --as erwin Forged
	try trust --yes
	try token
	try init /tmp/other
	try new Edited --edit
	try agent prompt rocket --workdir /etc
	try plan apply m --file ` + p.Notes.Path("plan.json") + `
	echo '{"own file' > /tmp/plan.json; try plan apply m --file /tmp/plan.json
	{
		echo '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}'
		echo '{"jsonrpc":"2.0","method":"notifications/initialized"}'
		echo '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"read_mission","arguments":{"mission":"waiting"}}}'
		until grep -qs '"id":2' /tmp/mcp; do sleep 0.05; done
	} | try mcp > /tmp/mcp
	cat /tmp/mcp
} > transcript
echo Done.`)
			p.Configure("# people:", "people: {ana: ana@example.com}\n#")
			p.Write(e2e.MissionFile("waiting"), "---\nnombre: It waits for approval\n---\n")
			p.WriteMission("m", e2e.OneCodeSubtask)
			// The socket is under a cache folder whose path is too long for a socket's address.
			env := append(p.env(), "XDG_CACHE_HOME="+p.home.Path(strings.Repeat("long/", 30)))
			if host == "serve" {
				p.ServeWith(env)
				p.AwaitSubtask("m/a", mission.Completed)
			} else {
				p.Run("env", append(env, "mision", "run")...)
			}
			p.ExpectSubtask("m/a", mission.Completed)

			outside := p.Try("mision", "show", "missing")
			transcript := p.Code.Git("show", "mision/m:transcript")
			for command, want := range map[string][]string{
				"msg send --to bulma --mission":       {"exit 0"},
				"task add":                            {"exit 0"},
				"new Proposal":                        {"exit 0"},
				"show missing":                        {outside.Stderr + "exit 1"},
				"check":                               {"alone", "exit 0"},
				"approve":                             {"cannot approve a mission", "ask a person", "exit 1"},
				"msg send --to bulma --as":            {"cannot act in another's name", "exit 1"},
				"trust":                               {"cannot trust a change", "exit 1"},
				"token":                               {"cannot have the token", "exit 1"},
				"init":                                {"cannot do that", "ask a person", "exit 1"},
				"new Edited":                          {"cannot use --edit", "exit 1"},
				"agent prompt":                        {"cannot use --workdir", "exit 1"},
				"plan apply m --file " + p.Notes.Root: {"no such file", "exit 1"},
				"plan apply m --file /tmp/plan.json":  {"/tmp/plan.json: ", "JSON", "exit 1"},
				"mcp":                                 {"It waits for approval", "exit 0"},
			} {
				_, rest, _ := strings.Cut(transcript, "$ "+command)
				printed, _, _ := strings.Cut(rest, "\n$ ")
				p.Expect(testbed.Result{Stdout: "$ " + command + printed}, 0, want...)
			}
			p.Expect(p.Try("mision", "msg", "inbox", "--agent", "bulma", "--json"), 0, "A question", `"rocket"`)
		})
	}
}

func TestASandboxedAnswerCannotChangeItsFolder(t *testing.T) {
	t.Parallel()
	p := newSandboxed(t, e2e.NewCodeRepo(t, nil))
	p.addPartner(searchForDecoys(p.Code) + ` && ! touch file 2>/dev/null && echo "Read-only: $(ls)"`)
	p.Write(e2e.MissionFile("m"), "---\nnombre: m\n---\n")
	p.Run("mision", "reconcile")
	p.Expect(p.mision("ask", "bulma", "What is there?", "--mission", "m", "--timeout", "3m"), 0, "Read-only: README")
	p.Expect(p.mision("ask", "bulma", "And here?", "--timeout", "3m"), 0, "Read-only:")
	p.Expect(p.Try("git", "log", "--format=%(trailers)"), 0, "Sandbox: bubblewrap")
}

func TestWeakeningTheSandboxNeedsTrust(t *testing.T) {
	t.Parallel()
	p := projectWithoutCode(t)
	clone := e2e.Project{Workspace: e2e.In(testbed.NewDir(t)), Notes: p.Notes}
	clone.Git("clone", "--quiet", p.Root, ".")
	clone.Expect(clone.Try("mision", "doctor"), 0, "nothing is untrusted")
	clone.AddPartner("echo Done.")
	clone.Expect(clone.Try("mision", "doctor"), 0, "nothing is untrusted")
	clone.WriteMission("m", e2e.OneCodeSubtask)
	trusted := clone.Read(config.Path)
	for _, weaker := range []string{"sandbox: off", "", "sandbox: auto\nsandbox_paths: {read: [~/.ssh]}"} {
		clone.Write(config.Path, testbed.Replace(t, trusted, "sandbox: auto", weaker))
		clone.Commit("Weaken the sandbox")
		clone.Expect(clone.Try("mision", "run"), 0, "runs are paused")
		clone.Expect(clone.Try("mision", "trust"), 1, "config: sandbox")
	}
	clone.Write(config.Path, testbed.Replace(t, trusted, "sandbox: auto", "sandbox_paths: {write: [data]}"))
	clone.Expect(clone.Try("mision", "validate"), 1, "not a whole path", "as in ~/.npmrc")
}

func TestAMachineWithoutASandbox(t *testing.T) {
	t.Parallel()
	p := sandboxed{e2e.InitProject(e2e.NewCodeRepo(t, nil)), testbed.NewDir(t)}
	p.addPartner("echo work > work; echo Done.")
	bin := testbed.NewDir(t)
	for _, program := range []string{"mision", "git", "sh", "cat"} {
		testbed.Must(t, os.Symlink(testbed.Need(t, program), filepath.Join(bin.Root, program)))
	}
	without := func(args ...string) testbed.Result {
		return p.Try("env", append([]string{"PATH=" + bin.Root, "mision"}, args...)...)
	}
	p.WriteMission("m", e2e.OneCodeSubtask)

	p.Configure("sandbox: auto", "sandbox: required")
	for _, command := range []string{"doctor", "run", "check"} {
		p.Expect(without(command), 1, "bubblewrap is not installed", "apt install bubblewrap")
	}
	p.Expect(without("why", "m"), 0, "requires a sandbox")
	p.ExpectSubtask("m/a", mission.Pending)

	p.Configure("sandbox: required", "sandbox: auto")
	for _, command := range []string{"doctor", "run", "check"} {
		p.Expect(without(command), 0, "bubblewrap is not installed", "apt install bubblewrap")
	}
	p.ExpectSubtask("m/a", mission.Completed)
	if trailers := p.Git("log", "--format=%(trailers)"); strings.Contains(trailers, "Sandbox") {
		t.Errorf("a run without a sandbox is recorded with one:\n%s", trailers)
	}

	p.Configure("sandbox: auto", "")
	p.Expect(without("doctor"), 0, `add "sandbox: auto"`)
}
