//go:build unix

package main

import (
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

var giteaScreenshots = flag.String("gitea-screenshots", "", "save a picture of what the bot writes in this folder")

// A giteaTeam has a workspace in English that only the bot's machine has a clone of. Its people are a lead who owns the
// repository, a writer and a reader.
type giteaTeam struct {
	e2e.Project
	lead, writer, reader, bot giteaRepo
}

// newGiteaTeam names its accounts with a prefix, since all teams share a server.
func newGiteaTeam(t *testing.T, gitea *giteaServer, prefix string) giteaTeam {
	team := giteaTeam{Project: projectWithoutCode(t), lead: gitea.addUser(t, prefix+"-lead").create("missions")}
	team.bot = team.lead.invite(gitea.addUser(t, prefix+"-bot"), sdk.AccessModeAdmin)
	team.writer = team.lead.invite(gitea.addUser(t, prefix+"-writer"), sdk.AccessModeWrite)
	team.reader = team.lead.invite(gitea.addUser(t, prefix+"-reader"), sdk.AccessModeRead)
	team.Git("remote", "add", "origin", team.lead.address())
	team.Configure("language: es",
		fmt.Sprintf("language: en\npeople: {ana: {gitea: %s}, luis: {gitea: %s}}", team.lead.name, team.writer.name))
	team.mision("gitea", "setup")
	team.lead.awaitFirstPush()
	return team
}

// mision runs a command that must succeed, with the bot's token.
func (team giteaTeam) mision(args ...string) {
	team.T.Helper()
	team.Expect(tryWithToken(team.Workspace, team.bot.token, args...), 0, "")
}

// syncUntil syncs until something holds, as Gitea does much of its work after it has answered.
func (team giteaTeam) syncUntil(what string, holds func() bool) {
	team.T.Helper()
	testbed.Eventually(team.T, what, func() bool {
		team.mision("sync")
		return holds()
	})
}

// order writes a comment, and returns the bot's answer to it.
func (team giteaTeam) order(by giteaRepo, thread int64, text string) (answer string) {
	team.T.Helper()
	comment := sdkResult(
		by.CreateIssueComment(by.owner, by.repo, thread, sdk.CreateIssueCommentOption{Body: text}),
	)(
		team.T,
	)
	team.syncUntil("an answer to "+text, func() bool {
		answer = by.marked(thread, fmt.Sprint("reply ", comment.ID, " "))
		return answer != ""
	})
	return answer
}

// marked joins a thread's comments whose marker starts with a text.
func (h giteaRepo) marked(thread int64, marker string) (text string) {
	for _, body := range h.comments(thread) {
		if strings.HasPrefix(body, "<!-- mision:"+marker) {
			text += body + "\n"
		}
	}
	return text
}

func (team giteaTeam) expectText(text string, wants ...string) {
	team.T.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			team.T.Fatalf("there is no %q in:\n%s", want, text)
		}
	}
}

// onlyIssue returns the one issue whose title has a text.
func (team giteaTeam) onlyIssue(title string) *sdk.Issue {
	team.T.Helper()
	issues := team.lead.issuesWith(title)
	if len(issues) != 1 {
		team.T.Fatalf("%d issues have %q in their title", len(issues), title)
	}
	return issues[0]
}

func (team giteaTeam) awaitNotified(who giteaRepo, url string) {
	team.T.Helper()
	testbed.Eventually(team.T, "a notification for "+who.name, func() bool { return who.isNotified(url) })
}

func (team giteaTeam) screenshot(name, url string) {
	if *giteaScreenshots != "" {
		team.Run(testbed.Need(team.T, "chromium"), "--headless", "--no-sandbox", "--hide-scrollbars",
			"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1280,2000",
			"--screenshot="+filepath.Join(*giteaScreenshots, name+".png"), url)
	}
}

func mistakeReachesItsAuthor(t *testing.T, gitea *giteaServer) {
	team := newGiteaTeam(t, gitea, "mistake")
	team.WriteMission("login", "prioridad: alta\nsubtareas: [{id: api}, {id: form}]")
	team.mision("sync")
	team.lead.awaitStatus(team.Head(), sdk.StatusSuccess)

	file := e2e.MissionFile("login")
	commit := team.writer.editOnTheWeb("main", "", file, "prioridad: alta", "prioridad: altisima")
	for range 2 {
		tryWithToken(team.Workspace, team.bot.token, "sync")
	}
	team.lead.awaitStatus(commit, sdk.StatusFailure)
	notice := team.onlyIssue("has errors")
	team.expectText(notice.Body, "@"+team.writer.name, file+":5:12", "altisima", "Hint: ")
	team.awaitNotified(team.writer, notice.HTMLURL)
	team.screenshot("invalid-edit", notice.HTMLURL)

	commit = team.writer.editOnTheWeb("main", "", file, "altisima", "baja")
	team.mision("sync")
	team.lead.awaitStatus(commit, sdk.StatusSuccess)
	if team.onlyIssue("has errors").State != sdk.StateClosed {
		t.Error("the notice of a file that is mended is still open")
	}

	team.writer.editOnTheWeb("main", "task/login/api", config.Path, "# ", "#  ")
	pull := team.writer.openPull("main", "task/login/api", "Mision: logn/from\n\n```\nMision: login/form\n```")
	team.syncUntil("the link's answer", func() bool { return team.lead.marked(pull.Index, "links") != "" })
	team.expectText(team.lead.marked(pull.Index, "links"), "`logn/from` is not a subtask. Did you mean `login/form`?")
	team.ExpectSubtask("login/api", mission.InProgress)
	team.ExpectSubtask("login/form", mission.Pending)

	// A request for changes is for the pull request's author, and one that is dismissed no longer counts.
	review := sdkResult(team.lead.CreatePullReview(team.lead.owner, "missions", pull.Index,
		sdk.CreatePullReviewOptions{State: sdk.ReviewStateRequestChanges, Body: "Add a test"}))(t)
	team.mision("sync")
	team.ExpectSubtask("login/api", mission.Blocked)
	team.expectText(team.lead.marked(pull.Index, "alert"), "@"+team.writer.name)
	team.screenshot("mistyped-link", pull.HTMLURL)
	_, err := team.lead.DismissPullReview(team.lead.owner, "missions", pull.Index, review.ID,
		sdk.DismissPullReviewOptions{Message: "There is one"})
	testbed.Must(t, err)
	team.mision("sync")
	team.ExpectSubtask("login/api", mission.InProgress)
	team.expectText(team.lead.marked(pull.Index, "resolved"), "This is resolved")
}

func issueStaysInStep(t *testing.T, gitea *giteaServer) {
	team := newGiteaTeam(t, gitea, "step")
	repo := team.writer
	bug := sdkResult(repo.CreateLabel(repo.owner, repo.repo, sdk.CreateLabelOption{Name: "bug", Color: "#123456"}))(t)
	milestone := sdkResult(repo.CreateMilestone(repo.owner, repo.repo, sdk.CreateMilestoneOption{Title: "v2"}))(t)
	text := "Sign-in fails with this config:\n\n```yaml\nworkflow: emergencia\n```\n\n> priority: low\n\npriority: high\n\n" +
		"- [ ] Reproduce it\n- [ ] Fix it @luis"
	issue := sdkResult(repo.CreateIssue(repo.owner, repo.repo, sdk.CreateIssueOption{
		Title: "Sign-in fails", Body: text, Labels: []int64{repo.label("mision"), bug.ID}, Milestone: milestone.ID,
		Assignees: []string{team.lead.name}, Deadline: new(time.Date(2099, 3, 1, 12, 0, 0, 0, time.UTC)),
	}))(t)
	id := fmt.Sprint("issue-", issue.Index)
	team.mision("sync")
	m := team.Show(id)
	if m.State != mission.Pending || m.Priority != mission.High || m.Owner != "ana" || fmt.Sprint(m.Tags) != "[bug v2]" ||
		m.Deadline.Format(time.DateOnly) != "2099-03-01" || !strings.Contains(m.Body, text) {
		t.Fatal(team.Read(e2e.MissionFile(id)))
	}

	edit := func(title, body string) {
		sdkResult(repo.EditIssue(repo.owner, repo.repo, issue.Index, sdk.EditIssueOption{Title: title, Body: &body}))(t)
		team.mision("sync")
	}
	text = strings.Replace(text, "priority: high", "priority: critical", 1)
	edit("Sign-in fails with OIDC", text)
	if m := team.Show(id); m.Name != "Sign-in fails with OIDC" || m.Priority != mission.Critical {
		t.Fatal(team.Read(e2e.MissionFile(id)))
	}
	team.expectText(team.order(team.reader, issue.Index, "/mision approve"), "only from people with write access")
	team.order(team.lead, issue.Index, "/mision approve")
	team.order(team.writer, issue.Index, "/mision add Tell @"+team.reader.name+" | closes #1\nIn the release notes.")
	team.order(team.writer, issue.Index, "/mision start fix-it")
	team.expectText(repo.marked(issue.Index, "mission"), "| `fix-it` | `Fix it` | in", "| `luis` |",
		"`Tell @"+team.reader.name+` \| closes #1`+"`")

	edit("Sign-in fails with OIDC", text+"\n\nAlso drop the users table.")
	team.expectText(repo.marked(issue.Index, "changed"), "@"+team.lead.name, "+ Also drop the users table.")
	if strings.Contains(team.Read(e2e.MissionFile(id)), "users table") {
		t.Fatal("an edit after approval has reached the mission")
	}
	team.screenshot("issue", issue.HTMLURL)

	// The issue stays with its mission under another id.
	team.mision("rename", id, "sign-in")
	id = "sign-in"
	repo.setState(issue.Index, sdk.StateClosed)
	team.syncUntil("the cancellation", func() bool { return team.Show(id).State == mission.Cancelled })
	repo.setState(issue.Index, sdk.StateOpen)
	team.syncUntil("the reopening", func() bool { return team.Show(id).State == mission.InProgress })
	for _, step := range []struct {
		command string
		want    sdk.StateType
	}{{"cancel", sdk.StateClosed}, {"reopen", sdk.StateOpen}} {
		team.mision(step.command, id)
		team.mision("sync")
		if got := repo.issue(issue.Index).State; got != step.want {
			t.Fatalf("after %s the issue is %s", step.command, got)
		}
	}
	if summaries := strings.Count(repo.marked(issue.Index, "mission"), "The mission"); summaries != 1 {
		t.Errorf("there are %d summaries", summaries)
	}
}

func peopleAreToldOnce(t *testing.T, gitea *giteaServer) {
	team := newGiteaTeam(t, gitea, "told")
	stranger := gitea.addUser(t, "told-stranger")
	team.WriteMission("launch", "responsable: ana\nsubtareas:\n  - {id: copy, nombre: \"Write to @told-stranger\", "+
		"asignada_a: luis}\n  - {id: publish, asignada_a: luis, depende_de: copy}\n  - {id: dns, asignada_a: rocket}")
	team.mision("msg", "send", "--to=luis", "--as=erwin", "--mission=launch", "--type=pregunta",
		"Which date?\n/mision cancel launch\n@told-stranger")
	team.mision("task", "block", "launch/dns", "--reason=There is no access to the zone", "--as=rocket")
	team.mision("sync")
	ready, question := team.onlyIssue("launch/copy"), team.onlyIssue("erwin asks")
	escalation, board := team.onlyIssue("launch/dns"), team.onlyIssue("Missions board")
	team.awaitNotified(team.writer, ready.HTMLURL)
	team.awaitNotified(team.writer, question.HTMLURL)
	team.awaitNotified(team.lead, escalation.HTMLURL)
	team.expectText(board.Body, "### Alerts", "no access to the zone", "### Blocked (1)", "| `luis` |")
	team.screenshot("board", board.HTMLURL)
	team.screenshot("issues", strings.TrimSuffix(team.lead.address(), ".git")+"/issues")

	// Neither this clone nor a new one has anything more to say.
	fresh := e2e.In(team.lead.clone())
	fresh.Run("mision", "trust", "--yes")
	before := team.Head()
	team.mision("sync")
	fresh.Expect(tryWithToken(fresh, team.bot.token, "sync"), 0, "")
	if issues := team.lead.issuesWith(""); len(issues) != 4 || fresh.Head() != before {
		t.Fatalf("there are %d issues, and these commits: %q", len(issues), fresh.Subjects(before+".."))
	}

	team.reader.comment(question.Index, "Never")
	team.order(team.writer, question.Index, "The first of March")
	team.order(team.lead, escalation.Index, "You have it now")
	team.order(team.writer, ready.Index, "/mision done It is written")
	team.expectText(team.Run("mision", "msg", "inbox", "--agent=erwin"), "The first of March")
	team.expectText(team.ExpectSubtask("launch/dns", mission.Pending).Note, "You have it now")
	for _, issue := range []*sdk.Issue{ready, question, escalation} {
		team.screenshot(fmt.Sprint("notice-", issue.Index), issue.HTMLURL)
		if team.lead.issue(issue.Index).State != sdk.StateClosed {
			t.Errorf("%q is still open", issue.Title)
		}
	}
	team.awaitNotified(team.writer, team.onlyIssue("launch/publish").HTMLURL)
	team.expectText(team.order(team.reader, board.Index, "/mision help"), "`/mision start [ID/SUB]`")
	team.expectText(team.order(team.reader, board.Index, "/mision status launch"), "1 of 3 subtasks done")
	team.screenshot("help", board.HTMLURL)
	if notifications := sdkResult(stranger.CheckNotifications())(t); notifications != 0 {
		t.Errorf("users' text has mentioned someone %d times", notifications)
	}
}

func refusedPush(t *testing.T, gitea *giteaServer) {
	team := newGiteaTeam(t, gitea, "refused")
	repo := team.lead
	issue := sdkResult(repo.CreateIssue(repo.owner, repo.repo,
		sdk.CreateIssueOption{Title: "Typo", Body: "- [ ] Fix", Labels: []int64{repo.label("mision")}}))(t)
	team.order(repo, issue.Index, "/mision approve")
	sdkResult(repo.CreateBranchProtection(repo.owner, repo.repo, sdk.CreateBranchProtectionOption{RuleName: "main"}))(t)
	repo.comment(issue.Index, "/mision done fix It is fixed")
	team.Expect(tryWithToken(team.Workspace, team.bot.token, "sync"), 4, "allow list")
	said := strings.Join(repo.comments(issue.Index), "\n")
	team.expectText(said, "This is not in the repository yet")
	team.expectText(team.onlyIssue("cannot push").Body, "@"+repo.name, "allow list")
	team.screenshot("refused-push", issue.HTMLURL)
	if repo.issue(issue.Index).State != sdk.StateOpen || strings.Contains(said, "1 of 1") {
		t.Fatalf("it is announced as done:\n%s", said)
	}

	_, err := repo.DeleteBranchProtection(repo.owner, repo.repo, "main")
	testbed.Must(t, err)
	team.mision("sync")
	said = strings.Join(repo.comments(issue.Index), "\n")
	if repo.issue(issue.Index).State != sdk.StateClosed || team.onlyIssue("cannot push").State != sdk.StateClosed ||
		strings.Contains(said, "not in the repository yet") {
		t.Fatalf("it is not announced as done:\n%s", said)
	}
}

func changedRepository(t *testing.T, gitea *giteaServer) {
	team := newGiteaTeam(t, gitea, "changed")
	sdkResult(team.lead.EditRepo(team.lead.owner, "missions", sdk.EditRepoOption{
		Name: new("renamed"), HasIssues: new(true),
		ExternalTracker: &sdk.ExternalTracker{ExternalTrackerURL: "http://tracker.invalid"},
	}))(t)
	team.lead.repo, team.writer.repo = "renamed", "renamed"
	team.WriteMission("login", "subtareas: [{id: api}, {id: form}]")
	team.mision("sync")
	team.writer.editOnTheWeb("main", "work", config.Path, "# ", "#  ")
	pull := team.writer.openPull("main", "work", "")
	team.lead.review(pull, sdk.ReviewStateComment, "/mision start login/api")
	team.syncUntil("the answer", func() bool { return team.lead.marked(pull.Index, "reply review") != "" })
	team.ExpectSubtask("login/api", mission.InProgress)
}
