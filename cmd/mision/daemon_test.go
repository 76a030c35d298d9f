//go:build unix

package main

import (
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/history"
)

func httpGet(d e2e.Daemon, path string) (int, string) {
	d.T.Helper()
	request, err := http.NewRequestWithContext(d.T.Context(), http.MethodGet, d.URL+path, nil)
	testbed.Must(d.T, err)
	response, err := http.DefaultClient.Do(request)
	testbed.Must(d.T, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testbed.Must(d.T, err)
	return response.StatusCode, string(body)
}

func TestTheMainJob(t *testing.T) {
	t.Parallel()
	outside := e2e.In(testbed.NewDir(t))
	d := outside.Serve("--init", "misiones")
	d.AwaitMatch(`Open +misiones/control-mision/proyectos/proyecto-001/mision.md\n +Try `)
	if code, _ := httpGet(d, "/healthz"); code != http.StatusOK {
		t.Fatal(code)
	}
	ws, file := e2e.In(outside.Sub("misiones")), e2e.MissionFile("proyecto-002")
	ws.Edit("control-mision/config.yaml", "settle: 5s", "settle: 300ms")
	ws.AwaitCommit("config: edit")

	buffer := "---\nnombre: Mi misión\n---\n"
	ws.Write(file, buffer)
	ws.AwaitCommit("proyecto-002: fill in the defaults")
	created := ws.Show("proyecto-002").CreatedAt

	ws.Write(file, testbed.Replace(t, buffer, "\n---\n", "\nestado: en_progreso\n---\n"))
	ws.AwaitCommit("proyecto-002: decompose into 6 subtasks")
	if m := ws.Show("proyecto-002"); !m.CreatedAt.Equal(created) || m.CreatedBy != testbed.User ||
		m.Subtasks[3].Assignee != "rocket" {
		t.Fatal(ws.Read(file))
	}

	ws.Edit(file, "    estado: pendiente", "    estado: bloqueada")
	ws.AwaitCommit("proyecto-002: en_progreso → bloqueada")
	ws.Edit(file, "    estado: bloqueada", "    estado: pendiente")
	ws.AwaitCommit("proyecto-002: bloqueada → en_progreso")

	typo := testbed.Replace(t, ws.Read(e2e.MissionFile("proyecto-001")), "prioridad: alta", "prioridad: urgentisima")
	ws.Write(e2e.MissionFile("proyecto-001"), typo)
	d.AwaitMatch(`proyecto-001/mision.md:3:12: error: .*urgentisima.*\n +hint: .*critica`)
	ws.Write(file, strings.ReplaceAll(ws.Read(file), "    estado: pendiente", "    estado: completada"))
	ws.AwaitCommit("proyecto-002: en_progreso → completada")
	if ws.Read(e2e.MissionFile("proyecto-001")) != typo || len(ws.Subjects("--", e2e.MissionFile("proyecto-001"))) != 1 {
		t.Fatal("the invalid file was changed or committed")
	}

	var logged []string
	for _, e := range slices.Backward(e2e.JSON[[]history.Entry](ws, "log", "proyecto-002")) {
		logged = append(logged, e.Actor+" "+e.Subject)
	}
	want := []string{
		"ana proyecto-002: create", "erwin proyecto-002: fill in the defaults",
		"ana proyecto-002: pendiente → en_progreso", "erwin proyecto-002: decompose into 6 subtasks",
		"ana proyecto-002/idea: pendiente → bloqueada", "erwin proyecto-002: en_progreso → bloqueada",
		"ana proyecto-002/idea: bloqueada → pendiente", "erwin proyecto-002: bloqueada → en_progreso",
		"ana proyecto-002/idea: pendiente → completada, and 5 more", "erwin proyecto-002: en_progreso → completada",
	}
	if inGit := ws.Subjects("--format=%an %s", "--", file); !slices.Equal(inGit, want) ||
		!slices.Equal(slices.Compact(logged), want) {
		t.Fatalf("git log: %q\nmision log: %q", inGit, logged)
	}

	if second := ws.Try("mision", "serve"); second.Code != 3 ||
		!strings.Contains(second.Stderr, "pid "+strconv.Itoa(d.PID())) {
		t.Fatalf("%+v", second)
	}
	d.Stop()
	ws.ExpectIntact()
}

func TestSavesOfEveryKind(t *testing.T) {
	for name, flags := range map[string][]string{"events": nil, "polling": {"--poll"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ws := e2e.NewWorkspace(t)
			ws.Write(e2e.MissionFile("down"), "---\nnombre: While it was down\nestado: en_progreso\nflujo: rapido\n---\n")
			d := ws.Serve(flags...)
			ws.AwaitCommit("down: decompose into 1 subtask")

			file := e2e.MissionFile("team/q1/deep")
			ws.Write(file, "---\nnombre: In new folders\n---\n")
			ws.AwaitCommit("deep: fill in the defaults")
			ws.Write("control-mision/proyectos/team/q1/deep/.mision.md.swp", "b0VIM")
			ws.Write("control-mision/proyectos/team/q1/deep/#mision.md#", "---\nnombre: emacs\n---\n")
			ws.Write(file+"~", testbed.Replace(t, ws.Read(file), "pendiente", "en_progreso"))
			testbed.Must(t, os.Rename(ws.Path(file+"~"), ws.Path(file)))
			ws.AwaitCommit("deep: decompose into 6 subtasks")

			testbed.Must(t,
				os.Rename(ws.Path("control-mision/proyectos/team/q1/deep"), ws.Path("control-mision/proyectos/moved")))
			ws.AwaitCommit("moved: move from team/q1/deep")
			ws.Edit(e2e.MissionFile("moved"), "    estado: pendiente", "    estado: bloqueada")
			ws.AwaitCommit("moved: en_progreso → bloqueada")
			if log := e2e.JSON[[]history.Entry](ws, "log", "moved"); log[len(log)-1].Event != mission.Create ||
				log[len(log)-1].Mission != "deep" {
				t.Fatalf("the history stops at the rename: %+v", log)
			}

			testbed.Must(t, os.RemoveAll(ws.Path("control-mision/proyectos")))
			ws.AwaitInLog("down: delete", "moved: delete")
			// It goes in one step, as the daemon would refill it under a removal.
			testbed.Must(t, os.Rename(ws.Path(".git/mision"), ws.Path(".git/gone")))
			ws.Edit("agents/hiro/SKILL.md", "keywords: [", "keywords: [azulejo, ")
			ws.AwaitCommit("agent hiro: edit")
			ws.Write(e2e.MissionFile("again"), "---\nnombre: Un azulejo\nestado: en_progreso\nflujo: rapido\n---\n")
			ws.AwaitCommit("again: decompose into 1 subtask")
			if who := ws.Show("again").Subtasks[0].Assignee; who != "hiro" || ws.Try("mision", "serve").Code != 3 {
				t.Fatalf("assigned to %s; or a second daemon was let in", who)
			}
			d.Stop()
		})
	}
}

// retryGit runs a person's git command again when it meets a lock or a branch that has moved, as they would.
func retryGit(ws e2e.Workspace, args ...string) {
	ws.T.Helper()
	testbed.Eventually(ws.T, "git "+args[0], func() bool {
		r := ws.Try("git", args...)
		if r.Code != 0 && !strings.Contains(r.Stderr, "lock") {
			ws.T.Errorf("git %v: %+v", args, r)
			return true
		}
		return r.Code == 0
	})
}

func TestGitWorkWhileItRuns(t *testing.T) {
	t.Parallel()
	ws, file := e2e.NewWorkspace(t), e2e.MissionFile("m")
	d := ws.Serve()
	ws.Write(file, "---\nnombre: M\nestado: en_progreso\n---\n")
	ws.AwaitCommit("m: decompose into 6 subtasks")

	retryGit(ws, "checkout", "--quiet", "-b", "side")
	d.Await("only validating, as the branch side is checked out")
	ws.Edit(file, "    estado: pendiente", "    estado: bloqueada")
	ws.Write(e2e.MissionFile("bad"), "---\nnombre: [\n")
	d.AwaitMatch(`bad/mision.md:1:1: error`)
	awaitErrorNote(ws, e2e.MissionFile("bad"), "frontmatter")
	ws.AwaitCommit("m: decompose into 6 subtasks")
	// Only the file goes, as the daemon writes its note into the folder for as long as the file is there.
	testbed.Must(t, os.Remove(ws.Path(e2e.MissionFile("bad"))))
	awaitErrorNote(ws, e2e.MissionFile("bad"), "")

	retryGit(ws, "stash", "--quiet")
	retryGit(ws, "checkout", "--quiet", "main")
	d.Await("committing again")
	retryGit(ws, "stash", "pop", "--quiet")
	ws.AwaitCommit("m: en_progreso → bloqueada")

	retryGit(ws, "reset", "--quiet", "--hard", "HEAD~2")
	retryGit(ws, "gc", "--quiet", "--prune=now")
	ws.Run("mision", "task", "start", "m/idea")

	clone := testbed.NewDir(t)
	clone.Git("clone", "--quiet", "--no-local", ws.Root, ".")
	clone.Write(e2e.MissionFile("pulled"), "---\nnombre: P\nestado: en_progreso\n---\n")
	clone.Commit("Add a mission")
	ws.Run("mision", "task", "done", "m/idea", "--result=ok")
	retryGit(ws, "pull", "--quiet", "--rebase", clone.Root, "main")
	ws.AwaitCommit("pulled: decompose into 6 subtasks")

	retryGit(ws, "-c", "sequence.editor=sed -i.bak '1s/pick/edit/'", "rebase", "--quiet", "--interactive", "HEAD~2")
	d.Await("only validating, as a git rebase is under way")
	if r := ws.Try("mision", "cancel", "m"); r.Code != 3 {
		t.Fatalf("%+v", r)
	}
	retryGit(ws, "rebase", "--continue")
	ws.Edit(file, "    estado: pendiente", "    estado: bloqueada")
	ws.AwaitCommit("m: en_progreso → bloqueada")
	d.Stop()
	want := []string{
		"m: create", "m: decompose into 6 subtasks", "m/idea: pendiente → en_progreso", "Add a mission",
		"m/idea: en_progreso → completada",
		"pulled: decompose into 6 subtasks", "m/analisis: pendiente → bloqueada", "m: en_progreso → bloqueada",
	}
	if got := ws.Subjects()[2:]; !slices.Equal(got, want) || ws.Git("status", "--porcelain") != "" {
		t.Fatalf("%q\n%s", got, ws.Git("status"))
	}
	ws.ExpectIntact()
}
