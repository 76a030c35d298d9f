//go:build unix

package main

import (
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
)

func mergeObeysProtection(t *testing.T, gitea *giteaServer) {
	bot, owner := gitea.addUser(t, "merger"), gitea.addUser(t, "keeper")
	app := owner.create("app")
	app.invite(bot, sdk.AccessModeWrite)
	work := app.clone()
	for file, content := range mergeFiles() {
		commitFile(work, file, content)
	}
	app.pushFirst(work)
	p := projectWithoutCode(t)
	missions := bot.create("misiones")
	p.Git("remote", "add", "origin", missions.address())
	p.Configure("sandbox: auto", "sandbox: off")
	withMergeCheck(p, "repos: {app: {gitea: keeper/app}}")
	try := func(args ...string) testbed.Result { return tryWithToken(p.Workspace, bot.token, args...) }
	p.Expect(try("gitea", "setup"), 0, "Connected")
	missions.awaitFirstPush()
	for _, id := range []string{"left", "m", "squashed"} {
		p.WriteMission(id, e2e.OneCodeSubtask)
	}
	p.Expect(try("run"), 0, "")
	commitFile(work, "right", "")
	work.Git("push", "--quiet", "origin", "main")
	testbed.Eventually(t, "Gitea to see the branches", func() bool {
		_, _, err := app.GetRepoBranch("keeper", "app", "mision/squashed")
		return err == nil && try("sync").Code == 0 &&
			len(sdkResult(app.ListRepoPullRequests("keeper", "app", sdk.ListPullRequestsOptions{}))(t)) == 3
	})
	p.Expect(try("merge", "left", "squashed", "--method=squash"), 1, "left meets right", "squashed is merged into main")

	sdkResult(app.CreateBranchProtection("keeper", "app",
		sdk.CreateBranchProtectionOption{RuleName: "main", RequiredApprovals: 1}))(t)
	p.Expect(try("merge", "m"), 1, "Gitea does not let", "approvals")
	open := sdk.ListPullRequestsOptions{State: sdk.StateOpen}
	var pull *sdk.PullRequest
	for _, candidate := range sdkResult(app.ListRepoPullRequests("keeper", "app", open))(t) {
		if candidate.Title == "m" {
			pull = candidate
		}
	}
	app.review(pull, sdk.ReviewStateApproved, "Good")
	p.Expect(try("merge", "m"), 0, "m is merged into main")

	work.Git("pull", "--quiet", "--prune")
	message := work.Git("log", "-1", "--format=%B")
	if !sdkResult(app.GetPullRequest("keeper", "app", pull.Index))(t).HasMerged ||
		work.Read("m")+work.Read("squashed") != "a\na\n" ||
		!strings.HasPrefix(message, "m\n\nDid a of m.") ||
		!strings.Contains(message, "Co-authored-by: rocket") {
		t.Errorf("the pull request must be merged, with mision's message:\n%s", work.Git("log", "--graph"))
	}
	if branches := work.Git(
		"branch",
		"--remotes",
		"--list",
		"origin/mision/*",
	); strings.TrimSpace(
		branches,
	) != "origin/mision/left" {
		t.Errorf("the branches that stay are %q", branches)
	}
	p.Expect(try("sync"), 0, "")
	p.Expect(try("diff", "squashed", "--stat"), 0, "squashed | 1 +", "1 file changed")
}
