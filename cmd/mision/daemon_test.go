//go:build unix

package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"control-mision/internal/core/control"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/history"
)

func missionFile(id string) string { return "control-mision/proyectos/" + id + "/mision.md" }

// A space is a workspace, used through the real program.
type space struct{ *testbed.Dir }

func newSpace(t testing.TB) space {
	t.Helper()
	s := space{testbed.NewDir(t).Sub("mis misiónes")}
	testbed.NewDir(t).Run("mision", "init", s.Root)
	s.Edit("control-mision/config.yaml", "settle: 5s", "settle: 300ms")
	s.Edit("control-mision/config.yaml", "poll: 30s", "poll: 1h") // so that no missed event goes unnoticed
	s.Commit("Settle sooner")
	return s
}

func decode[T any](s space, args ...string) (value T) {
	s.T.Helper()
	testbed.Must(s.T, json.Unmarshal([]byte(s.Run("mision", append(args, "--json")...)), &value))
	return value
}

func (s space) show(id string) control.Detail { return decode[control.Detail](s, "show", id) }

// awaitCommit waits until the newest commit has a subject.
func (s space) awaitCommit(subject string) {
	s.T.Helper()
	testbed.Eventually(s.T, "the commit "+subject, func() bool { return s.Git("log", "-1", "--format=%s") == subject })
}

// A server is a running daemon.
type server struct {
	t   testing.TB
	cmd *exec.Cmd
	url string

	mu     sync.Mutex
	output strings.Builder
}

func (d *server) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.output.Write(data)
}

func (d *server) log() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.output.String()
}

func (d *server) await(pattern string) []string {
	d.t.Helper()
	testbed.Eventually(d.t, "the daemon to print "+pattern, func() bool {
		return regexp.MustCompile(pattern).MatchString(d.log())
	})
	return regexp.MustCompile(pattern).FindStringSubmatch(d.log())
}

func (s space) serve(args ...string) *server { return s.serveWith(nil, args...) }

func (s space) serveWith(env []string, args ...string) *server {
	s.T.Helper()
	d := &server{
		t:   s.T,
		cmd: exec.CommandContext(s.T.Context(), "mision", append([]string{"serve", "--listen=127.0.0.1:0"}, args...)...),
	}
	d.cmd.Dir, d.cmd.Env, d.cmd.Stdout, d.cmd.Stderr = s.Root, append(os.Environ(), env...), d, d
	testbed.Must(s.T, d.cmd.Start())
	s.T.Cleanup(func() {
		_ = d.cmd.Wait() // the test's context has killed it
		if s.T.Failed() || strings.Contains(d.log(), "DATA RACE") {
			s.T.Errorf("the daemon printed:\n%s", d.log())
		}
	})
	d.url = d.await(`(http://[\d.:]+)/healthz`)[1]
	return d
}

func (d *server) stop() {
	d.t.Helper()
	testbed.Must(d.t, d.cmd.Process.Signal(syscall.SIGTERM))
	testbed.Must(d.t, d.cmd.Wait())
}

func (d *server) get(path string) (int, string) {
	d.t.Helper()
	request, err := http.NewRequestWithContext(d.t.Context(), http.MethodGet, d.url+path, nil)
	testbed.Must(d.t, err)
	response, err := http.DefaultClient.Do(request)
	testbed.Must(d.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testbed.Must(d.t, err)
	return response.StatusCode, string(body)
}

func TestTheMainJob(t *testing.T) {
	t.Parallel()
	outside := space{testbed.NewDir(t)}
	d := outside.serve("--init", "misiones")
	d.await(`Open +misiones/control-mision/proyectos/proyecto-001/mision.md\n +Try `)
	if code, _ := d.get("/healthz"); code != http.StatusOK {
		t.Fatal(code)
	}
	s, file := space{outside.Sub("misiones")}, missionFile("proyecto-002")
	s.Edit("control-mision/config.yaml", "settle: 5s", "settle: 300ms")
	s.awaitCommit("config: edit")

	buffer := "---\nnombre: Mi misión\n---\n"
	s.Write(file, buffer)
	s.awaitCommit("proyecto-002: fill in the defaults")
	created := s.show("proyecto-002").CreatedAt

	s.Write(file, testbed.Replace(t, buffer, "\n---\n", "\nestado: en_progreso\n---\n"))
	s.awaitCommit("proyecto-002: decompose into 6 subtasks")
	if m := s.show("proyecto-002"); !m.CreatedAt.Equal(created) || m.CreatedBy != testbed.User ||
		m.Subtasks[3].Assignee != "rocket" {
		t.Fatal(s.Read(file))
	}

	s.Edit(file, "    estado: pendiente", "    estado: bloqueada")
	s.awaitCommit("proyecto-002: en_progreso → bloqueada")
	s.Edit(file, "    estado: bloqueada", "    estado: pendiente")
	s.awaitCommit("proyecto-002: bloqueada → en_progreso")

	typo := testbed.Replace(t, s.Read(missionFile("proyecto-001")), "prioridad: alta", "prioridad: urgentisima")
	s.Write(missionFile("proyecto-001"), typo)
	d.await(`proyecto-001/mision.md:3:12: error: .*urgentisima.*\n +hint: .*critica`)
	s.Write(file, strings.ReplaceAll(s.Read(file), "    estado: pendiente", "    estado: completada"))
	s.awaitCommit("proyecto-002: en_progreso → completada")
	if s.Read(missionFile("proyecto-001")) != typo || len(s.Subjects("--", missionFile("proyecto-001"))) != 1 {
		t.Fatal("the invalid file was changed or committed")
	}

	var logged []string
	for _, e := range slices.Backward(decode[[]history.Entry](s, "log", "proyecto-002")) {
		logged = append(logged, e.Actor+" "+e.Subject)
	}
	want := []string{
		"ana proyecto-002: create", "erwin proyecto-002: fill in the defaults",
		"ana proyecto-002: pendiente → en_progreso", "erwin proyecto-002: decompose into 6 subtasks",
		"ana proyecto-002/idea: pendiente → bloqueada", "erwin proyecto-002: en_progreso → bloqueada",
		"ana proyecto-002/idea: bloqueada → pendiente", "erwin proyecto-002: bloqueada → en_progreso",
		"ana proyecto-002/idea: pendiente → completada, and 5 more", "erwin proyecto-002: en_progreso → completada",
	}
	if inGit := s.Subjects("--format=%an %s", "--", file); !slices.Equal(inGit, want) ||
		!slices.Equal(slices.Compact(logged), want) {
		t.Fatalf("git log: %q\nmision log: %q", inGit, logged)
	}

	if second := s.Try("mision", "serve"); second.Code != 3 ||
		!strings.Contains(second.Stderr, "pid "+strconv.Itoa(d.cmd.Process.Pid)) {
		t.Fatalf("%+v", second)
	}
	d.stop()
	s.Sound()
}

func TestSavesOfEveryKind(t *testing.T) {
	for name, flags := range map[string][]string{"events": nil, "polling": {"--poll"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSpace(t)
			s.Write(missionFile("down"), "---\nnombre: While it was down\nestado: en_progreso\nflujo: rapido\n---\n")
			d := s.serve(flags...)
			s.awaitCommit("down: decompose into 1 subtask")

			file := missionFile("team/q1/deep")
			s.Write(file, "---\nnombre: In new folders\n---\n")
			s.awaitCommit("deep: fill in the defaults")
			s.Write("control-mision/proyectos/team/q1/deep/.mision.md.swp", "b0VIM")
			s.Write("control-mision/proyectos/team/q1/deep/#mision.md#", "---\nnombre: emacs\n---\n")
			s.Write(file+"~", testbed.Replace(t, s.Read(file), "pendiente", "en_progreso"))
			testbed.Must(t, os.Rename(s.Path(file+"~"), s.Path(file)))
			s.awaitCommit("deep: decompose into 6 subtasks")

			testbed.Must(t, os.Rename(s.Path("control-mision/proyectos/team/q1/deep"), s.Path("control-mision/proyectos/moved")))
			s.awaitCommit("moved: move from team/q1/deep")
			s.Edit(missionFile("moved"), "    estado: pendiente", "    estado: bloqueada")
			s.awaitCommit("moved: en_progreso → bloqueada")
			if log := decode[[]history.Entry](s, "log", "moved"); log[len(log)-1].Event != mission.Create ||
				log[len(log)-1].Mission != "deep" {
				t.Fatalf("the history stops at the rename: %+v", log)
			}

			testbed.Must(t, os.RemoveAll(s.Path("control-mision/proyectos")))
			s.awaitCommit("moved: delete")
			// It goes in one step, as the daemon would refill it under a removal.
			testbed.Must(t, os.Rename(s.Path(".git/mision"), s.Path(".git/gone")))
			s.Edit("agents/hiro/SKILL.md", "keywords: [", "keywords: [azulejo, ")
			s.awaitCommit("agent hiro: edit")
			s.Write(missionFile("again"), "---\nnombre: Un azulejo\nestado: en_progreso\nflujo: rapido\n---\n")
			s.awaitCommit("again: decompose into 1 subtask")
			if who := s.show("again").Subtasks[0].Assignee; who != "hiro" || s.Try("mision", "serve").Code != 3 {
				t.Fatalf("assigned to %s; or a second daemon was let in", who)
			}
			d.stop()
		})
	}
}

// retry runs a person's git command again when it meets a lock or a branch that has moved, as they would.
func (s space) retry(args ...string) {
	s.T.Helper()
	testbed.Eventually(s.T, "git "+args[0], func() bool {
		r := s.Try("git", args...)
		if r.Code != 0 && !strings.Contains(r.Stderr, "lock") {
			s.T.Errorf("git %v: %+v", args, r)
			return true
		}
		return r.Code == 0
	})
}

func TestGitWorkWhileItRuns(t *testing.T) {
	t.Parallel()
	s, file := newSpace(t), missionFile("m")
	d := s.serve()
	s.Write(file, "---\nnombre: M\nestado: en_progreso\n---\n")
	s.awaitCommit("m: decompose into 6 subtasks")

	s.retry("checkout", "--quiet", "-b", "side")
	d.await("only validating, as the branch side is checked out")
	s.Edit(file, "    estado: pendiente", "    estado: bloqueada")
	s.Write(missionFile("bad"), "---\nnombre: [\n")
	d.await(`bad/mision.md:1:1: error`)
	s.awaitCommit("m: decompose into 6 subtasks")
	testbed.Must(t, os.RemoveAll(s.Path("control-mision/proyectos/bad")))

	s.retry("stash", "--quiet")
	s.retry("checkout", "--quiet", "main")
	d.await("committing again")
	s.retry("stash", "pop", "--quiet")
	s.awaitCommit("m: en_progreso → bloqueada")

	s.retry("reset", "--quiet", "--hard", "HEAD~2")
	s.retry("gc", "--quiet", "--prune=now")
	s.Run("mision", "task", "start", "m/idea")

	clone := testbed.NewDir(t)
	clone.Git("clone", "--quiet", "--no-local", s.Root, ".")
	clone.Write(missionFile("pulled"), "---\nnombre: P\nestado: en_progreso\n---\n")
	clone.Commit("Add a mission")
	s.Run("mision", "task", "done", "m/idea", "--result=ok")
	s.retry("pull", "--quiet", "--rebase", clone.Root, "main")
	s.awaitCommit("pulled: decompose into 6 subtasks")

	s.retry("-c", "sequence.editor=sed -i.bak '1s/pick/edit/'", "rebase", "--quiet", "--interactive", "HEAD~2")
	d.await("only validating, as a git rebase is under way")
	if r := s.Try("mision", "cancel", "m"); r.Code != 3 {
		t.Fatalf("%+v", r)
	}
	s.retry("rebase", "--continue")
	s.Edit(file, "    estado: pendiente", "    estado: bloqueada")
	s.awaitCommit("m: en_progreso → bloqueada")
	d.stop()
	want := []string{
		"m: create", "m: decompose into 6 subtasks", "m/idea: pendiente → en_progreso", "Add a mission",
		"m/idea: en_progreso → completada",
		"pulled: decompose into 6 subtasks", "m/analisis: pendiente → bloqueada", "m: en_progreso → bloqueada",
	}
	if got := s.Subjects()[2:]; !slices.Equal(got, want) || s.Git("status", "--porcelain") != "" {
		t.Fatalf("%q\n%s", got, s.Git("status"))
	}
	s.Sound()
}
