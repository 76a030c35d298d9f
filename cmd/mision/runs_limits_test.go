//go:build unix

package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"control-mision/internal/core/control"
	"control-mision/internal/dev/testbed"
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
			sh := newShop(t, nil)
			sh.hire(
				`if [ $sub = revision ]; then echo Still wrong.; echo '{"outcome":"rejected"}'; else echo $n > x; echo ok; fi`)
			sh.mission("m", c.mission)
			sh.Run("mision", "run")
			m := sh.show("m")
			if review := m.Subtask("revision"); m.State != mission.Blocked || m.Subtasks[0].Attempt != c.attempts ||
				!strings.Contains(review.Block, "Still wrong.") {
				t.Fatal(sh.Read(missionFile("m")))
			}
		})
	}
}

func TestWorkResumesWhenTheBudgetResets(t *testing.T) {
	t.Parallel()
	sh := newShop(t, nil)
	sh.configure("retries: 2", "budget: {tokens: 1000, reserve: 100, window: week}")
	sh.hire(`echo ok; echo '{"tokens_in":900,"tokens_out":0}'`)
	sh.mission("m", "subtareas: [{id: a}, {id: b, depende_de: a}]")
	sh.Run("mision", "run")
	st := decode[control.PartnerStatus](sh.space, "partner", "status")
	if st.Zone != partner.Stopped || st.ResetsAt.Weekday() != time.Monday {
		t.Fatalf("%+v", st.Spending)
	}
	c, err := control.Open(sh.Root)
	testbed.Must(t, err)
	defer c.Close()
	takeAt := func(now time.Time) (*control.Attempt, time.Time) {
		c.Now = func() time.Time { return now }
		a, again, err := c.Take(t.Context(), "", nil, func(*control.Attempt) error { return nil })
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
	sh := newShop(t, nil)
	sh.hire(`echo >> "$NOTES/answers"; echo "PKCE, says $MISION_AS."`)
	d := sh.serve()
	sh.Run("mision", "msg", "send", "--to=bulma", "Which flow?")
	testbed.Eventually(t, "the answer", func() bool {
		return strings.Contains(sh.Run("mision", "msg", "inbox", "--json"), "PKCE, says bulma.")
	})
	d.stop()
	sh.Run("mision", "run")
	if runs := sh.notes.Read("answers"); runs != "\n" {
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
		c, err := control.Open(newShop(t, files).Root)
		testbed.Must(t, err)
		s, err := c.SurveyCatalog(t.Context())
		testbed.Must(t, err)
		c.Close()
		var names []string
		for _, check := range s.Config.Checks {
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
	sh, remote := shop{space: newSpace(t), notes: testbed.NewDir(t)}, testbed.NewRepo(t, "--bare")
	sh.Git("remote", "add", "origin", remote.Root)
	sh.configure("retries: 2", "remote: origin")
	sh.hire(`echo Done.; echo '{"tokens_in":7,"tokens_out":0}'`)
	sh.mission("m", "subtareas: [a]")
	sh.Run("mision", "run")
	if log := remote.Git("log", "main"); !strings.Contains(log, "Tokens-In: 7") || !strings.Contains(log,
		"m: en_progreso → completada") {
		t.Errorf("other clones would pay for it again:\n%s", log)
	}
}
