//go:build unix

package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
)

const webhookSecret = "not-a-secret-2"

func giteaEnv(token string) []string {
	return []string{"MISION_GITEA_TOKEN=" + token, "MISION_WEBHOOK_SECRET=" + webhookSecret}
}

func tryWithToken(ws e2e.Workspace, token string, args ...string) testbed.Result {
	return ws.Try("env", slices.Concat(giteaEnv(token), []string{"mision"}, args)...)
}

// setUpGitea runs the set-up again, as its user would, if a loaded Gitea is slower with the test delivery than the command waits.
func setUpGitea(ws e2e.Workspace, token string, flags ...string) {
	ws.T.Helper()
	var r testbed.Result
	testbed.Eventually(ws.T, "the test delivery", func() bool {
		r = tryWithToken(ws, token, append([]string{"gitea", "setup"}, flags...)...)
		return !strings.Contains(r.Stderr, "did not arrive")
	})
	ws.Expect(r, 0, "test delivery arrived")
}

// awaitPushed waits until the remote's branch has a commit.
func awaitPushed(ws e2e.Workspace, subject string) {
	ws.T.Helper()
	testbed.Eventually(ws.T, "the push of "+subject, func() bool {
		ws.Git("fetch", "--quiet")
		return slices.Contains(ws.Subjects("origin/main"), subject)
	})
}

func TestWithGitea(t *testing.T) {
	t.Parallel()
	gitea := startGitea(t)
	for name, test := range map[string]func(*testing.T, *giteaServer){
		"a repository of its own, with webhooks": ownRepository,
		"a branch beside the code, by polling":   branchBesideCode,
		"an escalation":                          anEscalationMentions,
		"a webhook that Gitea will not call":     forbiddenHost,
		"a pull request that conflicts":          conflictingPull,
		"events that come late":                  lateEvents,
		"in an organisation":                     inAnOrganisation,
		"signing in to the dashboard":            signInWithGitea,
		"a merge within branch protection":       mergeObeysProtection,
		"ten overlapping edits":                  tenOverlappingEdits,
		"a pull request from a fork":             pullFromAFork,
		"a mistake reaches its author":           mistakeReachesItsAuthor,
		"an issue stays in step":                 issueStaysInStep,
		"people are told once":                   peopleAreToldOnce,
		"a refused push":                         refusedPush,
		"a repository that is not as it was":     changedRepository,
		"an agent's pull request":                agentsPullRequest,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, gitea)
		})
	}
}

func ownRepository(t *testing.T, gitea *giteaServer) {
	lead, bot := gitea.addUser(t, "lead"), gitea.addUser(t, "bot")
	missions, app := lead.create("misiones"), lead.create("app")
	missions.invite(bot, sdk.AccessModeAdmin)
	app.invite(bot, sdk.AccessModeAdmin)
	ws, address := e2e.NewWorkspace(t), e2e.FreeAddress(t, "127.0.0.1")
	ws.Git("remote", "add", "origin", missions.address())
	ws.Write("control-mision/config.yaml", ws.Read("control-mision/config.yaml")+"repos: {app: {gitea: lead/app}}\n")
	ws.Run("mision", "trust", "--yes")
	ws.Expect(tryWithToken(ws, "", "gitea", "setup"), 4, "MISION_GITEA_TOKEN is not set")
	ws.Expect(tryWithToken(ws, bot.newToken("write:repository", "read:user"), "gitea", "setup"), 4, "lacks a scope")
	setUpGitea(ws, bot.token, "--url=http://"+address)
	missions.awaitFirstPush()

	// The branch is protected, and the bot is not on its allow list at first.
	rule := sdk.CreateBranchProtectionOption{RuleName: "main", EnablePush: true, EnablePushWhitelist: true}
	sdkResult(lead.CreateBranchProtection("lead", "misiones", rule))(t)
	ws.Run("mision", "new", "Waits")
	ws.Expect(tryWithToken(ws, bot.token, "sync"), 4, "allow list")
	sdkResult(lead.EditBranchProtection("lead", "misiones", "main", sdk.EditBranchProtectionOption{
		EnablePush: new(true), EnablePushWhitelist: new(true), PushWhitelistUsernames: []string{"bot"},
	}))(t)
	d := ws.ServeWith(giteaEnv(bot.token), "--listen="+address)
	setUpGitea(ws, bot.token, "--url=http://"+address, "--require-check")
	if hooks := sdkResult(lead.ListRepoHooks("lead", "misiones", sdk.ListHooksOptions{}))(t); len(hooks) != 1 ||
		len(ws.Subjects("--grep=Gitea")) != 1 {
		t.Fatalf("a second set-up left %d webhooks", len(hooks))
	}

	if hooks := sdkResult(lead.ListRepoHooks("lead", "app", sdk.ListHooksOptions{}))(t); len(hooks) != 1 {
		t.Fatalf("the code repository has %d webhooks", len(hooks))
	}

	// The daemon polls once an hour here, so all that follows comes of deliveries.
	work := missions.clone()
	work.Write(e2e.MissionFile("login"),
		"---\nnombre: Login @lead <img src=x>\nprioridad: urgentisima\nestado: en_progreso\n---\n")
	work.Write("hooks/on-create", "#!/bin/sh\ntouch "+work.Path("executed")+"\n")
	pull := missions.propose(work, "main", "login", "")
	missions.awaitStatus(pull.Head.Sha, sdk.StatusFailure)
	if said := missions.comments(pull.Index); len(said) != 1 || !strings.Contains(said[0], "login/mision.md:3:12") ||
		missions.tryMerge(pull) {
		t.Fatalf("the comments are %q, or it was merged", said)
	}
	work.Edit(e2e.MissionFile("login"), "urgentisima", "alta")
	work.Commit("Mend")
	work.Git("push", "--quiet", "origin", "login")
	missions.awaitStatus(work.Git("rev-parse", "HEAD"), sdk.StatusSuccess)
	said := missions.comments(pull.Index)
	for _, want := range []string{"`login` (`Login @lead <img src=x>`) **se crea y se aprueba",
		"`idea` puede empezar, para `erwin`", "Cambia lo que se puede ejecutar"} {
		if len(said) != 1 || !strings.Contains(said[0], want) {
			t.Fatalf("no %q in %q", want, said)
		}
	}
	missions.merge(pull)
	awaitPushed(e2e.In(work), "login: decompose into 6 subtasks")

	code := app.clone()
	code.Write("main.go", "")
	code.Commit("Start")
	app.pushFirst(code)
	code.Write("login.go", "")
	pull = app.propose(code, "main", "anything", "Some text.\r\n\r\nMision: login/idea\r\n")
	ws.AwaitSubtask("login/idea", mission.InProgress)
	app.as(bot).review(pull, sdk.ReviewStateRequestChanges, "No tests")
	if sub := ws.AwaitSubtask("login/idea", mission.Blocked); !strings.HasSuffix(sub.Block, "No tests") {
		t.Fatal(sub.Block)
	}
	app.as(bot).review(pull, sdk.ReviewStateApproved, "")
	ws.AwaitSubtask("login/idea", mission.InProgress)
	app.merge(pull)
	if sub := ws.AwaitSubtask("login/idea", mission.Completed); sub.Result != pull.HTMLURL ||
		work.Try("test", "-e", "executed").Code == 0 {
		t.Fatalf("the result is %q, or the script ran", sub.Result)
	}
	d.Stop()
}

func branchBesideCode(t *testing.T, gitea *giteaServer) {
	dev, mate, stranger := gitea.addUser(t, "dev"), gitea.addUser(t, "mate"), gitea.addUser(t, "stranger")
	app := dev.create("app")
	app.invite(mate, sdk.AccessModeWrite)
	code := e2e.In(app.clone())
	code.Write("main.go", "")
	code.Commit("Start")
	app.pushFirst(code.Dir)
	sdkResult(dev.CreateBranchProtection("dev", "app", sdk.CreateBranchProtectionOption{RuleName: "main"}))(t)
	code.Git("checkout", "--quiet", "-b", "feature")
	code.Write("private.go", "")
	code.Commit("Not to be pushed")
	code.Run("mision", "init", "--branch", "misiones", testbed.NewDir(t).Path("misiones"))
	// This token is of someone with write access who is no admin.
	poll := func(ws e2e.Workspace) { t.Helper(); ws.Expect(tryWithToken(ws, mate.token, "sync"), 0, "In step") }
	code.Expect(tryWithToken(code, mate.token, "gitea", "setup"), 0, "no webhook")

	label := app.label("mision") // which the set-up has made
	issue := sdkResult(stranger.CreateIssue("dev", "app", sdk.CreateIssueOption{
		Title: "Fix: the #1 bug",
		Body:  "Prioridad: alta\r\ndeadline: soon\r\n\r\n- [ ] Uno\r\n- [ ] Dos\r\n- [ ] Tres\r\n- [ ] Cuatro",
	}))(t)
	for range 4 {
		sdkResult(stranger.CreateIssue("dev", "app", sdk.CreateIssueOption{Title: "Another page"}))(t)
	}
	sdkResult(dev.AddIssueLabels("dev", "app", issue.Index, sdk.IssueLabelsOption{Labels: []int64{label}}))(t)
	app.as(stranger).comment(issue.Index, "/mision approve")
	poll(code)
	if m := code.Show("issue-1"); m.Name != "Fix: the #1 bug" || m.Priority != mission.High ||
		m.State != mission.Pending || m.CreatedBy != "dev" {
		t.Fatalf("%+v", m.Mission.Mission)
	}
	for _, command := range []string{
		"done uno early", "approve", "assign dos hiro", "block cuatro No access", "unblock issue-1/cuatro Now there is",
		"done uno Hecho", "dance",
	} {
		app.comment(issue.Index, "/mision "+command)
	}
	poll(code)
	said := strings.Join(app.comments(issue.Index), "\n")
	for _, want := range []string{"Se ha dejado fuera: `deadline", "quien tiene permiso de escritura", "dance",
		"issue-1/uno: en_progreso → completada"} {
		if !strings.Contains(said, want) {
			t.Fatalf("no %q in:\n%s", want, said)
		}
	}
	if m := code.Show("issue-1"); m.Subtasks[0].Result != "Hecho" || m.Subtasks[1].Assignee != "hiro" ||
		m.Subtasks[3].Note != "Now there is" {
		t.Fatalf("%+v", m.Subtasks)
	}

	work := app.clone()
	work.Write("dos.go", "")
	pull := app.propose(work, "main", "tarea/issue-1/dos", "")
	sdkResult(stranger.CreatePullReview("dev", "app", pull.Index,
		sdk.CreatePullReviewOptions{State: sdk.ReviewStateRequestChanges, Body: "No"}))(t)
	for _, step := range []struct {
		state sdk.StateType
		want  mission.State
	}{{"", mission.InProgress}, {sdk.StateClosed, mission.Pending}, {sdk.StateOpen, mission.InProgress}} {
		if step.state != "" {
			app.setState(pull.Index, step.state)
		}
		poll(code)
		code.AwaitSubtask("issue-1/dos", step.want)
	}
	app.awaitStatus(pull.Head.Sha, sdk.StatusSuccess)
	app.merge(pull)
	work.Git("commit", "--quiet", "--allow-empty", "-m", "Work\n\nCompletes: issue-1/tres\nCompletes: issue-1/cuatro")
	work.Git("push", "--quiet", "origin", "HEAD:refs/heads/more")
	testbed.Eventually(t, "the issue to be closed", func() bool { // Gitea lists a branch a moment after its push
		poll(code)
		return sdkResult(dev.GetIssue("dev", "app", issue.Index))(t).State == sdk.StateClosed
	})

	// People put things back. Neither a later poll nor a new clone repeats anything.
	app.setState(issue.Index, sdk.StateOpen)
	poll(code)
	for _, sub := range []string{"uno", "dos", "tres"} {
		code.Run("mision", "task", "reopen", "issue-1/"+sub)
	}
	poll(code)
	before, comments := code.Git("rev-parse", "misiones"), len(app.comments(issue.Index))
	fresh := e2e.In(app.clone())
	fresh.Git("checkout", "--quiet", "misiones")
	fresh.Run("mision", "trust", "--yes")
	poll(fresh)
	if fresh.Git("rev-parse", "HEAD") != before || len(app.comments(issue.Index)) != comments ||
		len(e2e.JSON[[]state.Mission](fresh, "list")) != 1 ||
		sdkResult(dev.GetIssue("dev", "app", issue.Index))(t).State != sdk.StateOpen {
		t.Fatalf("something acted twice: %q", fresh.Subjects(before+".."))
	}
	if refs := fresh.Git("ls-remote", "--heads", "origin"); strings.Contains(refs, "feature") ||
		code.Git("status", "--porcelain") != "" {
		t.Fatal(refs)
	}
}

func forbiddenHost(t *testing.T, gitea *giteaServer) {
	owner := gitea.addUser(t, "owner")
	ws := e2e.NewWorkspace(t)
	ws.Git("remote", "add", "origin", owner.create("misiones").address())
	ws.Expect(tryWithToken(ws, owner.token, "gitea", "setup", "--url=http://"+e2e.FreeAddress(t, "127.0.0.2")), 4,
		"ALLOWED_HOST_LIST")
}

func deliverWebhook(d e2e.Daemon, header, signature, body string) int {
	d.T.Helper()
	request, err := http.NewRequestWithContext(d.T.Context(), http.MethodPost, d.URL+"/webhooks/gitea",
		strings.NewReader(body))
	testbed.Must(d.T, err)
	request.Header.Set(header, signature)
	response, err := http.DefaultClient.Do(request)
	testbed.Must(d.T, err)
	defer response.Body.Close()
	return response.StatusCode
}

func sign(secret, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return hex.EncodeToString(mac.Sum(nil))
}

// addRemote gives a workspace a bare remote, and returns another clone of it.
func addRemote(ws e2e.Workspace) *testbed.Dir {
	origin, other := testbed.NewRepo(ws.T, "--bare"), testbed.NewDir(ws.T)
	ws.Edit("control-mision/config.yaml", "# remote: origin", "remote: origin")
	ws.Git("remote", "add", "origin", origin.Root)
	ws.Run("mision", "sync")
	other.Git("clone", "--quiet", "--no-local", origin.Root, ".")
	return other
}

func TestDeliveriesAreSignedHints(t *testing.T) {
	t.Parallel()
	ws := e2e.NewWorkspace(t)
	other := e2e.In(addRemote(ws))
	d, form, large := ws.ServeWith(giteaEnv("")), "payload="+url.QueryEscape("{ }"), strings.Repeat("x", 1<<20+1)
	for _, c := range []struct {
		header, signature, body string
		want                    int
	}{
		{"X-Gitea-Signature", "", "{}", http.StatusUnauthorized},
		{"X-Gitea-Signature", sign("other", "{}"), "{}", http.StatusUnauthorized},
		{"X-Gitea-Signature", sign(webhookSecret, large), large, http.StatusRequestEntityTooLarge},
		{"X-Gitea-Signature", sign(webhookSecret, "{ }"), form, http.StatusAccepted},
		{"X-Forgejo-Signature", sign(webhookSecret, "{}"), "{}", http.StatusAccepted},
		{"X-Hub-Signature-256", "sha256=" + sign(webhookSecret, form), form, http.StatusAccepted},
	} {
		if got := deliverWebhook(d, c.header, c.signature, c.body); got != c.want {
			t.Errorf("%s %.8s: got %d, want %d", c.header, c.signature, got, c.want)
		}
	}
	other.Write(e2e.MissionFile("m"), "---\nnombre: M\nestado: en_progreso\n---\n")
	other.Commit("Add")
	other.Git("push", "--quiet")
	deliverWebhook(d, "X-Hub-Signature-256", "sha256="+sign(webhookSecret, "{}"), "{}")
	awaitPushed(other, "m: decompose into 6 subtasks")
	d.Await("pushed 1")
	d.Stop()
	if got := deliverWebhook(ws.Serve(), "X-Gitea-Signature", sign("", "{}"), "{}"); got != http.StatusUnauthorized {
		t.Errorf("with no secret set: %d", got)
	}
}

func anEscalationMentions(t *testing.T, gitea *giteaServer) {
	boss := gitea.addUser(t, "boss")
	repo, ws := boss.create("misiones"), e2e.NewWorkspace(t)
	ws.Git("remote", "add", "origin", repo.address())
	ws.Write("control-mision/config.yaml", ws.Read("control-mision/config.yaml")+"people: {ana: {gitea: boss}}\n")
	ws.Run("mision", "trust", "--yes")
	ws.Expect(tryWithToken(ws, boss.token, "gitea", "setup"), 0, "Connected")
	repo.awaitFirstPush()
	addMission(ws, "m", 1)
	ws.Run("mision", "task", "block", "m/t0", "--reason=No access for @everyone", "--as=rocket")
	ws.Expect(tryWithToken(ws, boss.token, "sync"), 0, "")
	ws.Expect(tryWithToken(ws, boss.token, "sync"), 0, "")
	issues := sdkResult(boss.ListRepoIssues("boss", "misiones", sdk.ListIssueOption{State: sdk.StateOpen}))(t)
	if len(issues) != 1 || !strings.Contains(issues[0].Body, "@boss Esto te necesita") {
		t.Fatalf("%+v", issues)
	}
	repo.comment(issues[0].Index, "/mision unblock m/t0 Now there is")
	ws.Expect(tryWithToken(ws, boss.token, "sync"), 0, "m/t0: bloqueada → pendiente")
}
