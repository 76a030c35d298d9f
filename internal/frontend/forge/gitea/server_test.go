package gitea_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	templates "control-mision"
	"control-mision/internal/core/control"
	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/frontend/forge"
	"control-mision/internal/frontend/forge/gitea"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

var (
	bot      = &sdk.User{ID: 1, UserName: "bot"}
	writer   = &sdk.User{ID: 2, UserName: "luis"}
	stranger = &sdk.User{ID: 3, UserName: "nadie"}
)

// A server is a scripted Gitea with the repository team/missions, and a workspace that is connected to it.
// A test changes its lists between polls.
type server struct {
	t      *testing.T
	dir    *testbed.Dir
	core   *state.Store
	mux    *http.ServeMux
	poller *forge.Poller

	mu       sync.Mutex
	issues   []*sdk.Issue
	pulls    []*sdk.PullRequest
	reviews  []*sdk.PullReview
	comments []*sdk.Comment
	branches []*sdk.Branch
	commits  []*sdk.Commit
	// teams is nil for a repository that belongs to a person.
	teams []*sdk.Team
	// failure is the status of every response, unless it is zero.
	failure  int
	requests int
}

const repoPath = "/api/v1/repos/team/missions"

func newServer(t *testing.T) *server {
	t.Helper()
	t.Setenv("MISION_GITEA_TOKEN", "the-token")
	s := &server{t: t, dir: testbed.NewDir(t), mux: http.NewServeMux()}
	s.addRoutes()
	listener := httptest.NewServer(s)
	t.Cleanup(listener.Close)

	_, err := setup.Init(t.Context(), setup.Setup{Dir: s.dir.Root, Templates: templates.Files})
	testbed.Must(t, err)
	s.dir.Git("remote", "add", "origin", testbed.NewRepo(t, "--bare").Root)
	s.dir.Write("control-mision/config.yaml",
		"format: 1\nremote: origin\ngitea: {url: \""+listener.URL+"\", repo: team/missions}\n")
	s.dir.Commit("Connect to Gitea")
	s.core, err = state.Open(s.dir.Root)
	testbed.Must(t, err)
	t.Cleanup(s.core.Close)
	view, err := s.core.Read(t.Context())
	testbed.Must(t, err)
	testbed.Must(t, txn.Trust(t.Context(), s.core, state.Caller{}, view.Untrusted()))
	s.poller = forge.NewPoller(s.core, gitea.Connect)
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	switch {
	case s.failure != 0:
		w.WriteHeader(s.failure)
	case r.Header.Get("Authorization") != "token the-token":
		w.WriteHeader(http.StatusUnauthorized)
	default:
		s.mux.ServeHTTP(w, r)
	}
}

func (s *server) addRoutes() {
	answer(s, "GET "+repoPath, func(*http.Request) sdk.Repository {
		return sdk.Repository{HasIssues: true, HasPullRequests: true}
	})
	answer(s, "GET "+repoPath+"/issues", func(r *http.Request) []*sdk.Issue {
		return pageOf(r, s.issues, func(issue *sdk.Issue) time.Time { return issue.Updated })
	})
	answer(s, "GET "+repoPath+"/issues/comments", func(r *http.Request) []*sdk.Comment {
		return pageOf(r, s.comments, func(comment *sdk.Comment) time.Time { return comment.Updated })
	})
	answer(
		s,
		"GET "+repoPath+"/commits/{id}/status",
		func(*http.Request) sdk.CombinedStatus { return sdk.CombinedStatus{} },
	)
	answer(s, "POST "+repoPath+"/statuses/{id}", func(*http.Request) sdk.Status { return sdk.Status{} })
	answer(s, "POST "+repoPath+"/issues/{number}/pin", func(*http.Request) struct{} { return struct{}{} })
	list(s, repoPath+"/issues/{number}/timeline", new([]string))
	list(s, repoPath+"/pulls", &s.pulls)
	list(s, repoPath+"/pulls/{number}/reviews", &s.reviews)
	list(s, repoPath+"/branches", &s.branches)
	list(s, repoPath+"/commits", &s.commits)
	list(s, "/api/v1/teams/1/members", &[]*sdk.User{writer})
	answer(s, "GET "+repoPath+"/assignees", func(*http.Request) []*sdk.User { return []*sdk.User{writer, stranger} })
	answer(s, "GET "+repoPath+"/collaborators/{name}/permission", func(r *http.Request) sdk.CollaboratorPermissionResult {
		if name := r.PathValue("name"); name == bot.UserName || name == writer.UserName && s.teams == nil {
			return sdk.CollaboratorPermissionResult{Permission: sdk.AccessModeWrite}
		}
		return sdk.CollaboratorPermissionResult{Permission: sdk.AccessModeRead}
	})
	s.mux.HandleFunc("GET "+repoPath+"/teams", func(w http.ResponseWriter, _ *http.Request) {
		if s.teams == nil {
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
		_ = json.NewEncoder(w).Encode(s.teams)
	})
	answer(s, "POST "+repoPath+"/issues/{number}/comments", func(r *http.Request) *sdk.Comment {
		var posted sdk.CreateIssueCommentOption
		_ = json.NewDecoder(r.Body).Decode(&posted)
		number, _ := strconv.Atoi(r.PathValue("number"))
		return s.comment(number, bot, posted.Body)
	})
	answer(s, "POST "+repoPath+"/issues", func(r *http.Request) *sdk.Issue {
		issue := s.openIssue(bot, "", "")
		_ = json.NewDecoder(r.Body).Decode(issue)
		return issue
	})
	answer(s, "PATCH "+repoPath+"/issues/{number}", func(r *http.Request) *sdk.Issue {
		var edit sdk.EditIssueOption
		_ = json.NewDecoder(r.Body).Decode(&edit)
		number, _ := strconv.Atoi(r.PathValue("number"))
		issue := s.issues[number-1]
		issue.Body, issue.State = *cmp.Or(edit.Body, &issue.Body), *cmp.Or(edit.State, &issue.State)
		return issue
	})
	answer(s, "PATCH "+repoPath+"/issues/comments/{id}", func(r *http.Request) *sdk.Comment {
		id, _ := strconv.Atoi(r.PathValue("id"))
		_ = json.NewDecoder(r.Body).Decode(s.comments[id-1])
		return s.comments[id-1]
	})
}

func answer[T any](s *server, pattern string, respond func(*http.Request) T) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { _ = json.NewEncoder(w).Encode(respond(r)) })
}

func list[T any](s *server, path string, items *[]T) {
	answer(s, "GET "+path, func(r *http.Request) []T { return pageOf(r, *items, func(T) time.Time { return later() }) })
}

// pageOf serves what was updated since the time that is asked for. A page has two items, which is fewer than the client
// asks for.
func pageOf[T any](r *http.Request, items []T, updated func(T) time.Time) []T {
	since, _ := time.Parse(time.RFC3339, r.FormValue("since"))
	items = slices.DeleteFunc(slices.Clone(items), func(item T) bool { return updated(item).Before(since) })
	pages := slices.Collect(slices.Chunk(items, 2))
	if page, _ := strconv.Atoi(r.FormValue("page")); page >= 1 && page <= len(pages) {
		return pages[page-1]
	}
	return []T{}
}

// later is after every commit that a test makes, so that none of them overrules an event.
func later() time.Time { return time.Now().Add(time.Hour) }

func (s *server) comment(number int, by *sdk.User, body string) *sdk.Comment {
	comment := &sdk.Comment{
		ID: int64(len(s.comments) + 1), IssueURL: fmt.Sprint("/issues/", number), Poster: by, Body: body, Created: later(),
		Updated: later(),
	}
	s.comments = append(s.comments, comment)
	return comment
}

func (s *server) openIssue(by *sdk.User, title, body string) *sdk.Issue {
	issue := &sdk.Issue{
		Index: int64(len(s.issues) + 1), Poster: by, Title: title, Body: body, State: sdk.StateOpen,
		Labels: []*sdk.Label{{Name: "Misión"}}, Created: time.Now(), Updated: time.Now(),
	}
	s.issues = append(s.issues, issue)
	return issue
}

func (s *server) sync() error {
	_, err := control.Sync(s.t.Context(), s.core, control.SyncOptions{})
	return err
}

// poll polls twice, the second time with a new poller, which must find nothing more to do.
func (s *server) poll() {
	s.t.Helper()
	_, err := s.poller.Poll(s.t.Context(), s.sync)
	testbed.Must(s.t, err)
	comments := len(s.comments)
	commits, err := forge.NewPoller(s.core, gitea.Connect).Poll(s.t.Context(), s.sync)
	testbed.Must(s.t, err)
	if len(commits) > 0 || len(s.comments) > comments {
		s.t.Fatalf("a second poll made %d commits and %d comments", len(commits), len(s.comments)-comments)
	}
}
