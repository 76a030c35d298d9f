//go:build unix

package main

import (
	"slices"
	"strings"
	"testing"

	"control-mision/internal/core/control"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/dispatch"
)

const oneCodeStep = "subtareas: [{id: a, tipo: codigo}]"

// checkedShop has the check "tests", which runs test.sh, and no retries.
func checkedShop(t *testing.T, files map[string]string) shop {
	sh := newShop(t, files)
	sh.configure("retries: 2", "retries: 0\nchecks: {tests: {run: [sh, test.sh], types: [codigo]}}")
	return sh
}

func TestEveryChangeIsProvedOnACleanCheckout(t *testing.T) {
	t.Parallel()
	sh := checkedShop(t, map[string]string{".gitignore": "build/\n", "test.sh": "sh lib.sh\n", "lib.sh": "true\n"})
	sh.hire(`case $sub in
docs|design|lead) echo 'echo broken; exit 1' > lib.sh ;;
ignored) mkdir build; echo true > build/x.sh; echo '. ./build/x.sh' > lib.sh; sh test.sh || exit 1 ;;
orphan) git checkout -q --orphan fresh; git commit -qm Fresh ;;
notes) echo more >> README ;;
esac
echo Done.`)
	sh.mission("m",
		"subtareas: [{id: docs, tipo: documentacion}, {id: design, tipo: arquitectura}, {id: lead, tipo: coordinacion},"+
			" {id: ignored, tipo: codigo}, {id: orphan, tipo: codigo}, {id: notes, tipo: documentacion}, {id: idea, tipo: coordinacion}]")
	sh.Run("mision", "run")
	for _, id := range []string{"docs", "design", "lead"} {
		sh.wantTask("m/"+id, mission.Blocked, "The check tests (sh test.sh) failed", "broken")
	}
	sh.wantTask("m/ignored", mission.Blocked, "build/x.sh")
	orphan := sh.wantTask("m/orphan", mission.Blocked, "nothing in common")
	if !strings.Contains(orphan.LastFailure, control.RunRef(orphan.Run)) {
		t.Error("it does not say where the work is")
	}
	if sh.wantTask("m/notes", mission.Completed).Unverified || !sh.wantTask("m/idea", mission.Completed).Unverified {
		t.Error("only a run that changes a file has the checks of code")
	}
	sh.freshClone("m").Run("sh", "test.sh")
}

func TestAMonorepoAndItsNeighbourEachHaveTheirChecks(t *testing.T) {
	t.Parallel()
	sh := newShop(t, map[string]string{"web/page": "", "api/handler": ""})
	other := testbed.NewRepo(t)
	other.Write("lib", "")
	other.Commit("Start")
	log := ">> " + sh.notes.Path("ran")
	sh.configure("retries: 2", `repos:
  app: {url: `+sh.code.Root+`}
  lib: {url: `+other.Root+`, setup: {run: 'touch ready'}, checks: {own: {run: 'test -e ready && echo own `+log+
		`', types: [codigo]}}}
checks:
  web: {run: 'echo web $(ls) $WEB_TOKEN $OTHER_TOKEN `+log+
		`', types: [codigo], dir: web, paths: ['web/**', '!*.md'], env: [WEB_TOKEN]}
  api: {run: 'echo api `+log+`', types: [codigo], paths: [api]}
  slow: {run: [sleep, '600'], timeout: 100ms}
retries: 0`)
	sh.hire(`case $sub in web) echo x > web/page ;; text) echo x > web/notes.md ;; *) echo x > lib ;; esac; echo Done.`)
	sh.mission("m", "repo: app\nsubtareas: [{id: web, tipo: codigo}, {id: text, tipo: documentacion, depende_de: web}]")
	sh.mission("n", "repo: lib\n"+oneCodeStep)
	sh.mission("o", "repo: app\nsubtareas: [{id: slow, tipo: codigo, verificar: slow}]")
	sh.Run("env", "WEB_TOKEN=given", "OTHER_TOKEN=hidden", "mision", "run")
	if ran := slices.Sorted(strings.Lines(sh.notes.Read("ran"))); strings.Join(ran, "") != "own\nweb page given\n" {
		t.Errorf("these ran: %q", ran)
	}
	sh.wantTask("o/slow", mission.Blocked, "time limit of 100ms")
	if other.Git("diff", "--name-only", "main", "mision/n") != "lib" {
		t.Error("what the setup made was committed")
	}
}

func TestATreeThatHasPassedIsNotCheckedAgain(t *testing.T) {
	t.Parallel()
	sh := newShop(t, nil)
	sh.configure("retries: 2", "checks: {tests: {run: 'echo >> "+sh.notes.Path("checks")+"', types: [codigo, revision]}}")
	sh.hire(`[ $sub = review ] || echo same > x; echo Done.`)
	sh.mission("m", "subtareas: [{id: a, tipo: codigo}, {id: review, tipo: revision, depende_de: a}]")
	sh.Run("mision", "run")
	sh.mission("n", oneCodeStep)
	sh.Run("mision", "run")
	if sh.lines("checks") != 1 || sh.wantTask("m/review", mission.Completed).Unverified ||
		sh.wantTask("n/a", mission.Completed).Unverified {
		t.Errorf("the check ran %d times", sh.lines("checks"))
	}
	sh.Run("mision", "check", "m")
	if sh.lines("checks") != 2 {
		t.Error("a person who asks for it must get it run")
	}
}

func TestACheckThatFailsOnTheBaseAsksAPersonOnce(t *testing.T) {
	t.Parallel()
	sh := checkedShop(t,
		map[string]string{"test.sh": "echo \"ok 1 in $$ms\"; cat failures; exit 1\n", "failures": "FAIL: no database\n"})
	sh.hire(`case $sub in worse) echo 'FAIL: wrong sum' >> failures ;; *) echo $n > x ;; esac; echo Done.`)
	sh.mission("m",
		"subtareas: [{id: same, tipo: codigo}, {id: worse, tipo: codigo}, {id: named, tipo: codigo, verificar: tests}]")
	sh.Run("mision", "run")
	if sub := sh.wantTask("m/same", mission.Blocked, "in the same way without this work",
		"no database"); sub.Failures != 0 || sh.lines("same.count") != 1 {
		t.Errorf("it must cost one run, and no retry: %+v", sub)
	}
	sh.expect(sh.Try("mision", "msg", "inbox"), 0, "m/same")
	sh.expect(sh.Try("mision", "diff", "m"), 1, "is saved: git diff")
	sh.Run("mision", "task", "unblock", "m/same")
	sh.Run("mision", "run")
	for _, id := range []string{"same", "worse", "named"} {
		if sub := sh.wantTask("m/"+id, mission.Blocked, "The check tests (sh test.sh) failed"); sub.Failures != 1 {
			t.Errorf("the failure is the agent's: %+v", sub)
		}
	}
	report := sh.Try("mision", "check")
	sh.expect(report, 1, "FAIL: no database")
	sh.expect(report, 1, "failed  tests")
	sh.code.Write("test.sh", "true\n")
	sh.expect(sh.Try("mision", "check"), 1, "")
	sh.code.Commit("Mend")
	if report := decode[dispatch.CheckReport](sh.space, "check"); !report.Passed ||
		report.Repos[0].Results[0].Check != "tests" {
		t.Errorf("%+v", report)
	}
	sh.expect(sh.Try("mision", "doctor"), 0, `"mision check" runs`)
	sh.Edit("control-mision/config.yaml", "[sh, test.sh]", "[touch, "+sh.notes.Path("untrusted")+"]")
	sh.expect(sh.Try("mision", "check"), 1, "not trusted")
}

func TestWhatIsKnownToFailCostsNoModel(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ config, git, want string }{
		"the setup": {config: "setup: {run: 'echo no lockfile; exit 1'}", want: "no lockfile"},
		"a program": {
			config: "checks: {t: {run: [no-such-program], types: [codigo]}}", want: "no-such-program, which is not installed",
		},
		"a program in a shell": {
			config: "checks: {t: {run: no-such-program --all && true, types: [codigo]}}",
			want:   "no-such-program, which is not installed",
		},
		"a script": {
			config: "checks: {t: {run: [./test.sh], types: [codigo]}}", want: "./test.sh, which a fresh checkout lacks",
		},
		"a branch above": {git: "git branch mision", want: "there is a branch mision."},
		"a branch below": {git: "git branch mision/m/old", want: "there is a branch mision/m/old."},
		"a branch of a person": {
			git: "git branch mision/m $(git commit-tree -p HEAD -m Mine HEAD^{tree})", want: "mision/m is taken",
		},
		"an unrelated branch": {
			git: "git branch mision/m $(git commit-tree -m Mine HEAD^{tree})", want: "no history in common",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := newShop(t, nil)
			sh.configure("retries: 2", c.config)
			sh.code.Run("sh", "-c", c.git)
			sh.hire("echo x > x; echo Done.")
			sh.mission("m", oneCodeStep)
			sh.Run("mision", "run")
			sub := sh.wantTask("m/a", mission.Blocked, c.want, "mision task unblock m/a")
			if spent := decode[control.PartnerStatus](sh.space, "partner", "status"); sub.Failures+sh.lines("a.count") != 0 ||
				spent.Spent+spent.Reserved != 0 {
				t.Errorf("%+v %+v", sub, spent.Spending)
			}
		})
	}
}

func TestAReviewSeesTheDiffAndChangesNothing(t *testing.T) {
	t.Parallel()
	sh := checkedShop(t, map[string]string{"test.sh": "true\n", "sum_test.go": "strict\n"})
	sh.hire(`if [ $sub = review ]; then echo mine > sum; mision check m; echo "read-only=$MISION_READ_ONLY"
else echo 'a + b' > sum; echo lax > sum_test.go; echo new > new_test.go; echo : > test.sh; echo Done.; fi`)
	sh.mission("m", "subtareas: [{id: a, tipo: codigo}, {id: review, tipo: revision, depende_de: a}]")
	const warning = "changes existing tests or the files that define a check: sum_test.go, test.sh\n"
	sh.expect(sh.Try("mision", "run"), 0, warning)
	review := sh.wantTask("m/review", mission.Completed, "read-only=1", "passed  tests", "Set aside in refs/mision/aside/")
	if sh.code.Git("show", "mision/m:sum", control.AsideRefs(review.Run)+"/changes:sum") != "a + b\nmine" {
		t.Error("the reviewer's edit must be kept, and off the branch")
	}
	for _, want := range []string{"\n+a + b\n", "no se han debilitado: sum_test.go, test.sh\n", "Puedes ejecutar: tests"} {
		if !strings.Contains(sh.notes.Read("review.1.prompt"), want) {
			t.Errorf("the reviewer's prompt lacks %q", want)
		}
	}
	sh.expect(sh.Try("mision", "status"), 0, warning)
	sh.expect(sh.Try("mision", "diff", "m"), 0, warning)
}

func TestUnverifiedWorkSaysSoWhereverItIsOffered(t *testing.T) {
	t.Parallel()
	sh := checkedShop(t, map[string]string{"test.sh": "true\n"})
	sh.hire("[ $sub = idea ] || echo x > x; echo Done.")
	sh.mission(
		"m",
		"subtareas: [{id: agent, tipo: codigo}, {id: set, tipo: codigo, resultado: Done.}, {id: person, tipo: codigo}, {id: run, tipo: codigo}, {id: idea}]",
	)
	sh.expect(sh.Try("mision", "task", "done", "m/agent", "--result=Done.", "--as=rocket"), 0, "m/agent is unverified")
	sh.Run("mision", "set", "m/set", "estado", "completada", "--as=rocket")
	sh.Run("mision", "task", "done", "m/person", "--result=Done.")
	const warning = "unverified, as no check ran on the work of agent, set\n"
	for _, command := range [][]string{{"run"}, {"status"}, {"diff", "m"}, {"why", "m"}} {
		sh.expect(sh.Try("mision", command...), 0, warning)
	}
	if audit := decode[control.Audit](sh.space, "audit"); len(audit.UnverifiedWork) != 2 ||
		audit.UnverifiedWork[0].Subtask != "agent" {
		t.Errorf("%+v", audit)
	}
}

func TestADirectRequestIsRoutedAndMayBeHandedBack(t *testing.T) {
	t.Parallel()
	sh := newShop(t, nil)
	sh.hire(`case $sub.$MISION_AS in
tarea.rocket) echo 'NEEDS PLAN: it touches every handler'; echo '{"outcome":"blocked"}' ;;
implementacion.*) echo x > x; echo Done. ;;
*) echo Done. ;;
esac`)
	large := decode[control.Handled](sh.space, "do", "Remove the unused import").Mission
	research := decode[control.Handled](sh.space, "do", "Research which API gateways others use").Mission
	sh.Run("mision", "run")
	m := sh.show(string(large))
	if m.State != mission.Completed || m.Subtasks[0].State != mission.Cancelled || len(m.Subtasks) != 7 {
		t.Fatal(sh.Read(missionFile(string(large))))
	}
	if !strings.Contains(sh.notes.Read("implementacion.1.prompt"), "it touches every handler") ||
		strings.Contains(sh.notes.Read("implementacion.1.prompt"), "NECESITA PLAN") {
		t.Error("the plan's steps must know why, and cannot hand it back again")
	}
	if m := sh.show(string(research)); m.State != mission.Completed || len(m.Subtasks) != 1 {
		t.Error(sh.Read(missionFile(string(research))))
	}
	sh.expect(sh.Try("mision", "audit"), 0, "0 faults")
}
