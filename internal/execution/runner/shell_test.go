//go:build unix

package runner

import (
	"os"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/model"
)

func TestTheLoopHasAShellInASandbox(t *testing.T) {
	t.Setenv("UNRELATED", "private")
	shell := func(command, want string) step { return step{model.Tool("shell", "command", command), want} }
	tr := subjects[0].takes(t, (*trial).confine,
		shell("echo hola | tr a-z A-Z > saludo && cat saludo", "gave\nHOLA$"),
		shell(`echo "[$MISION_AS$UNRELATED]"`, "[rocket]"),
		shell("echo mal >&2; exit 3", "gave\nmal\n(exit status 3)$"),
	)
	wantEqual(t, "the file", tr.dir.Read("saludo"), "HOLA\n")

	subjects[0].takes(t, func(*trial) {}, shell("ls", "there is no tool"))
}

func TestWithoutAShellTheLoopRunsOnlyAllowedCommands(t *testing.T) {
	run := func(command, want string) step { return step{model.Tool("run", "command", command), want} }
	bin := testbed.NewDir(t)
	bin.Write("mision", "#!/bin/sh\necho \"as $MISION_AS: $1\"\n")
	tr := subjects[0].takes(t, func(tr *trial) {
		tr.dir.Write("a.txt", "uno\n")
		tr.dir.Commit("Start")
		tr.Commands = [][]string{{"printf", "<%s>"}, {"sh", "-c", "cat a.txt | wc -l"}, {"absent-program"}}
		tr.Env = append(tr.Env, "PATH="+bin.Root+":"+os.Getenv("PATH"))
	},
		run(`printf '<%s>' "a b" '$HOME'`, "<a b><$HOME>"),
		run(`printf '<%s>' $HOME`, "there is no shell"),
		run("cat a.txt | wc -l", "1$"),
		run("absent-program", "not found"),
		run("mision status", "as rocket: status"),
		run("git log --oneline -1 -- a.txt", "Start"),
		run("git status; touch b.txt", "there is no shell"),
		run("git status > b.txt", "there is no shell"),
		run("touch b.txt", "start with one of: mision, git status"),
		run("sh -c 'touch b.txt'", "not allowed"),
		run("", "give one command"),
		run("git log --output=b.txt", "is not allowed"),
		run("git diff a.txt "+bin.Path("mision"), "keep to the project"),
		run("git diff a.txt x/../../y", "keep to the project"),
	)
	wantEqual(t, "the changes", tr.dir.Git("status", "--porcelain"), "")
}
