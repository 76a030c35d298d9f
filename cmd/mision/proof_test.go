//go:build unix

package main

import (
	"slices"
	"strings"
	"testing"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/core/timeline"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/localrun"
)

// projectWithCheck returns a project with no retries and the check "tests", which runs test.sh.
func projectWithCheck(t *testing.T, files map[string]string) e2e.Project {
	p := newProject(t, files)
	p.Configure("retries: 2", "retries: 0\nchecks: {tests: {run: [sh, test.sh], types: [codigo]}}")
	return p
}

func TestEveryChangeIsProvedOnACleanCheckout(t *testing.T) {
	t.Parallel()
	p := projectWithCheck(t, map[string]string{".gitignore": "build/\n", "test.sh": "sh lib.sh\n", "lib.sh": "true\n"})
	p.AddPartner(`case $sub in
docs|design|lead) echo 'echo broken; exit 1' > lib.sh ;;
ignored) mkdir build; echo true > build/x.sh; echo '. ./build/x.sh' > lib.sh; sh test.sh || exit 1 ;;
orphan) git checkout -q --orphan fresh; git commit -qm Fresh ;;
notes) echo more >> README ;;
esac
echo Done.`)
	p.WriteMission("m",
		"subtareas: [{id: docs, tipo: documentacion}, {id: design, tipo: arquitectura}, {id: lead, tipo: coordinacion},"+
			" {id: ignored, tipo: codigo}, {id: orphan, tipo: codigo}, {id: notes, tipo: documentacion}, {id: idea, tipo: coordinacion}]")
	p.Run("mision", "run")
	for _, id := range []string{"docs", "design", "lead"} {
		p.ExpectSubtask("m/"+id, mission.Blocked, "La comprobación tests (sh test.sh) falló", "broken")
	}
	p.ExpectSubtask("m/ignored", mission.Blocked, "build/x.sh")
	orphan := p.ExpectSubtask("m/orphan", mission.Blocked, "nada en común")
	if !strings.Contains(orphan.LastFailure, coderepo.RunRef(orphan.Run)) {
		t.Error("it does not say where the work is")
	}
	if p.ExpectSubtask("m/notes", mission.Completed).Unverified ||
		!p.ExpectSubtask("m/idea", mission.Completed).Unverified {
		t.Error("only a run that changes a file has the checks of code")
	}
	cloneMissionBranch(p, "m").Run("sh", "test.sh")
}

func TestAMonorepoAndItsNeighbourEachHaveTheirChecks(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"web/page": "", "api/handler": ""})
	other := testbed.NewRepo(t)
	other.Write("lib", "")
	other.Commit("Start")
	log := ">> " + p.Notes.Path("ran")
	p.Configure("retries: 2", `repos:
  app: {url: `+p.Code.Root+`}
  lib: {url: `+other.Root+`, setup: {run: 'touch ready'}, checks: {own: {run: 'test -e ready && echo own `+log+
		`', types: [codigo]}}}
checks:
  web: {run: 'echo web $(ls) $WEB_TOKEN $OTHER_TOKEN `+log+
		`', types: [codigo], dir: web, paths: ['web/**', '!*.md'], env: [WEB_TOKEN]}
  api: {run: 'echo api `+log+`', types: [codigo], paths: [api]}
  slow: {run: [sleep, '600'], timeout: 100ms}
retries: 0`)
	p.AddPartner(
		`case $sub in web) echo x > web/page ;; text) echo x > web/notes.md ;; *) echo x > lib ;; esac; echo Done.`)
	p.WriteMission("m",
		"repo: app\nsubtareas: [{id: web, tipo: codigo}, {id: text, tipo: documentacion, depende_de: web}]")
	p.WriteMission("n", "repo: lib\n"+e2e.OneCodeSubtask)
	p.WriteMission("o", "repo: app\nsubtareas: [{id: slow, tipo: codigo, verificar: slow}]")
	p.Run("env", "WEB_TOKEN=given", "OTHER_TOKEN=hidden", "mision", "run")
	if ran := slices.Sorted(strings.Lines(p.Notes.Read("ran"))); strings.Join(ran, "") != "own\nweb page given\n" {
		t.Errorf("these ran: %q", ran)
	}
	p.ExpectSubtask("o/slow", mission.Blocked, "time limit of 100ms")
	if other.Git("diff", "--name-only", "main", "mision/n") != "lib" {
		t.Error("what the setup made was committed")
	}
}

func TestATreeThatHasPassedIsNotCheckedAgain(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.Configure("retries: 2", "checks: {tests: {run: 'echo >> "+p.Notes.Path("checks")+"', types: [codigo, revision]}}")
	p.AddPartner(`[ $sub = review ] || echo same > x; echo Done.`)
	p.WriteMission("m", "subtareas: [{id: a, tipo: codigo}, {id: review, tipo: revision, depende_de: a}]")
	p.Run("mision", "run")
	p.WriteMission("n", e2e.OneCodeSubtask)
	p.Run("mision", "run")
	if p.CountLines("checks") != 1 || p.ExpectSubtask("m/review", mission.Completed).Unverified ||
		p.ExpectSubtask("n/a", mission.Completed).Unverified {
		t.Errorf("the check ran %d times", p.CountLines("checks"))
	}
	p.Run("mision", "check", "m")
	if p.CountLines("checks") != 2 {
		t.Error("a person who asks for it must get it run")
	}
}

func TestACheckThatFailsOnTheBaseAsksAPersonOnce(t *testing.T) {
	t.Parallel()
	p := projectWithCheck(t,
		map[string]string{"test.sh": "echo \"ok 1 in $$ms\"; cat failures; exit 1\n", "failures": "FAIL: no database\n"})
	p.AddPartner(`case $sub in worse) echo 'FAIL: wrong sum' >> failures ;; *) echo $n > x ;; esac; echo Done.`)
	p.WriteMission("m",
		"subtareas: [{id: same, tipo: codigo}, {id: worse, tipo: codigo}, {id: named, tipo: codigo, verificar: tests}]")
	p.Run("mision", "run")
	if sub := p.ExpectSubtask("m/same", mission.Blocked, "falla igual sin este trabajo",
		"no database"); sub.Failures != 0 || p.CountLines("m-same.runs") != 1 {
		t.Errorf("it must cost one run, and no retry: %+v", sub)
	}
	p.Expect(p.Try("mision", "msg", "inbox"), 0, "m/same")
	p.Expect(p.Try("mision", "diff", "m"), 0, "Saved by the last run of worse", "+FAIL: wrong sum")
	p.Run("mision", "task", "unblock", "m/same")
	p.Run("mision", "run")
	for _, id := range []string{"same", "worse", "named"} {
		if sub := p.ExpectSubtask("m/"+id, mission.Blocked, "La comprobación tests (sh test.sh) falló"); sub.Failures != 1 {
			t.Errorf("the failure is the agent's: %+v", sub)
		}
	}
	report := p.Try("mision", "check")
	p.Expect(report, 1, "FAIL: no database")
	p.Expect(report, 1, "failed  tests")
	p.Code.Write("test.sh", "true\n")
	p.Expect(p.Try("mision", "check"), 1, "")
	p.Code.Commit("Mend")
	if report := e2e.JSON[localrun.CheckReport](p.Workspace, "check"); !report.Passed ||
		report.Repos[0].Results[0].Check != "tests" {
		t.Errorf("%+v", report)
	}
	p.Expect(p.Try("mision", "doctor"), 0, `"mision check" runs`)
	p.Edit("control-mision/config.yaml", "[sh, test.sh]", "[touch, "+p.Notes.Path("untrusted")+"]")
	p.Expect(p.Try("mision", "check"), 1, "not trusted")
}

func TestWhatIsKnownToFailCostsNoModel(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ config, git, want string }{
		"the setup": {config: "setup: {run: 'echo no lockfile; exit 1'}", want: "no lockfile"},
		"a program": {
			config: "checks: {t: {run: [no-such-program], types: [codigo]}}", want: "no-such-program, que no está instalado",
		},
		"a program in a shell": {
			config: "checks: {t: {run: no-such-program --all && true, types: [codigo]}}",
			want:   "no-such-program, que no está instalado",
		},
		"a script": {
			config: "checks: {t: {run: [./test.sh], types: [codigo]}}", want: "./test.sh, que una copia limpia no tiene",
		},
		"a branch above": {git: "git branch mision", want: "hay una rama mision."},
		"a branch below": {git: "git branch mision/m/old", want: "hay una rama mision/m/old."},
		"a branch of a person": {
			git: "git branch mision/m $(git commit-tree -p HEAD -m Mine HEAD^{tree})", want: "mision/m está ocupada",
		},
		"an unrelated branch": {
			git: "git branch mision/m $(git commit-tree -m Mine HEAD^{tree})", want: "no tiene historia en común",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, nil)
			p.Configure("retries: 2", c.config)
			p.Code.Run("sh", "-c", c.git)
			p.AddPartner("echo x > x; echo Done.")
			p.WriteMission("m", e2e.OneCodeSubtask)
			p.Run("mision", "run")
			sub := p.ExpectSubtask("m/a", mission.Blocked, c.want, "mision task unblock m/a")
			if spent := p.PartnerStatus(); sub.Failures+p.CountLines("m-a.runs") != 0 ||
				spent.Spent+spent.Reserved != 0 {
				t.Errorf("%+v %+v", sub, spent.Spending)
			}
		})
	}
}

func TestAReviewSeesTheDiffAndChangesNothing(t *testing.T) {
	t.Parallel()
	p := projectWithCheck(t, map[string]string{"test.sh": "true\n", "sum_test.go": "strict\n"})
	p.AddPartner(`if [ $sub = review ]; then echo mine > sum; mision check m; echo "read-only=$MISION_READ_ONLY"
else echo 'a + b' > sum; echo lax > sum_test.go; echo new > new_test.go; echo : > test.sh; echo Done.; fi`)
	p.WriteMission("m", "subtareas: [{id: a, tipo: codigo}, {id: review, tipo: revision, depende_de: a}]")
	const warning = "changes existing tests or the files that define a check: sum_test.go, test.sh\n"
	p.Expect(p.Try("mision", "run"), 0, warning)
	review := p.ExpectSubtask("m/review", mission.Completed, "read-only=1", "passed  tests",
		"Apartado en refs/mision/aside/")
	if p.Code.Git("show", "mision/m:sum", coderepo.AsideRefs(review.Run)+"/changes:sum") != "a + b\nmine" {
		t.Error("the reviewer's edit must be kept, and off the branch")
	}
	for _, want := range []string{"\n+a + b\n", "no se han debilitado: sum_test.go, test.sh\n", "Puedes ejecutar: tests"} {
		if !strings.Contains(p.Notes.Read("m-review.1.prompt"), want) {
			t.Errorf("the reviewer's prompt lacks %q", want)
		}
	}
	p.Expect(p.Try("mision", "status"), 0, warning)
	p.Expect(p.Try("mision", "diff", "m"), 0, warning)
}

func TestUnverifiedWorkSaysSoWhereverItIsOffered(t *testing.T) {
	t.Parallel()
	p := projectWithCheck(t, map[string]string{"test.sh": "true\n"})
	p.AddPartner("[ $sub = idea ] || echo x > x; echo Done.")
	p.WriteMission(
		"m",
		"subtareas: [{id: agent, tipo: codigo}, {id: set, tipo: codigo, resultado: Done.}, {id: person, tipo: codigo}, {id: run, tipo: codigo}, {id: idea}]",
	)
	p.Expect(p.Try("mision", "task", "done", "m/agent", "--result=Done.", "--as=rocket"), 0, "m/agent is unverified")
	p.Run("mision", "set", "m/set", "estado", "completada", "--as=rocket")
	p.Run("mision", "task", "done", "m/person", "--result=Done.")
	const warning = "unverified, as no check ran on the work of agent, set\n"
	for _, command := range [][]string{{"run"}, {"status"}, {"diff", "m"}, {"why", "m"}} {
		p.Expect(p.Try("mision", command...), 0, warning)
	}
	if audit := e2e.JSON[timeline.AuditReport](p.Workspace, "audit"); len(audit.UnverifiedWork) != 2 ||
		audit.UnverifiedWork[0].Subtask != "agent" {
		t.Errorf("%+v", audit)
	}
}

func TestADirectRequestIsRoutedAndMayBeHandedBack(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.AddPartner(`case $sub.$MISION_AS in
tarea.rocket) echo 'NEEDS PLAN: it touches every handler'; echo '{"outcome":"blocked"}' ;;
implementacion.*) echo x > x; echo Done. ;;
*) echo Done. ;;
esac`)
	large := e2e.JSON[command.Handled](p.Workspace, "do", "Remove the unused import").Mission
	research := e2e.JSON[command.Handled](p.Workspace, "do", "Research which API gateways others use").Mission
	p.Run("mision", "run")
	m := p.Show(string(large))
	if m.State != mission.Completed || m.Subtasks[0].State != mission.Cancelled || len(m.Subtasks) != 7 {
		t.Fatal(p.Read(e2e.MissionFile(string(large))))
	}
	prompt := p.Notes.Read(string(large) + "-implementacion.1.prompt")
	if !strings.Contains(prompt, "it touches every handler") || strings.Contains(prompt, "NECESITA PLAN") {
		t.Error("the plan's steps must know why, and cannot hand it back again")
	}
	if m := p.Show(string(research)); m.State != mission.Completed || len(m.Subtasks) != 1 {
		t.Error(p.Read(e2e.MissionFile(string(research))))
	}
	p.Expect(p.Try("mision", "audit"), 0, "0 faults")
}
