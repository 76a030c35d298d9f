package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"control-mision/internal/core/live"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/coretest"
	"control-mision/internal/service/httpserver"
)

// A site is the dashboard of a workspace, with no daemon. Its requests carry the workspace's token.
type site struct {
	*coretest.Workspace
	handler http.Handler
}

const siteToken = "the-token"

func newSite(t *testing.T) site {
	s := site{Workspace: coretest.New(t)}
	s.Edit("control-mision/config.yaml", "language: es", "language: en")
	s.Commit("Use English")
	s.Approved()
	followed, err := live.Follow(s.Store)
	testbed.Must(t, err)
	t.Cleanup(followed.Stop)
	routes := http.NewServeMux()
	(&Dashboard{Live: followed}).Mount(routes)
	keys := httpserver.NewKeyring(siteToken, t.TempDir(), t.TempDir())
	s.handler = new(httpserver.Server).Gate(keys, DenialPage).Guard(routes)
	return s
}

// send posts a form, or gets a page if the form is empty, and returns the answer's body.
func (s site) send(path, form string, wantStatus int) string {
	s.T.Helper()
	method := http.MethodGet
	if form != "" {
		method = http.MethodPost
	}
	r := httptest.NewRequestWithContext(s.T.Context(), method, "http://localhost"+path, strings.NewReader(form))
	r.Header.Set("Authorization", "Bearer "+siteToken)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, r)
	if w.Code != wantStatus {
		s.T.Fatalf("%s %s gave %d:\n%s", path, form, w.Code, w.Body)
	}
	return w.Body.String()
}

func TestASubtaskIsAddedWholeInOneStep(t *testing.T) {
	s := newSite(t)
	s.send("/do", "verb=add&target=m&text=Ship&descripcion=To+npm&asignada_a=hiro&depende_de=a,+b,", http.StatusSeeOther)
	sub := s.Show("m").Subtask("ship")
	if sub.Description != "To npm" || sub.Assignee != "hiro" || strings.Join(sub.DependsOn, " ") != "a b" {
		t.Errorf("got %+v", sub)
	}
	s.send("/do", "verb=add&target=m&text=Lost&depende_de=nothing", http.StatusUnprocessableEntity)
}

func TestARefusalNamesAFieldInTheWorkspacesLanguage(t *testing.T) {
	page := newSite(t).send("/do", "verb=edit&target=m/a&estimacion=soon", http.StatusUnprocessableEntity)
	if !strings.Contains(page, "<b>estimate: ") {
		t.Errorf("got:\n%s", page)
	}
}

func TestWorkThatWasNeverStartedHasNoTimeToResolve(t *testing.T) {
	s := newSite(t)
	s.Write("control-mision/proyectos/old/mision.md", "---\nname: Old\nstatus: in_progress\n---\n- [x] Dust\n- [ ] Mop\n")
	s.send("/do", "verb=block&target=old&text=Later", http.StatusSeeOther)
	if page := s.send("/figures", "", http.StatusOK); strings.Contains(page, "0s · 0s") {
		t.Errorf("got:\n%s", page)
	}
}

func TestAMissionThatIsGoneLeadsToItsHistory(t *testing.T) {
	s := newSite(t)
	const history = `href="/missions/m/history"`
	if page := s.send("/missions/m/runs/none", "", http.StatusNotFound); strings.Contains(page, history) {
		t.Errorf("only the run is missing:\n%s", page)
	}
	s.Git("rm", "-r", "--quiet", "control-mision/proyectos/m")
	s.Commit("Drop it")
	if page := s.send("/missions/m", "", http.StatusNotFound); !strings.Contains(page, history) {
		t.Errorf("got:\n%s", page)
	}
	s.send("/missions/m/history", "", http.StatusOK)
}

func TestARunThatFailedIsNotCalledPending(t *testing.T) {
	s := newSite(t)
	s.Write("control-mision/proyectos/old/mision.md", `---
name: Old
status: in_progress
subtasks:
  - {id: failed, name: Failed, run: r1, last_failure: It crashed, retry_at: 2020-01-01T00:00:00Z}
  - {id: stopped, name: Stopped, run: r2}
---
`)
	s.Commit("Record two runs")
	page := s.send("/missions/old", "", http.StatusOK)
	for id, want := range map[string]string{"failed": "Attempt failed", "stopped": "Pending"} {
		_, panel, _ := strings.Cut(page, `id="run-`+id+`"`)
		if heading, _, _ := strings.Cut(panel, "</summary>"); !strings.Contains(heading, want) {
			t.Errorf("the run of %s has no %q in:\n%s", id, want, heading)
		}
	}
}

func TestARunThatHasJustFailedComesBeforeAnOlderOne(t *testing.T) {
	s := newSite(t)
	s.Write("control-mision/proyectos/old/mision.md", `---
name: Old
status: in_progress
subtasks:
  - {id: older, name: Older, run: r1, status: done, result: Done, completed_at: 2020-01-01T00:00:00Z}
  - {id: failed, name: Failed, run: r2, last_failure: It crashed, retry_at: 2020-01-02T00:00:00Z}
---
`)
	s.Commit("Record two runs")
	page := s.send("/missions/old", "", http.StatusOK)
	if _, rest, _ := strings.Cut(page, `id="run-failed" open`); !strings.Contains(rest, `id="run-older"`) {
		t.Errorf("got:\n%s", page)
	}
}
