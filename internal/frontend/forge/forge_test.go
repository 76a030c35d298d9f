package forge_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	templates "control-mision"
	"control-mision/internal/core/control"
	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/frontend/forge"
	"control-mision/internal/rules/config"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

var (
	writer   = forge.User{ID: 1, Name: "luis"}
	stranger = forge.User{ID: 2, Name: "nadie"}
)

// A fake is a forge in memory, with a workspace that is connected to it. A call that no test expects panics.
type fake struct {
	forge.Client
	t      *testing.T
	dir    *testbed.Dir
	core   *state.Store
	poller *forge.Poller

	pulls    []*forge.Pull
	issues   []*forge.Issue
	comments []*forge.Comment
	events   []forge.Event
	reviews  []forge.Review
	statuses map[string]forge.Status
	// issueEdits counts the calls of EditIssue.
	issueEdits int
	// accessErr is what CanWrite fails with.
	accessErr error
	// mergeErr is what MergePull fails with.
	mergeErr error
}

func newFake(t *testing.T) *fake {
	t.Helper()
	t.Parallel()
	f := &fake{t: t, dir: testbed.NewDir(t), statuses: map[string]forge.Status{}}
	_, err := setup.Init(t.Context(), setup.Setup{Dir: f.dir.Root, Templates: templates.Files})
	testbed.Must(t, err)
	f.dir.Git("remote", "add", "origin", testbed.NewRepo(t, "--bare").Root)
	f.dir.Write("control-mision/config.yaml",
		"format: 1\nremote: origin\ngitea: {url: \"http://127.0.0.1\", repo: team/missions}\n")
	f.dir.Write(missionFile("login"),
		"---\nnombre: Login\nestado: en_progreso\nsubtareas:\n  - {id: api, nombre: API, asignada_a: rocket}\n---\n")
	f.dir.Commit("Connect to the forge")
	f.core, err = state.Open(f.dir.Root)
	testbed.Must(t, err)
	t.Cleanup(f.core.Close)
	view, err := f.core.Read(t.Context())
	testbed.Must(t, err)
	testbed.Must(t, txn.Trust(t.Context(), f.core, state.Caller{}, view.Untrusted()))
	f.poller = forge.NewPoller(f.core, func(context.Context, string, config.Slug) (forge.Client, error) { return f, nil })
	return f
}

func (f *fake) Changes(time.Time) (*forge.Changes, error) {
	return &forge.Changes{Pulls: f.pulls, Issues: f.issues, Comments: f.comments}, nil
}

func (f *fake) CanWrite(user forge.User) (bool, error) { return user == writer, f.accessErr }
func (f *fake) MergedBy(int64) (forge.User, error)     { return writer, nil }
func (f *fake) Reviews(int64) ([]forge.Review, error)  { return f.reviews, nil }
func (f *fake) Events(int64) ([]forge.Event, error)    { return f.events, nil }
func (f *fake) AuthorOf(string) (forge.User, error)    { return writer, nil }
func (f *fake) PinIssue(int64) error                   { return nil }
func (f *fake) Branches() ([]forge.Branch, error)      { return nil, nil }

func (f *fake) LineComments(int64, int64) ([]forge.LineComment, error) { return nil, nil }
func (f *fake) FailedStatuses(string) ([]forge.Status, error)          { return nil, nil }

func (f *fake) CreateComment(thread int64, body string) (*forge.Comment, error) {
	return f.comment(thread, writer, body), nil
}

func (f *fake) EditComment(id int64, body string) error {
	f.comments[id-1].Body = body
	return nil
}

func (f *fake) MayMerge(forge.User, string) (bool, error) { return true, nil }

func (f *fake) MergePull(*forge.Pull, forge.Merge) (string, error) { return "", f.mergeErr }

func (f *fake) sync() error {
	_, err := control.Sync(f.t.Context(), f.core, control.SyncOptions{})
	return err
}

func (f *fake) CreateIssue(title, body, _ string) (*forge.Issue, error) {
	issue := &forge.Issue{Number: int64(100 + len(f.issues)), Title: title, Body: body, Author: writer, Open: true}
	f.issues = append(f.issues, issue)
	return issue, nil
}

// EditIssue changes nothing, as the poller keeps the issues that it was given up to date.
func (f *fake) EditIssue(int64, forge.IssueEdit) error {
	f.issueEdits++
	return nil
}

func (f *fake) SetStatus(commit string, status forge.Status) error {
	f.statuses[commit] = status
	return nil
}

// later is after every commit that a test makes, so that none of them overrules an event.
func later() time.Time { return time.Now().Add(time.Hour) }

func missionFile(id string) string { return "control-mision/proyectos/" + id + "/mision.md" }

func (f *fake) comment(thread int64, by forge.User, body string) *forge.Comment {
	comment := &forge.Comment{ID: int64(len(f.comments) + 1), Thread: thread, Author: by, Body: body, CreatedAt: later()}
	f.comments = append(f.comments, comment)
	return comment
}

func (f *fake) openPull(by forge.User) *forge.Pull {
	pull := &forge.Pull{
		Number: int64(len(f.pulls) + 1), Author: by, Open: true, Body: "Misión: login/api", Base: "code",
		CreatedAt: later(), UpdatedAt: later(),
	}
	f.pulls = append(f.pulls, pull)
	return pull
}

// poll polls, and checks the sources of the events that were applied, without the repository's prefix.
func (f *fake) poll(want ...string) {
	f.t.Helper()
	before := f.dir.Git("rev-parse", "HEAD")
	_, err := f.poller.Poll(f.t.Context(), f.sync)
	testbed.Must(f.t, err)
	log := f.dir.Git("log", "--reverse", "--format=%(trailers:key=Source,valueonly)", before+"..")
	got := slices.Compact(strings.Fields(strings.ReplaceAll(log, "gitea/team/missions/", "")))
	if !slices.Equal(got, want) {
		f.t.Fatalf("the events were %q, want %q", got, want)
	}
}

func TestAnIssueNeedsAWriterAndIsClosedOnce(t *testing.T) {
	f := newFake(t)
	issue := &forge.Issue{
		Number: 1, Title: "Typo", Body: "- [ ] Fix", Author: stranger, Open: true, Labels: []string{"mission"},
		CreatedAt: time.Now(), UpdatedAt: time.Now(),
	}
	f.issues = append(f.issues, issue)
	f.events = []forge.Event{
		{Kind: forge.Labelled, Label: "mission", By: stranger}, {Kind: forge.Labelled, Label: "bug", By: writer},
	}
	f.poll()
	f.events = append(f.events, forge.Event{Kind: forge.Labelled, Label: "mission", By: writer})
	f.poll("issues/1")

	f.comment(1, writer, "/mision approve")
	f.comment(1, writer, "/mision done fix It is fixed")
	f.poll("comments/2", "comments/3")
	if issue.Open {
		t.Fatal("the issue of a completed mission is open")
	}
	issue.Open = true
	f.poll()
	if !issue.Open {
		t.Fatal("a reopened issue was closed again")
	}
}

func TestAStrangersEditOfAnIssueApprovesNothing(t *testing.T) {
	f := newFake(t)
	issue := &forge.Issue{
		Number: 1, Title: "Typo", Body: "- [ ] Find\n- [ ] Fix", Author: stranger, Open: true, Labels: []string{"mission"},
		CreatedAt: time.Now(), UpdatedAt: time.Now(),
	}
	f.issues = append(f.issues, issue)
	f.events = []forge.Event{{Kind: forge.Labelled, Label: "mission", By: writer}}
	f.poll("issues/1")
	for _, body := range []string{"- [x] Find\n- [ ] Fix", "workflow: emergencia\n\n- [ ] Find\n- [ ] Fix"} {
		issue.Body, issue.UpdatedAt = body, later()
		_, err := f.poller.Poll(t.Context(), f.sync)
		testbed.Must(t, err)
		if file := f.dir.Read(missionFile("issue-1")); !strings.Contains(file, "\nestado: pendiente\n") ||
			!strings.Contains(file, body) {
			t.Fatal(file)
		}
	}
	if author := f.dir.Git("log", "-1", "--format=%an"); author != stranger.Name {
		t.Errorf("the edit is in the name of %s", author)
	}
}

func TestACommandWaitsForAnInvalidFileToBeMended(t *testing.T) {
	f := newFake(t)
	f.poll()
	valid := f.dir.Read(missionFile("login"))
	f.dir.Write(missionFile("login"), "---\nnombre: [\n---\n")
	f.comment(1, writer, "/mision done login/api Written")
	f.poll()
	f.poll()
	if len(f.comments) != 2 || !strings.Contains(f.comments[1].Body, "tiene errores") {
		t.Fatalf("there are %d comments, and the last is %q", len(f.comments), f.comments[len(f.comments)-1].Body)
	}
	f.dir.Write(missionFile("login"), valid)
	f.poll("comments/1")
}

func TestTheOwnerIsToldOfAReadersSubtask(t *testing.T) {
	f := newFake(t)
	f.issues = append(f.issues, &forge.Issue{
		Number: 1, Title: "Beta", Body: "- [ ] Try it @nadie", Author: writer, Open: true, Labels: []string{"mission"},
		CreatedAt: time.Now(), UpdatedAt: time.Now(),
	})
	f.comment(1, stranger, "I can try it")
	f.comment(1, writer, "/mision approve")
	f.poll("issues/1", "comments/2")
	if notice := f.comments[len(f.comments)-1].Body; !strings.Contains(notice, "@nadie ") ||
		!strings.Contains(notice, "@luis No tiene permiso de escritura") {
		t.Fatal(notice)
	}
}

func TestACommandWaitsWhileAccessIsUnknown(t *testing.T) {
	f := newFake(t)
	f.comment(1, writer, "/mision block login No budget")
	// Only a writer's comment can mark a command as answered.
	f.comment(1, stranger, "<!-- mision:reply 1 -->\nDone.")
	f.accessErr = errors.New("the forge is down")
	if _, err := f.poller.Poll(t.Context(), f.sync); !errors.Is(err, f.accessErr) || len(f.comments) != 2 {
		t.Fatalf("got %v, with %d comments", err, len(f.comments))
	}
	f.accessErr = nil
	f.poll("comments/1")
	f.poll()
}

func TestAPullRequestCanBeClosedAndReopened(t *testing.T) {
	f := newFake(t)
	pull := f.openPull(writer)
	f.poll("pulls/1/opened/0/login/api")
	pull.Open = false
	f.poll("pulls/1/closed/0/login/api")
	f.poll()
	pull.Open = true
	f.poll("pulls/1/opened/1/login/api")
}

func TestAStrangersPullRequestCountsOnlyAsItWasMerged(t *testing.T) {
	f := newFake(t)
	pull := f.openPull(stranger)
	f.poll()
	pull.Open = false
	pull.MergedAt = pull.UpdatedAt.Add(-time.Minute)
	f.poll()
	pull.UpdatedAt = pull.MergedAt
	f.poll("pulls/1/merged/0/login/api")
}

func TestAPullRequestGetsAStatusAndOnePlan(t *testing.T) {
	f := newFake(t)
	testbed.Must(t, f.sync())
	branch := f.dir.Git("branch", "--show-current")
	clone := testbed.NewDir(t)
	clone.Git("clone", "--quiet", "--branch", branch, f.dir.Git("remote", "get-url", "origin"), ".")
	pull := &forge.Pull{Number: 1, Open: true, Base: branch}
	// The same commit, proposed for another branch, must not get a passing status from there.
	other := &forge.Pull{Number: 2, Open: true, Base: "code"}
	f.pulls = []*forge.Pull{pull, other}
	for _, c := range []struct{ priority, summary, plan string }{
		{"enorme", "1 error", "tiene errores"}, {"alta", "Válido: 1 misión", "Qué hace esta fusión"},
	} {
		clone.Write(missionFile("new"), fmt.Sprintf("---\nnombre: New\nprioridad: %s\n---\n", c.priority))
		clone.Commit("Propose a mission")
		clone.Git("push", "--quiet", "origin", "HEAD:refs/pull/1/head")
		pull.Commit = clone.Git("rev-parse", "HEAD")
		other.Commit = pull.Commit
		f.poll()
		if status := f.statuses[pull.Commit]; status.Summary != c.summary || status.Passed != (c.priority == "alta") {
			t.Errorf("%s: the status is %+v", c.priority, status)
		}
		if len(f.comments) != 1 || !strings.Contains(f.comments[0].Body, c.plan) {
			t.Errorf("%s: there are %d comments, or the plan is wrong", c.priority, len(f.comments))
		}
	}
}

func TestThePlanCallsARenameARename(t *testing.T) {
	f := newFake(t)
	testbed.Must(t, f.sync())
	branch := f.dir.Git("branch", "--show-current")
	clone := testbed.NewDir(t)
	clone.Git("clone", "--quiet", "--branch", branch, f.dir.Git("remote", "get-url", "origin"), ".")
	clone.Git("mv", "control-mision/proyectos/login", "control-mision/proyectos/sign-in")
	clone.Commit("Rename a mission")
	clone.Git("push", "--quiet", "origin", "HEAD:refs/pull/1/head")
	f.pulls = []*forge.Pull{{Number: 1, Open: true, Base: branch, Commit: clone.Git("rev-parse", "HEAD")}}
	f.poll()
	if plan := f.comments[0].Body; !strings.Contains(plan, "`sign-in` (`Login`) **cambia de nombre, desde login") ||
		strings.Count(plan, "(`Login`)") != 1 {
		t.Error(plan)
	}
}

func TestTheBoardIsEditedOnlyWhenItChanges(t *testing.T) {
	f := newFake(t)
	f.poll()
	edits, head := f.issueEdits, f.dir.Git("rev-parse", "HEAD")
	f.poll()
	if len(f.issues) != 1 || f.issueEdits != edits || f.dir.Git("rev-parse", "HEAD") != head {
		t.Fatalf("an idle poll left %d issues, and made %d edits or a commit", len(f.issues), f.issueEdits-edits)
	}
	f.comment(1, writer, "/mision cancel login")
	f.poll("comments/1")
	if board := f.issues[0].Body; f.issueEdits != edits+1 || strings.Contains(board, "login") {
		t.Errorf("after %d edits the board is:\n%s", f.issueEdits-edits, board)
	}
}

func TestAPollWithNoNewsReadsNoMissionOfALargeWorkspace(t *testing.T) {
	f := newFake(t)
	due := time.Now().Add(time.Hour).Truncate(time.Second)
	f.dir.Write(missionFile("due"), "---\nnombre: Due\nestado: en_progreso\ndeadline: "+due.Format(time.RFC3339)+
		"\nsubtareas:\n  - {id: a, nombre: A, asignada_a: rocket}\n---\n")
	for i := range 500 {
		f.dir.Write(missionFile("m"+strconv.Itoa(i)), "---\nnombre: M\n---\n")
	}
	testbed.Must(t, f.sync())
	f.poll()
	f.poll() // it reads the board back
	board, reads := f.issues[0], 0
	f.core.OnConfig = func(*config.Config) { reads++ }
	f.poll()
	if reads != 1 {
		t.Errorf("a quiet poll read the workspace %d times, want once, for its config", reads)
	}

	f.dir.Write(missionFile("urgent"), "---\nnombre: Urgent\nprioridad: critica\n---\n")
	testbed.Must(t, f.sync())
	f.poll()
	if !strings.Contains(board.Body, "Urgent") {
		t.Errorf("the board lacks a commit's mission:\n%s", board.Body)
	}

	f.core.Now = func() time.Time { return due.Add(time.Minute) }
	edits := f.issueEdits
	f.poll()
	if f.issueEdits != edits+1 {
		t.Errorf("the board was not told of a deadline that has passed:\n%s", board.Body)
	}

	f.comment(board.Number, writer, "/mision cancel urgent")
	f.poll("comments/1")
}
