//go:build unix

package main

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/dev/testbed"
)

// A forge is a real Gitea on loopback. It delivers webhooks to 127.0.0.1 alone.
type forge struct {
	url   string
	admin *account
}

// nextPort is below the ports that the system hands out, so that nothing takes one between its choice and its use.
var nextPort atomic.Int32

func freeAddress(t testing.TB, host string) string {
	t.Helper()
	nextPort.CompareAndSwap(0, int32(20000+os.Getpid()%500*20))
	var address string
	testbed.Eventually(t, "a free port", func() bool {
		address = net.JoinHostPort(host, fmt.Sprint(nextPort.Add(1)))
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
		return err == nil && listener.Close() == nil
	})
	return address
}

func startForge(t testing.TB) *forge {
	program := testbed.Need(t, "gitea")
	// Gitea refuses to run as root, and "nobody" cannot enter the test's own folder.
	dir, err := os.MkdirTemp("", "gitea") //nolint:usetesting // see above
	testbed.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	address := freeAddress(t, "127.0.0.1")
	_, port, _ := net.SplitHostPort(address)
	f, ini := &forge{url: "http://" + address}, filepath.Join(dir, "app.ini")
	testbed.Must(t, os.WriteFile(ini, []byte(strings.Join([]string{
		"WORK_PATH=" + dir, "[server]", "HTTP_ADDR=127.0.0.1", "HTTP_PORT=" + port, "ROOT_URL=" + f.url, "DISABLE_SSH=true",
		"OFFLINE_MODE=true",
		"[database]", "DB_TYPE=sqlite3", "SQLITE_JOURNAL_MODE=WAL", "SQLITE_TIMEOUT=20000", "[security]",
		"INSTALL_LOCK=true", "PASSWORD_HASH_ALGO=bcrypt$4",
		"[webhook]", "ALLOWED_HOST_LIST=127.0.0.1", "[api]", "MAX_RESPONSE_ITEMS=3", // so that every list has several pages
		"[cron.update_checker]", "ENABLED=false", "[actions]", "ENABLED=false", "[log]", "LEVEL=Error",
	}, "\n")), 0o644))
	attributes := &syscall.SysProcAttr{}
	me, err := user.Current()
	if os.Geteuid() == 0 {
		me, err = user.Lookup("nobody")
		testbed.Must(t, err)
		uid, _ := strconv.Atoi(me.Uid)
		gid, _ := strconv.Atoi(me.Gid)
		attributes.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		testbed.Must(t, os.Chown(dir, uid, gid))
		err = os.Chown(ini, uid, gid)
	}
	testbed.Must(t, err)
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), program, append([]string{"--config", ini}, args...)...)
		cmd.Dir, cmd.SysProcAttr, cmd.Env = dir, attributes, []string{"HOME=" + dir, "USER=" + me.Username,
			"PATH=" + os.Getenv("PATH")}
		return cmd
	}
	for _, args := range []string{"migrate",
		"admin user create --admin --username root1 --email root1@example.invalid --must-change-password=false --password " +
			password} {
		if out, err := command(strings.Fields(args)...).CombinedOutput(); err != nil {
			t.Fatalf("gitea %s: %v\n%s", args, err, out)
		}
	}
	web := command("web")
	testbed.Must(t, web.Start())
	t.Cleanup(func() { _ = web.Wait() }) // the test's context has killed it
	testbed.Eventually(t, "Gitea", func() bool {
		_, err := sdk.NewClient(f.url)
		return err == nil
	})
	f.admin = f.login(t, "root1")
	return f
}

const password = "not-a-secret-1"

// An account acts in Gitea as a person would.
type account struct {
	*sdk.Client
	t           testing.TB
	name, token string
	forge       *forge
}

// must3 ends the test if a call of the SDK failed.
func must3[T any](value T, _ *sdk.Response, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		testbed.Must(t, err)
		return value
	}
}

func (f *forge) login(t testing.TB, name string) *account {
	client, err := sdk.NewClient(f.url, sdk.SetBasicAuth(name, password))
	testbed.Must(t, err)
	a := &account{Client: client, t: t, name: name, forge: f}
	a.token = a.newToken("write:repository", "write:issue", "read:user")
	return a
}

func (a *account) newToken(scopes ...sdk.AccessTokenScope) string {
	return must3(a.CreateAccessToken(sdk.CreateAccessTokenOption{Name: fmt.Sprint(scopes), Scopes: scopes}))(a.t).Token
}

func (f *forge) person(t testing.TB, name string) *account {
	must3(f.admin.AdminCreateUser(sdk.CreateUserOption{
		Username: name, Email: name + "@example.invalid", Password: password, MustChangePassword: new(false),
	}))(t)
	return f.login(t, name)
}

// A hosted is a repository in Gitea, as one account sees it.
type hosted struct {
	*account
	owner, repo string
}

func (a *account) create(name string) hosted {
	must3(a.CreateRepo(sdk.CreateRepoOption{Name: name, DefaultBranch: "main"}))(a.t)
	return hosted{a, a.name, name}
}

func (h hosted) as(a *account) hosted { return hosted{a, h.owner, h.repo} }

func (h hosted) invite(a *account, access sdk.AccessMode) hosted {
	_, err := h.AddCollaborator(h.owner, h.repo, a.name, sdk.AddCollaboratorOption{Permission: &access})
	testbed.Must(h.t, err)
	return h.as(a)
}

// address has no credentials: the daemon's git gets the token from its environment.
func (h hosted) address() string { return h.forge.url + "/" + h.owner + "/" + h.repo + ".git" }

func (h hosted) clone() *testbed.Dir {
	u, _ := url.Parse(h.address())
	u.User = url.UserPassword(h.name, password)
	d := testbed.NewDir(h.t)
	d.Git("clone", "--quiet", u.String(), ".")
	return d
}

// propose commits a clone's changes on a new branch, and opens a pull request.
func (h hosted) propose(d *testbed.Dir, base, branch, body string) *sdk.PullRequest {
	d.Git("checkout", "--quiet", "-b", branch)
	d.Commit("Propose " + branch)
	d.Git("push", "--quiet", "origin", branch)
	var pull *sdk.PullRequest
	testbed.Eventually(h.t, "Gitea to see the branch", func() bool {
		var err error
		pull, _, err = h.CreatePullRequest(h.owner, h.repo,
			sdk.CreatePullRequestOption{Base: base, Head: branch, Title: branch, Body: body})
		return err == nil
	})
	return pull
}

func (h hosted) tryMerge(pull *sdk.PullRequest) bool {
	merged, _, _ := h.MergePullRequest(h.owner, h.repo, pull.Index, sdk.MergePullRequestOption{Style: sdk.MergeStyleMerge})
	return merged
}

// merge waits while Gitea is still checking for conflicts. A loaded one may merge, and answer with an error.
func (h hosted) merge(pull *sdk.PullRequest) {
	h.t.Helper()
	testbed.Eventually(h.t, "the merge", func() bool {
		merged, _, _ := h.IsPullRequestMerged(h.owner, h.repo, pull.Index)
		return merged || h.tryMerge(pull)
	})
}

func (h hosted) review(pull *sdk.PullRequest, state sdk.ReviewStateType, body string) {
	must3(h.CreatePullReview(h.owner, h.repo, pull.Index, sdk.CreatePullReviewOptions{State: state, Body: body}))(h.t)
}

func (h hosted) setState(number int64, state sdk.StateType) {
	must3(h.EditIssue(h.owner, h.repo, number, sdk.EditIssueOption{State: &state}))(h.t)
}

func (h hosted) comment(number int64, body string) {
	must3(h.CreateIssueComment(h.owner, h.repo, number, sdk.CreateIssueCommentOption{Body: body}))(h.t)
}

func (h hosted) comments(number int64) (bodies []string) {
	for _, comment := range must3(h.ListIssueComments(h.owner, h.repo, number, sdk.ListIssueCommentOptions{}))(h.t) {
		bodies = append(bodies, comment.Body)
	}
	return bodies
}

func (h hosted) awaitStatus(commit string, want sdk.StatusState) {
	h.t.Helper()
	testbed.Eventually(h.t, "the status "+string(want), func() bool {
		statuses := must3(h.GetCombinedStatus(h.owner, h.repo, commit))(h.t).Statuses
		return len(statuses) == 1 && statuses[0].Context == "mision/validate" && statuses[0].State == want
	})
}
