//go:build unix

package dispatch

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	templates "control-mision"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/control"
	"control-mision/internal/core/localdata"
	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/cluster"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

const missionFile = "control-mision/proyectos/m/mision.md"

// A fixture is a real workspace with one mission, "m", whose attempts go to a fake cluster.
type fixture struct {
	*testbed.Dir
	control *state.Store
	remote  *testbed.Dir
	cluster *fakeCluster
}

// newFixture takes more lines of config, and the mission's subtasks in YAML.
func newFixture(t *testing.T, settings, subtasks string) *fixture {
	t.Helper()
	f := &fixture{
		Dir: testbed.NewDir(t), remote: testbed.NewRepo(t, "--bare"), cluster: &fakeCluster{runs: map[string]*fakeRun{}},
	}
	_, err := setup.Init(t.Context(), setup.Setup{Dir: f.Root, Templates: templates.Files})
	testbed.Must(t, err)
	// The address is never dialled, as the cluster is a fake.
	f.Write(config.Path, "format: 1\nremote: origin\nexecutor: temporal\ntemporal: {address: '127.0.0.1:1'}\n"+settings)
	f.Write("control-mision/partners/script/partner.yaml",
		"kind: command\nenabled: true\ncommand: [sh, -c, 'echo Done by the script.']\n")
	f.Write(missionFile, "---\nnombre: M\nestado: en_progreso\nsubtareas: "+subtasks+"\n---\n")
	f.Git("remote", "add", "origin", f.remote.Root)
	f.control = openTrusted(f.Dir)
	_, err = control.Sync(t.Context(), f.control, control.SyncOptions{})
	testbed.Must(t, err)
	return f
}

// openTrusted opens a workspace, and trusts all its settings.
func openTrusted(dir *testbed.Dir) *state.Store {
	dir.T.Helper()
	c, err := state.Open(dir.Root)
	testbed.Must(dir.T, err)
	dir.T.Cleanup(c.Close)
	s, err := c.Read(dir.T.Context())
	testbed.Must(dir.T, err)
	testbed.Must(dir.T, txn.Trust(dir.T.Context(), c, state.Caller{}, s.Untrusted()))
	return c
}

func (f *fixture) newDispatcher(c *state.Store) *Dispatcher {
	d := New(c, f.logger())
	d.Dial = f.dial
	return d
}

func (f *fixture) logger() *slog.Logger { return slog.New(slog.NewTextHandler(f.T.Output(), nil)) }

func (f *fixture) dial(config.Temporal, string) (cluster.Client, error) { return f.cluster, nil }

// background runs a loop until stop is called or the test ends. stop waits for the loop to return.
func (f *fixture) background(loop func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(f.T.Context())
	var running sync.WaitGroup
	running.Go(func() { loop(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	f.T.Cleanup(stop)
	return stop
}

// serve starts a dispatcher as the daemon does.
func (f *fixture) serve() (d *Dispatcher, stop func()) {
	d = f.newDispatcher(f.control)
	return d, f.background(d.Serve)
}

func (f *fixture) view() *state.View {
	f.T.Helper()
	s, err := f.control.Read(f.T.Context())
	testbed.Must(f.T, err)
	return s
}

func (f *fixture) subtask(id mission.SubtaskID) *mission.Subtask {
	f.T.Helper()
	return f.view().Lookup("m").Subtask(id)
}

// awaitCommit waits for a commit of the workspace whose message has a text.
func (f *fixture) awaitCommit(text string) {
	f.T.Helper()
	testbed.Eventually(f.T, "a commit with "+text, func() bool { return strings.Contains(f.Git("log"), text) })
}

// awaitRun waits for the nth run that the cluster is sent, counting from 1.
func (f *fixture) awaitRun(n int) *fakeRun {
	f.T.Helper()
	testbed.Eventually(f.T, fmt.Sprint("run ", n), func() bool { return len(f.cluster.started()) >= n })
	return f.cluster.started()[n-1]
}

// finish does a worker's part: it pushes a record of the run, and tells the cluster.
func (f *fixture) finish(run *fakeRun, status coderepo.RunStatus, text string) {
	f.T.Helper()
	s := f.view()
	code, err := coderepo.Open(s, s.Lookup("m"))
	testbed.Must(f.T, err)
	defer code.Close()
	record := &coderepo.RunRecord{
		Claim: run.Claim, Status: status, Text: text, Ended: time.Now(), Usage: runner.Usage{TokensIn: 123, Known: true},
	}
	testbed.Must(f.T, code.WriteRecord(record))
	testbed.Must(f.T, code.PushRecord(f.T.Context(), record, ""))
	run.end(cluster.Recorded)
}

// A fakeCluster keeps each run open until the test ends it, or until a worker that serves the cluster has done it.
type fakeCluster struct {
	mu       sync.Mutex
	runs     map[string]*fakeRun
	sequence []*fakeRun
	// empty makes it report that no worker is polling.
	empty bool
	// work is set while a worker serves the cluster.
	work cluster.Handler
}

type fakeRun struct {
	cluster.WorkRequest
	once   sync.Once
	ended  chan struct{}
	status cluster.DeliveryStatus
	// cancelled is set, before ended is closed, if the dispatcher cancelled the run.
	cancelled bool
}

func (r *fakeRun) end(status cluster.DeliveryStatus) {
	r.once.Do(func() {
		r.status = status
		close(r.ended)
	})
}

func (c *fakeCluster) started() []*fakeRun {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sequence
}

func (c *fakeCluster) run(request cluster.WorkRequest) *fakeRun {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.runs[request.Run]
}

func (c *fakeCluster) Start(ctx context.Context, request cluster.WorkRequest) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.runs[request.Run] != nil {
		return nil
	}
	run := &fakeRun{WorkRequest: request, ended: make(chan struct{})}
	c.runs[request.Run] = run
	c.sequence = append(c.sequence, run)
	if work := c.work; work != nil {
		go func() { run.end(work(ctx, request, func(string) {})) }()
	}
	return nil
}

func (c *fakeCluster) Wait(
	ctx context.Context,
	request cluster.WorkRequest,
	_ func(localdata.Progress),
) (cluster.DeliveryStatus, error) {
	run := c.run(request)
	if run == nil {
		return cluster.Lost, nil
	}
	select {
	case <-run.ended:
		return run.status, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (c *fakeCluster) Cancel(_ context.Context, request cluster.WorkRequest) error {
	if run := c.run(request); run != nil {
		run.cancelled = true
		run.end(cluster.Lost)
	}
	return nil
}

func (c *fakeCluster) Workers(context.Context, string) ([]string, error) {
	if c.empty {
		return nil, nil
	}
	return []string{"w1"}, nil
}

func (c *fakeCluster) Serve(ctx context.Context, _ string, _ int, work cluster.Handler) error {
	c.mu.Lock()
	c.work = work
	c.mu.Unlock()
	<-ctx.Done()
	return nil
}

func (c *fakeCluster) served() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.work != nil
}

func (c *fakeCluster) Close() {}
