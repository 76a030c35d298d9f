package timeline_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"control-mision/internal/dev/testbed/coretest"

	templates "control-mision"
	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/core/team"
	"control-mision/internal/core/timeline"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/report"
)

// The history is made with git alone, and has no stamp or trailer. In hours:
//
//	a  codigo  rocket  estimate 2  started 1, done 2                          takes 1, works 1
//	b  codigo  rocket  estimate 2  started 2, blocked 3, resumed 6, done 8    takes 6, works 3
//	c  codigo  hiro    no estimate started 8, done 10                         takes 2, works 2
//	d  ui      hiro    estimate 1  done 11, never started
//	e  ui      hiro                started 12
//	f  ui      rocket              pending
func TestMetricsOfAHistoryWorkedOutOnPaper(t *testing.T) {
	b := coretest.New(t)
	content := "---\nnombre: M\nestado: en_progreso\nsubtareas:\n"
	for _, sub := range []string{
		"a codigo rocket 2h", "b codigo Rocket 2h", "c codigo hiro ", "d ui hiro 1h", "e ui hiro ", "f ui rocket ",
	} {
		w := strings.Split(sub, " ")
		content += fmt.Sprintf("- {id: %s, estado: pendiente, tipo: %s, asignada_a: %s, estimacion: '%s'}\n",
			w[0], w[1], w[2], w[3])
	}
	at, states := file, map[string]string{}
	b.Write(at, content+"---\n")
	b.CommitAt(0, "plan")
	for _, step := range []struct {
		hour      float64
		id, state string
	}{
		{1, "a", "en_progreso"}, {2, "a", "completada"}, {2, "b", "en_progreso"}, {3, "b", "bloqueada"},
		{6, "b", "en_progreso"}, {8, "b", "completada"},
		{8, "c", "en_progreso"}, {10, "c", "completada"}, {11, "d", "completada"}, {12, "e", "en_progreso"},
	} {
		if step.hour == 6 { // a rename in the middle of b's life
			b.Git("mv", missions+"m", missions+"n")
			b.CommitAt(5, "rename")
			at = missions + "n/mision.md"
		}
		if states[step.id] == "" {
			states[step.id] = "pendiente"
		}
		b.Edit(at, "id: "+step.id+", estado: "+states[step.id], "id: "+step.id+", estado: "+step.state)
		states[step.id] = step.state
		b.CommitAt(step.hour, "work")
		// The figures below then come of a cache that was extended commit by commit.
		_, err := timeline.Metrics(t.Context(), b.View(), "", "")
		testbed.Must(t, err)
	}
	for filter, want := range map[[2]string]string{
		{"",
			""}: `{"resolution_by_type":[{"type":"codigo","count":3,"untimed":0,"mean_seconds":10800,"median_seconds":7200,"p90_seconds":21600},` +
			`{"type":"ui","count":0,"untimed":1,"mean_seconds":0,"median_seconds":0,"p90_seconds":0}],` +
			`"blocks_by_agent":[{"agent":"hiro","tasks":3,"blocked":0,"rate":0,"retries":0},{"agent":"rocket","tasks":2,"blocked":1,"rate":0.5,"retries":0}],` +
			`"load_by_agent":[{"agent":"hiro","completed":2,"in_progress":1,"blocked":0,"pending":0,"worked_seconds":7200},` +
			`{"agent":"rocket","completed":2,"in_progress":0,"blocked":0,"pending":1,"worked_seconds":14400}],` +
			`"estimates_by_type":[{"type":"codigo","count":2,"estimated_seconds":14400,"actual_seconds":14400,"ratio":1}]}`,
		{"2020-01-01 07:00", "Rocket"}: `{"since":"2020-01-01T07:00:00Z","agent":"rocket",` +
			`"resolution_by_type":[{"type":"codigo","count":1,"untimed":0,"mean_seconds":21600,"median_seconds":21600,"p90_seconds":21600}],` +
			`"blocks_by_agent":[{"agent":"rocket","tasks":1,"blocked":0,"rate":0,"retries":0}],` +
			`"load_by_agent":[{"agent":"rocket","completed":1,"in_progress":0,"blocked":0,"pending":1,"worked_seconds":3600}],` +
			`"estimates_by_type":[{"type":"codigo","count":1,"estimated_seconds":7200,"actual_seconds":10800,"ratio":1.5}]}`,
	} {
		m, err := timeline.Metrics(t.Context(), b.View(), filter[0], filter[1])
		testbed.Must(t, err)
		if got, _ := json.Marshal(m); string(got) != want {
			t.Errorf("%q:\ngot  %s\nwant %s", filter, got, want)
		}
	}
	then, err := timeline.ShowAt(t.Context(), b.View(), "n", "2020-01-01 04:00")
	if err != nil || then.ID != "m" || then.Subtasks[1].State != "bloqueada" {
		t.Fatal(then, err)
	}
	if _, err := timeline.ShowAt(t.Context(), b.View(), "n", "2019-12-31"); err == nil || !strings.Contains(err.Error(),
		"did not exist") {
		t.Fatal(err)
	}
}

func TestEachRunCostsOnce(t *testing.T) {
	b := coretest.New(t)
	b.Coding("m", "")
	for _, trailers := range []string{
		"Mission: m\nRun: 1\nPartner: claude\nReserved-Tokens: 5000",
		"Mission: m\nRun: 1\nTokens-In: 100\nTokens-Out: 20\nCost-USD: 0.25",
		"Mission: m\nRun: 1\nTokens-In: 100\nTokens-Out: 20\nCost-USD: 0.25",
		"Mission: m\nRun: 2\nPartner: gemini\nReserved-Tokens: 700\nCost-USD: NaN",
		"Mission: other\nRun: 3\nPartner: claude\nTokens-In: 9\nCost-USD: 1",
	} {
		b.CommitAt(9, "usage\n\n"+trailers)
	}
	b.Task("m/a", coretest.Finish)
	if summary := b.Read(missions + "m/informe.md"); !strings.HasSuffix(summary,
		"| claude | 1 | 120 | 0.25 |\n| gemini | 1 | 700 | 0.00 |\n| Total | 2 | 820 | 0.25 |\n") {
		t.Fatal(summary)
	}
	digest, err := timeline.Digest(t.Context(), b.View(), "1d", state.Caller{})
	testbed.Must(t, err)
	if got := fmt.Sprint(digest.ByMission,
		digest.ByPartner); got != "[{m 2 820 0.25} {other 1 9 1}] [{claude 2 129 1.25} {gemini 1 700 0}]" ||
		len(digest.Completed) != 1 {
		t.Fatal(got, digest.Completed)
	}
	b.Now = b.Now.Add(48 * time.Hour)
	digest, err = timeline.Digest(t.Context(), b.View(), "1d", state.Caller{})
	if err != nil || len(digest.ByMission)+len(digest.Completed) != 0 {
		t.Fatal(digest, err)
	}
}

func TestTheShippedProfilesAreCurrent(t *testing.T) {
	b := coretest.New(t)
	pages, err := setup.Docs(t.Context(), b.Store, state.Caller{})
	testbed.Must(t, err)
	for _, file := range pages.Written {
		if os.Getenv("MISION_TEST_UPDATE") == "" {
			t.Fatalf("%s is out of date: run this test with MISION_TEST_UPDATE=1", file)
		}
		testbed.Must(t, os.WriteFile("../../../"+file, []byte(b.Read(file)), 0o644))
	}
	if data, _ := fs.ReadFile(templates.Files, "control-mision/docs/agentes/erwin.md"); len(pages.Written) == 0 &&
		!report.Generated(data) {
		t.Fatal("Erwin's page is not shipped")
	}
}

func TestFiguresFollowMergesAndRewritesAsIfReadAfresh(t *testing.T) {
	b, random := coretest.New(t), rand.New(rand.NewPCG(5, 6))
	b.Write(file, "---\nnombre: M\nestado: en_progreso\nsubtareas:\n"+
		"- {id: a, estado: pendiente, asignada_a: rocket}\n#\n#\n- {id: b, estado: pendiente, asignada_a: hiro}\n---\n")
	b.CommitAt(0, "plan")
	b.Git("branch", "side")
	figures := func(c *state.Store) string {
		s, err := c.Read(t.Context())
		testbed.Must(t, err)
		m, err := timeline.Metrics(t.Context(), s, "", "")
		testbed.Must(t, err)
		budget, err := team.ReadPartnerStatus(t.Context(), s)
		testbed.Must(t, err)
		ready, open := s.Ready(""), 0
		for _, load := range m.Load {
			open += load.Pending
		}
		if open != len(ready) {
			t.Fatalf("%d are counted as pending, and %d are", open, len(ready))
		}
		text, err := json.Marshal(budget)
		testbed.Must(t, err)
		return fmt.Sprint(*m, string(text))
	}
	on, other, states := "main", "side", []string{"pendiente", "en_progreso", "bloqueada", "completada"}
	for n := range 60 {
		switch action := random.IntN(8); {
		case action < 2:
			on, other = other, on
			b.Git("checkout", "--quiet", on)
		case action == 2:
			b.Git("merge", "--quiet", "--no-edit", "-X", "theirs", other)
		case action == 3 && strings.HasPrefix(b.Git("log", "-1", "--format=%s"), "work"):
			b.Git("reset", "--quiet", "--hard", "HEAD~")
		default:
			id := map[string]string{"main": "a", "side": "b"}[on]
			b.Write(file, regexp.MustCompile(`id: `+id+`, estado: \w+`).ReplaceAllString(b.Read(file),
				"id: "+id+", estado: "+states[random.IntN(4)]))
			b.CommitAt(float64(n), fmt.Sprintf("work\n\nMission: m\nRun: %d\nTokens-In: %d", n, n+1))
		}
		got := figures(b.Store)
		cache := b.Read(".git/mision/course")
		testbed.Must(t, os.Remove(b.Path(".git/mision/course")))
		if want := figures(coretest.Open(b.Dir).Store); got != want {
			t.Fatalf("after step %d:\ngot  %s\nwant %s", n, got, want)
		}
		b.Write(".git/mision/course", cache)
	}
}
