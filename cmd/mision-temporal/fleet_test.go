//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"control-mision/internal/core/control"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// A process is a program that runs until it is stopped, or its test ends.
type process struct {
	t      testing.TB
	cmd    *exec.Cmd
	output string
	ended  chan struct{}
}

func spawn(dir *testbed.Dir, env []string, argv ...string) *process {
	t := dir.T
	t.Helper()
	output, err := os.Create(testbed.NewDir(t).Path("output"))
	testbed.Must(t, err)
	defer output.Close()
	p := &process{t, exec.CommandContext(t.Context(), argv[0], argv[1:]...), output.Name(), make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = dir.Root, append(os.Environ(), env...), output, output
	// Asked to stop, it waits for the programs that it started, which would otherwise write while the folders are removed.
	p.cmd.Cancel, p.cmd.WaitDelay = func() error { return p.cmd.Process.Signal(syscall.SIGTERM) }, 30*time.Second
	testbed.Must(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // ProcessState has the outcome
		close(p.ended)
	}()
	t.Cleanup(func() {
		<-p.ended
		if log := p.log(); t.Failed() || strings.Contains(log, "DATA RACE") {
			t.Errorf("%s in %s printed:\n%s", argv[:2], dir.Root, log[max(0, len(log)-6000):])
		}
	})
	return p
}

func (p *process) log() string {
	data, _ := os.ReadFile(p.output)
	return string(data)
}

func (p *process) gone() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) await(text string) *process {
	p.t.Helper()
	testbed.Eventually(p.t, "it to print "+text, func() bool { return p.gone() || strings.Contains(p.log(), text) })
	if !strings.Contains(p.log(), text) {
		p.t.Fatalf("it ended, and never printed %q", text)
	}
	return p
}

// end returns the exit code.
func (p *process) end(signal syscall.Signal) int {
	p.t.Helper()
	testbed.Must(p.t, p.cmd.Process.Signal(signal))
	testbed.Eventually(p.t, "it to end", p.gone)
	return p.cmd.ProcessState.ExitCode()
}

// A service is a real Temporal server, with a database that outlasts it.
type service struct {
	*process
	dir     *testbed.Dir
	address string
}

func startService(t testing.TB) *service {
	t.Helper()
	testbed.Need(t, "temporal")
	s := &service{dir: testbed.NewDir(t), address: unusedAddress(t)}
	s.start()
	return s
}

// unusedAddress is below the ports that the system hands out, so nothing else gets it while its server is down.
func unusedAddress(t testing.TB) string {
	for {
		address := fmt.Sprint("127.0.0.1:", 20000+rand.N(10000))
		if listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address); err == nil {
			testbed.Must(t, listener.Close())
			return address
		}
	}
}

func (s *service) start() {
	s.dir.T.Helper()
	_, port, _ := net.SplitHostPort(s.address)
	// It picks its other ports before it binds them, and now and then loses one.
	for try := 0; try == 0 || s.gone(); try++ {
		if try == 3 {
			s.t.Fatal("the server does not start")
		}
		s.process = spawn(s.dir, nil, "temporal", "server", "start-dev", "--headless", "--ip=127.0.0.1", "--port="+port,
			"--db-filename=temporal.db",
			"--dynamic-config-value=frontend.enableServerVersionCheck=false")
		testbed.Eventually(s.t, "the server", func() bool {
			return s.gone() || strings.Contains(s.log(), "Temporal Server:")
		})
	}
}

// ask runs Temporal's own command line.
func (s *service) ask(dir *testbed.Dir, args ...string) string {
	dir.T.Helper()
	return dir.Run("temporal", append(args, "--address="+s.address, "--output=json")...)
}

// A fleet is a workspace on a branch of a code repository, its remote, and the clones that workers have of it.
// Its one partner is a script that stands in for a model.
type fleet struct {
	*testbed.Dir
	remote, code *testbed.Dir
	// notes is where the script leaves what it saw, as $NOTES.
	notes *testbed.Dir
	// server is nil with the local executor.
	server *service
	queue  string
}

// The script has its subtask in $sub, how often that has run in $n, and its clone's name in $here. "hold X" waits for the note X.
const preamble = `#!/bin/sh
NOTES='%s'; sub=$(echo "$MISION_TASK" | tr / -); here=${MISION_WORKSPACE##*/}
hold() { until [ -e "$NOTES/$1" ]; do [ -d "$NOTES" ] || exit 1; sleep 0.05; done; }
echo "$here" >> "$NOTES/$sub.runs"; n=$(($(wc -l < "$NOTES/$sub.runs")))
cat > "$NOTES/$sub.$n.prompt"
%s
`

func newFleet(t testing.TB, server *service, settings, script string) *fleet {
	t.Helper()
	f := &fleet{
		testbed.NewDir(t).Sub("misiones"), testbed.NewRepo(t, "--bare"), testbed.NewRepo(t), testbed.NewDir(t), server,
		fmt.Sprint("q", rand.Int64()),
	}
	f.code.Write("README", "A project.\n")
	f.code.Commit("Start")
	f.code.Git("remote", "add", "origin", f.remote.Root)
	f.code.Git("push", "--quiet", "origin", "main")
	f.code.Run("mision", "init", "--branch", "misiones", f.Root)
	if !strings.Contains(settings, "timeouts:") {
		settings += "\ntimeouts: {settle: 200ms, heartbeat: 20s}"
	}
	if server != nil {
		settings += fmt.Sprintf("\nexecutor: temporal\ntemporal: {address: '%s', queue: %s}", server.address, f.queue)
	}
	f.Write(config.Path, "format: 1\nbranch: misiones\nremote: origin\n"+settings+"\n")
	f.notes.Write("partner.sh", fmt.Sprintf(preamble, f.notes.Root, script))
	f.Run("mision", "partner", "add", "script", "--", f.notes.Path("partner.sh"))
	f.publish()
	return f
}

// publish commits, trusts and pushes what has been typed.
func (f *fleet) publish() {
	f.T.Helper()
	f.Run("mision", "sync")
	f.Run("mision", "trust", "--yes")
}

// clone is another machine's: it shares only the remote and the server.
func (f *fleet) clone(name string) *testbed.Dir {
	f.T.Helper()
	parent := testbed.NewDir(f.T)
	parent.Git("clone", "--quiet", "--no-local", "--branch=misiones", f.remote.Root, name)
	return parent.Sub(name)
}

func (f *fleet) trustedClone(name string) *testbed.Dir {
	f.T.Helper()
	clone := f.clone(name)
	clone.Run("mision", "trust", "--yes")
	return clone
}

func work(clone *testbed.Dir, env []string, flags ...string) *process {
	clone.T.Helper()
	name := clone.Root[strings.LastIndex(clone.Root, "/")+1:]
	return spawn(clone, env, append([]string{"mision", "worker", "--name=" + name}, flags...)...)
}

// staff starts a worker if the executor needs one. It returns the clone in which attempts run.
func (f *fleet) staff(flags ...string) *testbed.Dir {
	f.T.Helper()
	if f.server == nil {
		return f.Dir
	}
	clone := f.trustedClone("w1")
	work(clone, nil, flags...).await("taking attempts")
	testbed.Eventually(f.T, "the worker to poll", func() bool {
		return strings.Contains(f.Try("mision", "doctor").Stdout, "script on w1")
	})
	return clone
}

func (f *fleet) serve(env ...string) *process {
	f.T.Helper()
	return spawn(f.Dir, env, "mision", "serve", "--listen=127.0.0.1:0").await("/healthz")
}

func missionFile(id string) string { return "control-mision/proyectos/" + id + "/mision.md" }

func (f *fleet) mission(id, subtasks string) {
	f.T.Helper()
	// A file that appears whole is never seen empty.
	f.notes.Write("draft", "---\nnombre: "+id+"\nestado: en_progreso\nsubtareas: "+subtasks+"\n---\n")
	testbed.Must(f.T, os.MkdirAll(f.Path(missionFile(id)+"/.."), 0o755))
	testbed.Must(f.T, os.Rename(f.notes.Path("draft"), f.Path(missionFile(id))))
}

func read[T any](f *fleet, args ...string) (value T) {
	f.T.Helper()
	testbed.Must(f.T, json.Unmarshal([]byte(f.Run("mision", append(args, "--json")...)), &value))
	return value
}

func (f *fleet) task(ref string) *mission.Subtask {
	f.T.Helper()
	r := mission.ParseRef(ref)
	return read[control.Detail](f, "show", string(r.Mission)).Subtask(r.Subtask)
}

func (f *fleet) awaitTask(ref string, state mission.State) (sub *mission.Subtask) {
	f.T.Helper()
	testbed.Eventually(f.T, fmt.Sprint(ref, " to be ", state), func() bool {
		sub = f.task(ref)
		return sub.State == state
	})
	return sub
}

// awaitNote returns a note's first line, once that is whole.
func (f *fleet) awaitNote(name string) (line string) {
	f.T.Helper()
	testbed.Eventually(f.T, "the note "+name, func() (whole bool) {
		data, _ := os.ReadFile(f.notes.Path(name))
		line, _, whole = strings.Cut(string(data), "\n")
		return whole
	})
	return line
}

// awaitEnd waits for the process whose id is in a note. One that nobody has reaped counts as ended.
func (f *fleet) awaitEnd(note string) {
	f.T.Helper()
	var pid int
	_, err := fmt.Sscan(f.awaitNote(note), &pid)
	testbed.Must(f.T, err)
	testbed.Eventually(f.T, "the script to end", func() bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(status), "zombie")
	})
}

// awaitSaying runs a command until it prints each of some texts.
func awaitSaying(dir *testbed.Dir, command string, texts ...string) {
	dir.T.Helper()
	var r testbed.Result
	defer func() {
		if dir.T.Failed() {
			dir.T.Logf("mision %s said:\n%s%s", command, r.Stdout, r.Stderr)
		}
	}()
	testbed.Eventually(dir.T, fmt.Sprintf("%q to say %q", command, texts), func() bool {
		r = dir.Try("mision", strings.Fields(command)...)
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(r.Stdout+r.Stderr, text) })
	})
}

func (f *fleet) spending() control.PartnerStatus {
	f.T.Helper()
	return read[control.PartnerStatus](f, "partner", "status")
}

// awaitRecord waits until a worker has pushed the record of a run.
func (f *fleet) awaitRecord(run string, ending control.Ending) {
	f.T.Helper()
	testbed.Eventually(f.T, "the record of "+run, func() bool {
		return strings.HasSuffix(f.remote.Git("for-each-ref", "--format=%(subject)", control.RunRef(run)),
			", "+string(ending))
	})
}

func expect(t testing.TB, r testbed.Result, code int, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if r.Code != code || !strings.Contains(r.Stdout+r.Stderr, text) {
			t.Fatalf("want exit %d and %q, got exit %d:\n%s%s", code, text, r.Code, r.Stdout, r.Stderr)
		}
	}
}
