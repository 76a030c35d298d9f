//go:build unix

package main

import (
	"strings"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
)

// pollingWorkspace returns a workspace that is connected to a repository, and a function that syncs it once.
func pollingWorkspace(t *testing.T, repo giteaRepo, token string) (ws e2e.Workspace, poll func() testbed.Result) {
	ws = e2e.NewWorkspace(t)
	addMission(ws, "m", 2)
	ws.Git("remote", "add", "origin", repo.address())
	ws.Expect(tryWithToken(ws, token, "gitea", "setup"), 0, "Connected")
	repo.awaitFirstPush()
	return ws, func() testbed.Result { return tryWithToken(ws, token, "sync") }
}

func conflictingPull(t *testing.T, gitea *giteaServer) {
	repo := gitea.addUser(t, "rival").create("misiones")
	ws, poll := pollingWorkspace(t, repo, repo.token)
	work := repo.clone()
	work.Edit(e2e.MissionFile("m"), "nombre: M", "nombre: Theirs")
	pull := repo.propose(work, "main", "rename", "")
	awaitVerdict := func(want sdk.StatusState, text string) {
		t.Helper()
		testbed.Eventually(t, "the status "+string(want), func() bool { // a pull request's ref follows its push
			ws.Expect(poll(), 0, "")
			statuses := sdkResult(repo.GetCombinedStatus(repo.owner, repo.repo, work.Git("rev-parse", "HEAD")))(t).Statuses
			return len(statuses) == 1 && statuses[0].State == want
		})
		if said := repo.comments(pull.Index); len(said) != 1 || !strings.Contains(said[0], text) {
			t.Fatalf("no %q in %q", text, said)
		}
	}
	awaitVerdict(sdk.StatusSuccess, "Qué hace esta fusión")

	// The pull request stays as it is, and its base moves.
	ws.Run("mision", "set", "m", "nombre", "Ours")
	awaitVerdict(sdk.StatusFailure, "este pull request y su base han cambiado nombre")

	work.Git("pull", "--quiet", "--no-rebase", "--no-edit", "--strategy-option=ours", "origin", "main")
	work.Git("push", "--quiet", "origin", "rename")
	awaitVerdict(sdk.StatusSuccess, "Qué hace esta fusión")
	repo.merge(pull)
	ws.Expect(poll(), 0, "")
	if ws.Show("m").Name != "Theirs" {
		t.Fatal(ws.Read(e2e.MissionFile("m")))
	}
}

func lateEvents(t *testing.T, gitea *giteaServer) {
	repo := gitea.addUser(t, "late").create("misiones")
	ws, poll := pollingWorkspace(t, repo, repo.token)
	work := repo.clone()
	work.Write("work.txt", "")
	pull := repo.propose(work, "main", "work", "Mision: m/t0\nMision: m/t1")
	repo.merge(pull)
	repo.comment(pull.Index, "/mision unblock m/t0")

	// No daemon has seen any of that when a person blocks one of the two. Times are kept to the second.
	last := time.Now().Unix()
	testbed.Eventually(t, "the next second", func() bool { return time.Now().Unix() > last })
	ws.Run("mision", "task", "block", "m/t0", "--reason=It broke the build")
	ws.Expect(poll(), 0, "m/t1: en_progreso → completada")
	if m := ws.Show("m"); m.Subtask("t0").State != mission.Blocked || m.Subtask("t0").Block != "It broke the build" {
		t.Fatal(ws.Read(e2e.MissionFile("m")))
	}
	if said := repo.comments(pull.Index); !strings.Contains(said[len(said)-1], "alguien ha decidido otra cosa") {
		t.Fatalf("%q", said)
	}

	// What was overruled does not come back when the person's decision ends.
	ws.Run("mision", "task", "unblock", "m/t0")
	ws.Expect(poll(), 0, "")
	if ws.Show("m").Subtask("t0").State != mission.Pending {
		t.Fatal(ws.Read(e2e.MissionFile("m")))
	}
}

func inAnOrganisation(t *testing.T, gitea *giteaServer) {
	chief, bot, writer, reader := gitea.addUser(t, "chief"), gitea.addUser(t, "orgbot"), gitea.addUser(t,
		"writer"), gitea.addUser(t, "reader")
	sdkResult(gitea.admin.AdminCreateOrg(chief.name, sdk.CreateOrgOption{Name: "acme"}))(t)
	sdkResult(chief.CreateOrgRepo("acme", sdk.CreateRepoOption{Name: "misiones", DefaultBranch: "main", Private: true}))(t)
	repo := giteaRepo{chief, "acme", "misiones"}
	team := func(access sdk.AccessMode, members ...*giteaUser) {
		units := map[string]string{"repo.code": string(access), "repo.issues": "write", "repo.pulls": string(access)}
		made := sdkResult(chief.CreateTeam("acme",
			sdk.CreateTeamOption{Name: string(access), Permission: access, IncludesAllRepositories: true, UnitsMap: units}))(t)
		for _, member := range members {
			_, err := chief.AddTeamMember(made.ID, member.name)
			testbed.Must(t, err)
		}
	}
	team(sdk.AccessModeWrite, bot, writer)
	ws, poll := pollingWorkspace(t, repo, bot.token)
	issue := sdkResult(chief.CreateIssue("acme", "misiones", sdk.CreateIssueOption{Title: "Orders"}))(t)
	repo.as(writer).comment(issue.Index, "/mision assign m/t1 hiro")
	ws.Expect(poll(), 4, "make the token's account an admin")
	ws.Expect(ws.Try("mision", "status"), 0, "nobody's word counts")
	repo.invite(bot, sdk.AccessModeAdmin)
	ws.Expect(poll(), 0, "m/t1: assign to hiro (writer)")

	// With a team that only reads, the bot has to see who is in which, and until then obeys neither.
	team(sdk.AccessModeRead, reader)
	repo.as(reader).comment(issue.Index, "/mision done m/t0 By a reader")
	repo.as(writer).comment(issue.Index, "/mision done m/t1 By a writer")
	ws.Expect(poll(), 4, "read:organization")
	ws.Expect(tryWithToken(ws, bot.newToken("write:repository", "write:issue", "read:user", "read:organization"), "sync"),
		0,
		"m/t1: en_progreso → completada (writer)")
	if said := strings.Join(repo.comments(issue.Index), "\n"); ws.Show("m").Subtask("t0").State != mission.Pending ||
		strings.Count(said, "quien tiene permiso de escritura") != 1 {
		t.Fatal(said)
	}
}
