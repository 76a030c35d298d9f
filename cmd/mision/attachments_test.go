//go:build unix

package main

import (
	"fmt"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
)

func TestAnAgentReadsAMissionsAttachmentsAndTheyStayOutOfItsWork(t *testing.T) {
	t.Parallel()
	for name, sandbox := range map[string]bool{"plain": false, "sandboxed": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, nil)
			if sandbox {
				needSandbox(t)
			}
			p.Write("control-mision/partners/reader/partner.yaml", fmt.Sprintf("kind: command\nenabled: true\nsandbox: %t\n"+
				"command: [sh, -c, 'cat $(grep -o [.]mision/.*) >work && git add -A && git commit -qm Work && echo Done.']\n",
				sandbox))
			p.Configure()
			p.Write("control-mision/proyectos/m/docs/spec.txt", "The spec.\n")
			p.WriteMission("m", "descripcion: Follow [it](docs/spec.txt).\n"+e2e.OneCodeSubtask)
			p.Run("mision", "run", "m")
			p.ExpectSubtask("m/a", mission.Completed)
			if files := p.Code.Git("ls-tree", "-r", "--name-only", "mision/m"); files != "README\nwork" ||
				p.Code.Git("show", "mision/m:work") != "The spec." {
				t.Fatal(files)
			}
		})
	}
}

func TestARenamedMissionKeepsItsBranch(t *testing.T) {
	t.Parallel()
	p, origin := newProject(t, nil), testbed.NewRepo(t, "--bare")
	p.Code.Git("remote", "add", "origin", origin.Root)
	p.Code.Git("push", "--quiet", "origin", "main")
	p.Configure("# remote: origin", "remote: origin")
	p.AddPartner(`echo "$sub" >>work; echo Done.`)
	p.WriteMission("m", e2e.OneCodeSubtask)
	p.Run("mision", "run", "m")

	p.Code.Git("branch", "mision/taken")
	p.Expect(p.Try("mision", "rename", "m", "taken"), 1, "already a branch mision/taken")
	p.Code.Git("branch", "--delete", "mision/taken")
	p.Run("mision", "rename", "m", "n")
	p.Run("mv", "control-mision/proyectos/n", "control-mision/proyectos/o")
	p.Run("mision", "task", "add", "o", "b", "--type", "codigo")
	p.Run("mision", "run", "o")
	for _, repo := range []*testbed.Dir{p.Code, origin} {
		branches := repo.Git("for-each-ref", "--format=%(refname:short)", "refs/heads/mision")
		if branches != "mision/o" || repo.Git("show", "mision/o:work") != "a\nb" {
			t.Fatal(branches)
		}
	}
}
