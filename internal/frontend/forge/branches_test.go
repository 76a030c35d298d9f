package forge_test

import (
	"fmt"
	"testing"

	"control-mision/internal/frontend/forge"
	"control-mision/internal/rules/mission"
)

// finishWork makes the mission issue-1, and finishes it. Its branch has a pull request, whose number is 2.
func (f *fake) finishWork(pull forge.Pull) {
	f.t.Helper()
	f.openIssue(1, "- [ ] Fix", forge.Label)
	f.comment(1, writer, "/mision approve")
	f.poll("issues/1", "comments/1")
	work := f.dir.Git("commit-tree", "-p", "HEAD", "-m", "Work", "HEAD~^{tree}")
	f.dir.Git("branch", "mision/issue-1", work)
	f.dir.Edit(missionFile("issue-1"), "name: Beta\n", "name: Beta\nwork: "+work+"\n")
	f.dir.Commit("Record the work")
	pull.Number, pull.URL, pull.Branch = 2, "http://127.0.0.1/2", "mision/issue-1"
	f.pulls = []*forge.Pull{&pull}
	f.command(1, "/mision done fix It is fixed")
}

// command comments as the writer, and checks that the next poll applies that and nothing else.
func (f *fake) command(thread int64, text string) {
	f.t.Helper()
	f.poll(fmt.Sprint("comments/", f.comment(thread, writer, text).ID))
}

func TestTheOwnerIsToldThatClosedWorkStillWaits(t *testing.T) {
	f := newEnglishFake(t)
	f.finishWork(forge.Pull{ClosedAt: later()})
	f.expectText(f.marked("mission"), "was closed")
	f.expectText(f.marked("notice"), "@luis This was closed without merging", "`/mision cancel`")

	f.command(2, "/mision cancel")
	if got := f.view().Lookup("issue-1").State; got != mission.Cancelled {
		t.Errorf("the mission is %s", got)
	}
	f.expectText(f.marked("resolved"), "This was closed without merging")
	if f.issues[0].Open {
		t.Error("the issue is still open")
	}
}

func TestTheOwnerIsToldOfACancelledMissionsOpenPullRequest(t *testing.T) {
	f := newEnglishFake(t)
	f.finishWork(forge.Pull{Open: true})
	f.command(1, "/mision cancel")
	f.expectText(f.marked("notice"), "@luis The mission", "is cancelled", "`/mision reopen issue-1`")

	f.command(2, "/mision reopen issue-1")
	if m := f.view().Lookup("issue-1"); !m.AwaitsMerge() {
		t.Errorf("the mission is %s, and its work is not offered", m.State)
	}
	f.expectText(f.marked("resolved"), "is cancelled")
}

func TestACancelledMissionsPullRequestIsStillItsOwn(t *testing.T) {
	f := newEnglishFake(t)
	f.finishWork(forge.Pull{Open: true})
	f.command(2, "/mision cancel")
	merge := f.comment(2, writer, "/mision merge")
	f.poll()
	f.expectText(f.answerTo(merge), "issue-1 is cancelled")
	f.command(2, "/mision reopen")
}

func TestReviewsGoToTheAgentInBoundedRounds(t *testing.T) {
	f := newEnglishFake(t)
	f.finishWork(forge.Pull{Open: true})
	requestChanges := func(by forge.User, text string) {
		f.reviews = append(f.reviews, forge.Review{
			ID: int64(len(f.reviews) + 1), Author: by, Verdict: forge.RequestsChanges, Body: text, SubmittedAt: later(),
		})
	}
	for round := 1; round <= 5; round++ {
		requestChanges(writer, fmt.Sprint("Objection ", round))
		f.poll(fmt.Sprint("pulls/2/reviews/", round))
	}
	requestChanges(writer, "One too many")
	requestChanges(stranger, "Not for the agent")
	f.poll()
	f.expectText(f.marked("review 6 "), "@luis The agent has acted on 5 reviews", "`/mision rework`")
	f.expectText(f.marked("review 7 "), "its author has no write access")

	f.command(2, "/mision rework")
	f.expectText(f.dir.Read(missionFile("issue-1")), "One too many")
}
