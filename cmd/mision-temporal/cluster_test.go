//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/config"
)

// A deployment is a project with a git remote, from which workers clone it, and a task queue of its own.
type deployment struct {
	e2e.Project
	remote *testbed.Dir
	// server is nil with the local executor.
	server *e2e.TemporalServer
	queue  string
}

// newDeployment makes a deployment with extra lines for its config, and the body of its partner's script.
func newDeployment(t testing.TB, server *e2e.TemporalServer, settings, script string) *deployment {
	t.Helper()
	remote := testbed.NewRepo(t, "--bare")
	code := e2e.NewCodeRepo(t, nil)
	code.Git("remote", "add", "origin", remote.Root)
	code.Git("push", "--quiet", "origin", "main")
	c := &deployment{Project: e2e.InitProject(code), remote: remote, server: server, queue: fmt.Sprint("q", rand.Int64())}
	if !strings.Contains(settings, "timeouts:") {
		settings += "\ntimeouts: {settle: 200ms, heartbeat: 20s}"
	}
	if server != nil {
		settings += fmt.Sprintf("\nexecutor: temporal\ntemporal: {address: '%s', queue: %s}", server.Address, c.queue)
	}
	c.Write(config.Path, "format: 1\nbranch: misiones\nremote: origin\ntimezone: "+testbed.ZoneAtNoon()+"\n"+settings+"\n")
	c.AddPartner(script)
	c.publish()
	return c
}

// publish commits, pushes and trusts the edits in the workspace.
func (c *deployment) publish() {
	c.T.Helper()
	c.Run("mision", "sync")
	c.Run("mision", "trust", "--yes")
}

// clone stands for another machine, which shares only the remote and the server.
func (c *deployment) clone(name string) e2e.Workspace {
	c.T.Helper()
	parent := testbed.NewDir(c.T)
	parent.Git("clone", "--quiet", "--no-local", "--branch=misiones", c.remote.Root, name)
	return e2e.In(parent.Sub(name))
}

func (c *deployment) trustedClone(name string) e2e.Workspace {
	c.T.Helper()
	clone := c.clone(name)
	clone.Run("mision", "trust", "--yes")
	return clone
}

// startWorker starts a worker that is named after its clone's folder.
func startWorker(clone e2e.Workspace, env []string, flags ...string) *e2e.Process {
	clone.T.Helper()
	argv := []string{"mision", "worker", "--name=" + filepath.Base(clone.Root)}
	return e2e.Start(clone.Dir, env, append(argv, flags...)...)
}

// ensureWorker starts a worker if the executor needs one. It returns the workspace in which attempts run.
func (c *deployment) ensureWorker() e2e.Workspace {
	c.T.Helper()
	if c.server == nil {
		return c.Workspace
	}
	clone := c.trustedClone("w1")
	startWorker(clone, nil).Await("taking attempts")
	c.AwaitOutput("doctor", "script on w1")
	return clone
}

// awaitRecord waits until a worker has pushed the record of a run.
func (c *deployment) awaitRecord(run string, status coderepo.RunStatus) {
	c.T.Helper()
	testbed.Eventually(c.T, "the record of "+run, func() bool {
		subject := c.remote.Git("for-each-ref", "--format=%(subject)", coderepo.RunRef(run))
		return strings.HasSuffix(subject, ", "+string(status))
	})
}
