package gitea_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"control-mision/internal/core/fault"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/frontend/forge/gitea"
	"control-mision/internal/rules/config"
)

func missionFile(id string) string { return "control-mision/proyectos/" + id + "/mision.md" }

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Fatalf("there is no %q in:\n%s", want, text)
		}
	}
}

func (s *server) lastComment() string { return s.comments[len(s.comments)-1].Body }

// addLogin commits an approved mission with the one subtask login/api.
func (s *server) addLogin() {
	s.dir.Write(missionFile("login"), "---\nnombre: Login\nestado: en_progreso\ncreada_en: 2020-01-01T00:00:00Z\n"+
		"subtareas:\n  - {id: api, nombre: API, asignada_a: rocket}\n---\n")
	s.dir.Commit("Add a mission")
}

func TestAnIssueBecomesAMissionThatACommentApproves(t *testing.T) {
	s := newServer(t)
	s.openIssue(stranger, "Spam", "")
	s.openIssue(stranger, "More spam", "")
	s.openIssue(writer, "Login", "prioridad: alta\ndeadline: someday\nWith OIDC.")
	s.poll()
	contains(t, s.dir.Read(missionFile("issue-3")), "prioridad: alta", "estado: pendiente", "With OIDC.")
	contains(t, s.lastComment(), "La misión [`issue-3`]", "Se ha dejado fuera: ")
	if files := s.dir.Git("ls-files", "*/issue-*/mision.md"); files != missionFile("issue-3") {
		t.Fatalf("the missions are %s", files)
	}

	s.comment(3, stranger, "/mision approve")
	s.poll()
	contains(t, s.lastComment(), "quien tiene permiso de escritura")
	s.comment(3, writer, "/mision explode")
	s.poll()
	contains(t, s.lastComment(), "No se ha hecho: ", "explode")
	s.comment(3, writer, "/Misión approve")
	s.poll()
	contains(t, s.dir.Read(missionFile("issue-3")), "estado: en_progreso")
	contains(t, s.dir.Git("log"), "gitea/team/missions/issues/3", "gitea/team/missions/comments/6")
}

func TestASubtaskFollowsItsPullRequest(t *testing.T) {
	s := newServer(t)
	s.addLogin()
	pull := &sdk.PullRequest{
		Index: 7, Poster: writer, State: sdk.StateOpen, HTMLURL: "http://localhost/pulls/7",
		Head: &sdk.PRBranchInfo{Name: "tarea/login/api"}, Base: &sdk.PRBranchInfo{Ref: "code"},
		Created: new(later()), Updated: new(later()),
	}
	s.pulls = append(s.pulls, pull)
	s.reviews = []*sdk.PullReview{
		{ID: 1, Reviewer: stranger, State: sdk.ReviewStateApproved, Submitted: later()},
		{ID: 2, Reviewer: writer, State: sdk.ReviewStateRequestChanges, Body: "Add a test", Submitted: later()},
	}
	s.poll()
	log := s.dir.Git("log")
	contains(t, log, "gitea/team/missions/pulls/7/opened/0/login/api", "pulls/7/reviews/2/login/api")
	if strings.Contains(log, "reviews/1") {
		t.Error("a stranger's review counted")
	}

	pull.State, pull.HasMerged, pull.Merged, pull.MergedBy = sdk.StateClosed, true, new(later()), writer
	s.poll()
	contains(t, s.dir.Git("log"), "pulls/7/merged/0/login/api")
	contains(t, s.dir.Read(missionFile("login")), "completada", pull.HTMLURL)
}

func TestAPushedCommitCompletesASubtask(t *testing.T) {
	s := newServer(t)
	s.addLogin()
	id := strings.Repeat("a", 40)
	s.commits = []*sdk.Commit{{
		CommitMeta: &sdk.CommitMeta{SHA: id, Created: later()}, HTMLURL: "http://localhost/commit/a",
		RepoCommit: &sdk.RepoCommit{
			Message: "Add the API\n\nCompletes: login/api\n",
			Author:  &sdk.CommitUser{Identity: sdk.Identity{Name: "Luis"}, Date: later().Format(time.RFC3339)},
		},
	}}
	s.branches = []*sdk.Branch{{Name: "mision/login", Commit: &sdk.PayloadCommit{ID: id}}}
	s.poll()
	if strings.Contains(s.dir.Read(missionFile("login")), "completada") {
		t.Fatal("a commit on an agent's branch completed the subtask")
	}
	s.branches[0].Name = "feature"
	s.poll()
	contains(t, s.dir.Read(missionFile("login")), "completada", "http://localhost/commit/a")
}

func TestWriteAccessThroughATeam(t *testing.T) {
	s := newServer(t)
	s.teams = []*sdk.Team{
		{ID: 1, Name: "writers", UnitsMap: map[string]string{"repo.code": "write"}},
		{ID: 2, Name: "readers", UnitsMap: map[string]string{"repo.code": "read"}},
	}
	s.openIssue(stranger, "From a reader", "")
	s.openIssue(writer, "From a writer", "")
	s.poll()
	if files := s.dir.Git("ls-files", "*/issue-*/mision.md"); files != missionFile("issue-2") {
		t.Fatalf("the missions are %s", files)
	}
}

func TestAnIdlePollDoesNotGrowWithTheIssues(t *testing.T) {
	requests := map[int]int{}
	for _, issues := range []int{10, 1000} {
		s := newServer(t)
		for i := range issues {
			// A few are missions, and the rest have the label from someone whose word does not count.
			author := stranger
			if i < issues/100+1 {
				author = writer
			}
			s.openIssue(author, "An issue", "").Updated = time.Now().Add(-time.Hour)
		}
		for range 3 {
			s.requests = 0
			for _, comment := range s.comments {
				comment.Updated = time.Now().Add(-time.Hour)
			}
			_, err := s.poller.Poll(t.Context(), s.sync)
			testbed.Must(t, err)
		}
		requests[issues] = s.requests
	}
	if requests[1000] != requests[10] {
		t.Errorf("the requests of an idle poll, by the number of issues: %v", requests)
	}
}

func TestAFailedCallSaysWhatToDo(t *testing.T) {
	s := newServer(t)
	for status, want := range map[int]string{401: "not valid", 403: "more rights", 404: "exists", 500: "Gitea is up"} {
		s.failure = status
		_, err := s.poller.Poll(t.Context(), s.sync)
		_, hint := fault.Explain(err)
		contains(t, hint.String(), want)
	}
}

func TestOnlyASignedDeliveryWakesTheDaemon(t *testing.T) {
	s := newServer(t)
	sign := func(secret, content string) string {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(content))
		return hex.EncodeToString(mac.Sum(nil))
	}
	for name, c := range map[string]struct {
		secret, body, header, signature string
		want                            int
	}{
		"Gitea":          {"s", "{}", "X-Gitea-Signature", sign("s", "{}"), 202},
		"a form":         {"s", "payload=%7B%7D", "X-Forgejo-Signature", sign("s", "{}"), 202},
		"GitHub":         {"s", "{}", "X-Hub-Signature-256", "sha256=" + sign("s", "{}"), 202},
		"another secret": {"s", "{}", "X-Gitea-Signature", sign("other", "{}"), 401},
		"no secret":      {"", "{}", "X-Gitea-Signature", sign("", "{}"), 401},
		"a large body":   {"s", strings.Repeat("x", 1<<20+1), "X-Gitea-Signature", "", 413},
	} {
		t.Setenv(config.WebhookSecretVariable, c.secret)
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, gitea.WebhookPath, strings.NewReader(c.body))
		r.Header.Set(c.header, c.signature)
		w := httptest.NewRecorder()
		woken := false
		gitea.Webhook(s.core, func() { woken = true }).ServeHTTP(w, r)
		if w.Code != c.want || woken != (c.want == 202) {
			t.Errorf("%s: got %d, and woken is %t", name, w.Code, woken)
		}
	}
}
