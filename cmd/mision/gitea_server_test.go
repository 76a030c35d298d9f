//go:build unix

package main

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
)

// A giteaServer is a real Gitea on loopback. It delivers webhooks to 127.0.0.1 alone.
type giteaServer struct {
	url   string
	admin *giteaUser
}

func startGitea(t testing.TB) *giteaServer {
	program := testbed.Need(t, "gitea")
	// Gitea refuses to run as root, and "nobody" cannot enter the test's own folder.
	dir, err := os.MkdirTemp("", "gitea") //nolint:usetesting // see above
	testbed.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	address := e2e.FreeAddress(t, "127.0.0.1")
	_, port, _ := net.SplitHostPort(address)
	gitea, ini := &giteaServer{url: "http://" + address}, filepath.Join(dir, "app.ini")
	testbed.Must(t, os.WriteFile(ini, []byte(strings.Join([]string{
		"WORK_PATH=" + dir, "[server]", "HTTP_ADDR=127.0.0.1", "HTTP_PORT=" + port, "ROOT_URL=" + gitea.url,
		"DISABLE_SSH=true",
		"OFFLINE_MODE=true",
		"[database]", "DB_TYPE=sqlite3", "SQLITE_JOURNAL_MODE=WAL", "SQLITE_TIMEOUT=20000", "[security]",
		"INSTALL_LOCK=true", "PASSWORD_HASH_ALGO=bcrypt$4",
		"[webhook]", "ALLOWED_HOST_LIST=127.0.0.1", "DELIVER_TIMEOUT=60", // Gitea never repeats a delivery
		"[api]", "MAX_RESPONSE_ITEMS=3", // so that every list has several pages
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
		_, err := sdk.NewClient(gitea.url)
		return err == nil
	})
	gitea.admin = gitea.login(t, "root1")
	return gitea
}

const password = "not-a-secret-1"

// A giteaUser is a client of Gitea's API, signed in as one account.
type giteaUser struct {
	*sdk.Client
	t           testing.TB
	name, token string
	server      *giteaServer
}

// sdkResult wraps a call of the SDK. The function that it returns gives the call's value, or ends the test on its
// error.
func sdkResult[T any](value T, _ *sdk.Response, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		testbed.Must(t, err)
		return value
	}
}

func (gitea *giteaServer) login(t testing.TB, name string) *giteaUser {
	client, err := sdk.NewClient(gitea.url, sdk.SetBasicAuth(name, password))
	testbed.Must(t, err)
	a := &giteaUser{Client: client, t: t, name: name, server: gitea}
	a.token = a.newToken("write:repository", "write:issue", "read:user")
	return a
}

func (a *giteaUser) newToken(scopes ...sdk.AccessTokenScope) string {
	return sdkResult(a.CreateAccessToken(sdk.CreateAccessTokenOption{Name: fmt.Sprint(scopes), Scopes: scopes}))(a.t).Token
}

func (gitea *giteaServer) addUser(t testing.TB, name string) *giteaUser {
	sdkResult(gitea.admin.AdminCreateUser(sdk.CreateUserOption{
		Username: name, Email: name + "@example.invalid", Password: password, MustChangePassword: new(false),
	}))(t)
	return gitea.login(t, name)
}

// A giteaRepo is a repository in Gitea, as one account sees it.
type giteaRepo struct {
	*giteaUser
	owner, repo string
}

func (a *giteaUser) create(name string) giteaRepo {
	sdkResult(a.CreateRepo(sdk.CreateRepoOption{Name: name, DefaultBranch: "main"}))(a.t)
	return giteaRepo{a, a.name, name}
}

func (h giteaRepo) as(a *giteaUser) giteaRepo { return giteaRepo{a, h.owner, h.repo} }

func (h giteaRepo) invite(a *giteaUser, access sdk.AccessMode) giteaRepo {
	_, err := h.AddCollaborator(h.owner, h.repo, a.name, sdk.AddCollaboratorOption{Permission: &access})
	testbed.Must(h.t, err)
	return h.as(a)
}

// address returns the repository's URL without credentials. The daemon's git gets the token from its environment.
func (h giteaRepo) address() string { return h.server.url + "/" + h.owner + "/" + h.repo + ".git" }

func (h giteaRepo) clone() *testbed.Dir {
	u, _ := url.Parse(h.address())
	u.User = url.UserPassword(h.name, password)
	d := testbed.NewDir(h.t)
	d.Git("clone", "--quiet", u.String(), ".")
	return d
}

// awaitFirstPush waits until Gitea has taken in a first push, which it does after it has answered. Until then it
// treats the repository as empty, and the next branch that is pushed may become the default.
func (h giteaRepo) awaitFirstPush() {
	h.t.Helper()
	testbed.Eventually(h.t, "Gitea to see the push", func() bool {
		return !sdkResult(h.GetRepo(h.owner, h.repo))(h.t).Empty
	})
}

// pushFirst pushes a clone's main to the empty repository.
func (h giteaRepo) pushFirst(d *testbed.Dir) {
	h.t.Helper()
	d.Git("push", "--quiet", "origin", "main")
	h.awaitFirstPush()
}

// awaitBranch waits until Gitea has a branch that was pushed. Until then no pull request can be opened from it.
func (h giteaRepo) awaitBranch(name string) {
	h.t.Helper()
	testbed.Eventually(h.t, "Gitea to see "+name, func() bool {
		_, _, err := h.GetRepoBranch(h.owner, h.repo, name)
		return err == nil
	})
}

// propose commits a clone's changes on a new branch, and opens a pull request.
func (h giteaRepo) propose(d *testbed.Dir, base, branch, body string) *sdk.PullRequest {
	d.Git("checkout", "--quiet", "-b", branch)
	d.Commit("Propose " + branch)
	d.Git("push", "--quiet", "origin", branch)
	return h.openPull(base, branch, body)
}

func (h giteaRepo) openPull(base, branch, body string) *sdk.PullRequest {
	var pull *sdk.PullRequest
	testbed.Eventually(h.t, "Gitea to see the branch", func() bool {
		var err error
		pull, _, err = h.CreatePullRequest(h.owner, h.repo,
			sdk.CreatePullRequestOption{Base: base, Head: branch, Title: branch, Body: body})
		return err == nil
	})
	return pull
}

func (h giteaRepo) tryMerge(pull *sdk.PullRequest) bool {
	merged, _, _ := h.MergePullRequest(h.owner, h.repo, pull.Index, sdk.MergePullRequestOption{Style: sdk.MergeStyleMerge})
	return merged
}

// merge waits while Gitea is still checking for conflicts. A loaded one may merge, and answer with an error.
func (h giteaRepo) merge(pull *sdk.PullRequest) {
	h.t.Helper()
	testbed.Eventually(h.t, "the merge", func() bool {
		merged, _, _ := h.IsPullRequestMerged(h.owner, h.repo, pull.Index)
		return merged || h.tryMerge(pull)
	})
}

func (h giteaRepo) review(pull *sdk.PullRequest, state sdk.ReviewStateType, body string) {
	sdkResult(h.CreatePullReview(h.owner, h.repo, pull.Index, sdk.CreatePullReviewOptions{State: state, Body: body}))(h.t)
}

func (h giteaRepo) setState(number int64, state sdk.StateType) {
	sdkResult(h.EditIssue(h.owner, h.repo, number, sdk.EditIssueOption{State: &state}))(h.t)
}

func (h giteaRepo) comment(number int64, body string) {
	sdkResult(h.CreateIssueComment(h.owner, h.repo, number, sdk.CreateIssueCommentOption{Body: body}))(h.t)
}

func (h giteaRepo) comments(number int64) (bodies []string) {
	for _, comment := range sdkResult(h.ListIssueComments(h.owner, h.repo, number, sdk.ListIssueCommentOptions{}))(h.t) {
		bodies = append(bodies, comment.Body)
	}
	return bodies
}

func (h giteaRepo) awaitStatus(commit string, want sdk.StatusState) {
	h.t.Helper()
	testbed.Eventually(h.t, "the status "+string(want), func() bool {
		statuses := sdkResult(h.GetCombinedStatus(h.owner, h.repo, commit))(h.t).Statuses
		return len(statuses) == 1 && statuses[0].Context == "mision/validate" && statuses[0].State == want
	})
}

// label returns the id of a label that exists.
func (h giteaRepo) label(name string) int64 {
	h.t.Helper()
	for _, label := range sdkResult(h.ListRepoLabels(h.owner, h.repo, sdk.ListLabelsOptions{}))(h.t) {
		if label.Name == name {
			return label.ID
		}
	}
	h.t.Fatalf("there is no label %q", name)
	return 0
}

func (h giteaRepo) issue(number int64) *sdk.Issue {
	return sdkResult(h.GetIssue(h.owner, h.repo, number))(h.t)
}

// issuesWith lists the issues, open or closed, whose titles have a text.
func (h giteaRepo) issuesWith(title string) (found []*sdk.Issue) {
	options := sdk.ListIssueOption{State: sdk.StateAll, Type: sdk.IssueTypeIssue}
	for options.Page = 1; ; options.Page++ {
		issues := sdkResult(h.ListRepoIssues(h.owner, h.repo, options))(h.t)
		if len(issues) == 0 {
			return found
		}
		for _, issue := range issues {
			if strings.Contains(issue.Title, title) {
				found = append(found, issue)
			}
		}
	}
}

// editOnTheWeb replaces a text in a file of a branch, as the web editor does, and returns the commit. With a new branch,
// it commits there.
func (h giteaRepo) editOnTheWeb(branch, newBranch, file, old, replacement string) string {
	h.t.Helper()
	current := sdkResult(h.GetContents(h.owner, h.repo, branch, file))(h.t)
	content, err := base64.StdEncoding.DecodeString(*current.Content)
	testbed.Must(h.t, err)
	if !strings.Contains(string(content), old) {
		h.t.Fatalf("there is no %q in:\n%s", old, content)
	}
	edited := strings.Replace(string(content), old, replacement, 1)
	return sdkResult(h.UpdateFile(h.owner, h.repo, file, sdk.UpdateFileOptions{
		FileOptions: sdk.FileOptions{BranchName: branch, NewBranchName: newBranch},
		SHA:         current.SHA, Content: base64.StdEncoding.EncodeToString([]byte(edited)),
	}))(h.t).Commit.SHA
}

// isNotified reports whether Gitea has a notification for the account about an issue or a pull request.
func (a *giteaUser) isNotified(url string) bool {
	options := sdk.ListNotificationOptions{}
	for options.Page = 1; ; options.Page++ {
		threads := sdkResult(a.ListNotifications(options))(a.t)
		if len(threads) == 0 {
			return false
		}
		if slices.ContainsFunc(threads, func(thread *sdk.NotificationThread) bool { return thread.Subject.HTMLURL == url }) {
			return true
		}
	}
}
