//go:build unix

package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

func TestAReviewSendsTheWorkBackOnlySoOften(t *testing.T) {
	t.Parallel()
	for workflow, c := range map[string]struct {
		mission  string
		attempts int
	}{
		"as often as retries": {"subtareas: [{id: work, tipo: codigo}, {id: revision, tipo: revision, depende_de: work}]",
			3},
		"once in an emergency": {"flujo: emergencia", 2},
	} {
		t.Run(workflow, func(t *testing.T) {
			p := newProject(t, nil)
			p.AddPartner(
				`if [ $sub = revision ]; then echo Still wrong.; echo '{"outcome":"rejected"}'; else echo $n > x; echo ok; fi`)
			p.WriteMission("m", c.mission)
			p.Run("mision", "run")
			m := p.Show("m")
			if review := m.Subtask("revision"); m.State != mission.Blocked || m.Subtasks[0].Attempt != c.attempts ||
				!strings.Contains(review.Block, "Still wrong.") {
				t.Fatal(p.Read(e2e.MissionFile("m")))
			}
		})
	}
}

func TestWorkResumesWhenTheBudgetResets(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.AvoidBudgetReset()
	p.Configure("retries: 2", "budget: {tokens: 1000, reserve: 100, window: week}")
	p.AddPartner(`echo ok; echo '{"tokens_in":900,"tokens_out":0}'`)
	p.WriteMission("m", "subtareas: [{id: a}, {id: b, depende_de: a}]")
	p.Run("mision", "run")
	st := p.PartnerStatus()
	if st.Zone != partner.Stopped || st.ResetsAt.Weekday() != time.Monday {
		t.Fatalf("%+v", st.Spending)
	}
	c, err := state.Open(p.Root)
	testbed.Must(t, err)
	defer c.Close()
	takeAt := func(now time.Time) (*runs.Attempt, time.Time) {
		c.Now = func() time.Time { return now }
		a, again, err := runs.ClaimNext(t.Context(), c, "", nil, func(*runs.Attempt) error { return nil })
		testbed.Must(t, err)
		return a, again
	}
	if a, again := takeAt(st.ResetsAt.Add(-time.Second)); a != nil || !again.Equal(st.ResetsAt) {
		t.Fatalf("before the reset, it took %+v and will ask again at %s", a, again)
	}
	if a, _ := takeAt(st.ResetsAt); a == nil || a.Task.Subtask != "b" {
		t.Fatalf("at the reset, it took %+v", a)
	}
}

func TestTheDaemonHasAQuestionAnsweredOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.AddPartner(`echo >> "$NOTES/answers"; echo "PKCE, says $MISION_AS."`)
	d := p.Serve()
	p.Run("mision", "msg", "send", "--to=bulma", "Which flow?")
	testbed.Eventually(t, "the answer", func() bool {
		return strings.Contains(p.Run("mision", "msg", "inbox", "--json"), "PKCE, says bulma.")
	})
	d.Stop()
	p.Run("mision", "run")
	if runs := p.Notes.Read("answers"); runs != "\n" {
		t.Fatalf("the partner ran %d times", len(runs))
	}
}

func TestInitProposesTheChecksOfEachKindOfProject(t *testing.T) {
	t.Parallel()
	for want, files := range map[string]map[string]string{
		"cargo-test make-test maven npm-test pytest": {
			"package.json": `{"scripts": {"test": "vitest"}}`, "Cargo.toml": "[package]\n",
			"pyproject.toml": "[tool.pytest.ini_options]\n", "pom.xml": "<project/>", "Makefile": "test:\n\ttrue\n",
		},
		"": {
			"package.json":   `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`,
			"pyproject.toml": "[project]\n", "Makefile": "latest:\n\ttrue\n",
		},
	} {
		c, err := state.Open(newProject(t, files).Root)
		testbed.Must(t, err)
		view, err := c.ReadScope(t.Context(), state.Scope{NoMissions: true})
		testbed.Must(t, err)
		c.Close()
		var names []string
		for _, check := range view.Config.Checks {
			names = append(names, check.Name)
		}
		slices.Sort(names)
		if strings.Join(names, " ") != want {
			t.Errorf("got %q, want %q", names, want)
		}
	}
}

func TestARunWithNoDaemonPushesItsResult(t *testing.T) {
	t.Parallel()
	p, remote := projectWithoutCode(t), testbed.NewRepo(t, "--bare")
	p.Git("remote", "add", "origin", remote.Root)
	p.Configure("retries: 2", "remote: origin")
	p.AddPartner(`echo Done.; echo '{"tokens_in":7,"tokens_out":0}'`)
	p.WriteMission("m", "subtareas: [a]")
	p.Run("mision", "run")
	if log := remote.Git("log", "main"); !strings.Contains(log, "Tokens-In: 7") || !strings.Contains(log,
		"m: en_progreso → completada") {
		t.Errorf("other clones would pay for it again:\n%s", log)
	}
}
