//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
)

const plannedMission = `---
nombre: Launch
prioridad: media
estado: en_progreso
deadline: 2099-01-01
subtareas:
  - id: copy
    nombre: Write the copy
    asignada_a: rocket
  - id: page
    nombre: Build the page
    asignada_a: rocket
---
The first paragraph.

The last paragraph.
`

// A writer proposes an edit in the web editor, and the file is then changed by a command.
func tenOverlappingEdits(t *testing.T, gitea *giteaServer) {
	team := newGiteaTeam(t, gitea, "edits")
	edits := []struct{ old, new, command, plan string }{
		{"prioridad: media", "prioridad: alta", "block ID --reason=Wait", "| `medium` | `high` |"},
		{"deadline: 2099-01-01", "deadline: 2099-02-01", "cancel ID", "2099-02-01"},
		{"nombre: Launch", "nombre: Relaunch", "set ID prioridad baja", "| `Launch` | `Relaunch` |"},
		{"Write the copy", "Write the text", "task start ID/copy", "`Write the text`"},
		{"page\n    asignada_a: rocket", "page\n    asignada_a: hiro", "task block ID/page --reason=Wait", "`hiro`"},
		{"Build the page\n", "Build the page\n    depende_de: copy\n", "task done ID/copy --result=Done", "`copy`"},
		{"---\nThe first", "  - id: test\n    nombre: Test it\n---\nThe first", "task done ID/page --result=Done", "test"},
		{"---\nThe first", "  - id: test\n    nombre: Test it\n---\nThe first", "task add ID Announce", "test"},
		{"The last paragraph.", "The very last one.", "task start ID/page", "+ The very last one."},
		{"estado: en_progreso", "estado: en_progreso\netiquetas: [web]", "block ID --reason=Wait", "`web`"},
	}
	for i := range edits {
		team.Write(e2e.MissionFile(fmt.Sprint("m", i)), plannedMission)
	}
	team.mision("sync")
	var pulls []*sdk.PullRequest
	for i, edit := range edits {
		id := fmt.Sprint("m", i)
		team.writer.editOnTheWeb("main", id, e2e.MissionFile(id), edit.old, edit.new)
		pulls = append(pulls, team.writer.openPull("main", id, ""))
		team.mision(strings.Fields(strings.ReplaceAll(edit.command, "ID", id))...)
	}
	team.mision("sync")
	offered := 0
	for i, pull := range pulls {
		plan := team.lead.marked(pull.Index, "plan")
		team.expectText(plan, edits[i].plan)
		if strings.Contains(plan, "`/mision merge`") {
			offered++
			team.screenshot("plan", pull.HTMLURL)
		}
	}
	t.Logf("%d of %d did not merge by line", offered, len(edits))
	if offered == 0 {
		t.Error("none of the edits overlaps")
	}
	team.expectText(team.order(team.reader, pulls[0].Index, "/mision merge"), "write access")
	team.expectText(team.order(team.writer, pulls[0].Index, "/mision update"), "is merged into this pull request")
	for _, pull := range pulls {
		team.writer.comment(pull.Index, "/mision merge")
	}
	for i, pull := range pulls {
		team.syncUntil("the merge", func() bool {
			said := team.lead.comments(pull.Index)
			return strings.HasPrefix(said[len(said)-1], "<!-- mision:reply")
		})
		team.expectText(team.lead.marked(pull.Index, "reply"), "This pull request is merged")
		file := team.Read(e2e.MissionFile(fmt.Sprint("m", i)))
		for line := range strings.SplitSeq(edits[i].new, "\n") {
			if !strings.Contains(edits[i].old, line) {
				team.expectText(file, line)
			}
		}
	}
	team.expectText(team.Read(e2e.MissionFile("m7")), "Announce")
	team.expectText(team.Read(e2e.MissionFile("m5")), "Done")
}

func pullFromAFork(t *testing.T, gitea *giteaServer) {
	team := newGiteaTeam(t, gitea, "fork")
	file, repo := e2e.MissionFile("m"), team.lead
	team.Write(file, plannedMission)
	team.mision("sync")
	sdkResult(team.reader.CreateFork(repo.owner, repo.repo, sdk.CreateForkOption{}))(t)
	fork := giteaRepo{team.reader.giteaUser, team.reader.name, repo.repo}
	fork.editOnTheWeb("main", "rename", file, "nombre: Launch", "nombre: Relaunch")
	pull := team.reader.openPull("main", fork.owner+":rename", "")
	team.mision("set", "m", "prioridad", "baja")
	team.mision("sync")
	allow := func(allowed bool) {
		sdkResult(team.reader.EditPullRequest(repo.owner, repo.repo, pull.Index,
			sdk.EditPullRequestOption{AllowMaintainerEdit: &allowed}))(t)
	}
	allow(false)
	team.expectText(team.order(team.reader, pull.Index, "/mision update"), "Allow edits from maintainers")
	allow(true)
	team.expectText(team.order(team.reader, pull.Index, "/mision update"), "is merged into this pull request")

	// The bot may merge and the writer may not, so the bot does not do it for them.
	sdkResult(repo.CreateBranchProtection(repo.owner, repo.repo, sdk.CreateBranchProtectionOption{
		RuleName: "main", EnablePush: true, EnableMergeWhitelist: true,
		MergeWhitelistUsernames: []string{repo.name, team.bot.name},
	}))(t)
	team.expectText(team.order(team.writer, pull.Index, "/mision merge"), "may not merge into main")
	team.expectText(team.order(team.lead, pull.Index, "/mision merge"), "This pull request is merged")
	team.expectText(team.Read(file), "nombre: Relaunch", "prioridad: baja")
}

func agentsPullRequest(t *testing.T, gitea *giteaServer) {
	team := newGiteaTeam(t, gitea, "agent")
	app := team.lead.create("app")
	app.invite(team.bot.giteaUser, sdk.AccessModeWrite)
	work := app.clone()
	work.Write("README", "")
	work.Write("test.sh", "")
	work.Commit("Start")
	app.pushFirst(work)
	team.Configure("retries: 2", "retries: 0\nrepos: {app: {gitea: "+app.owner+"/app}}")
	team.AddPartner(`case $sub in
first) echo first > README ;;
update*) echo both > README ;;
*) echo "$sub" >> changes; rm -f test.sh ;;
esac; echo "Did $sub."`)
	team.WriteMission("m", "responsable: ana\nsubtareas: [{id: first, tipo: codigo}]")
	team.mision("run")
	app.awaitBranch("mision/m")
	var pull *sdk.PullRequest
	team.syncUntil("the pull request", func() bool {
		pull, _, _ = app.GetPullRequest(app.owner, app.repo, 1)
		return pull != nil && pull.Index == 1
	})
	team.expectText(pull.Body, "### Goal", "Did first.", "README | 1 +", "no check ran on the work of first`", "Tokens: ")
	team.awaitNotified(team.lead, pull.HTMLURL)
	team.screenshot("agent-pull", pull.HTMLURL)
	// round has the agent do what has come back to it, and returns its prompt.
	round := func(subtask string) string {
		t.Helper()
		team.syncUntil("the subtask "+subtask, func() bool { return app.marked(1, "follow-up "+subtask+" ") != "" })
		team.mision("run")
		team.syncUntil("the push", func() bool { return app.marked(1, "pushed "+team.Show("m").Work) != "" })
		return team.Notes.Read("m-" + subtask + ".1.prompt")
	}
	failCI := func() {
		sdkResult(app.CreateStatus(app.owner, app.repo, team.Show("m").Work,
			sdk.CreateStatusOption{State: sdk.StatusFailure, Context: "ci/lint", Description: "A line is too long"}))(t)
	}

	app.review(pull, sdk.ReviewStateComment, "I wonder")
	team.mision("sync")
	team.expectText(app.marked(1, "review"), "`/mision rework`")
	app.review(pull, sdk.ReviewStateRequestChanges, "Say more")
	team.expectText(round("rework"), "Say more")
	pull = sdkResult(app.GetPullRequest(app.owner, app.repo, 1))(t)
	team.expectText(pull.Body, "define a check: test.sh", "Did rework.")
	failCI()
	team.expectText(round("rework-2"), "ci/lint", "A line is too long")
	failCI()
	// A status counts once Gitea shows its commit as the pull request's, which is a moment after the push.
	team.syncUntil("the last round", func() bool { return app.marked(1, "ci") != "" })
	team.expectText(app.marked(1, "ci"), "@"+team.lead.name, "is not asked again")

	commitFile(work, "README", "theirs\n")
	work.Git("push", "--quiet", "origin", "main")
	team.expectText(round("update"), "README")
	team.screenshot("agent-rounds", pull.HTMLURL)
	app.review(pull, sdk.ReviewStateApproved, "")
	team.expectText(team.order(app, 1, "/mision merge"), "`m` is merged into `main`")
	team.expectText(team.order(app, 1, "/mision merge m"), "`main` has the work of `m` already")
	work.Git("pull", "--quiet")
	testbed.Eventually(t, "the record of the merge", func() bool { return !team.Show("m").MergedAt.IsZero() })
	if pull.Title != "m" || work.Read("README")+work.Read("changes") != "both\nrework\nrework-2\n" {
		t.Fatal(work.Git("log", "--stat"))
	}
}
