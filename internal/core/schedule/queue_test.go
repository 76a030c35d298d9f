package schedule_test

import (
	"os"
	"testing"
	"time"

	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/coretest"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
)

// withPartner has two approved missions, each with a subtask for rocket, and a trusted partner.
func withPartner(t *testing.T, config string) *coretest.Workspace {
	w := coretest.New(t)
	w.Write("control-mision/config.yaml", "format: 1\n"+config)
	w.Write(partner.Dir+"/mine/"+partner.File, "kind: command\nenabled: true\ntier: local\ncommand: [git, version]\n")
	w.Commit("Add a partner")
	w.Coding("one", "")
	w.Coding("two", "")
	testbed.Must(t, txn.Trust(t.Context(), w.Store, state.Caller{}, w.View().Untrusted()))
	return w
}

func claimOne(w *coretest.Workspace) {
	w.Task("one/a", func(mc *mission.Machine, sub mission.SubtaskID) error {
		return mc.Run().Claim(sub, "20200101T090000Z-a", "mine", "")
	})
}

func TestWhoTakesASubtaskOrWhyNobodyDoes(t *testing.T) {
	for name, test := range map[string]struct {
		config  string
		prepare func(*coretest.Workspace)
		// code is empty if the partner takes it.
		code string
	}{
		"a free partner":          {prepare: func(*coretest.Workspace) {}},
		"at the limit of runs":    {config: "concurrency: {total: 1}\n", prepare: claimOne, code: partner.CodeBusy},
		"under the limit of runs": {config: "concurrency: {total: 2, agent: 2, partner: 2}\n", prepare: claimOne},
		"a partner that has just failed": {code: partner.CodeDown, prepare: func(w *coretest.Workspace) {
			schedule.StartCooldown(w.Store, "mine", "it is offline", time.Time{})
		}},
		"a partner whose cooldown is over": {prepare: func(w *coretest.Workspace) {
			schedule.StartCooldown(w.Store, "mine", "it is offline", time.Time{})
			w.Now = w.Now.Add(3 * time.Minute)
		}},
		"a partner whose limit has not reset": {code: partner.CodeDown, prepare: func(w *coretest.Workspace) {
			schedule.StartCooldown(w.Store, "mine", "it is out of quota", w.Now.Add(5*time.Hour))
			schedule.StartCooldown(w.Store, "mine", "another run failed with it", time.Time{})
			w.Now = w.Now.Add(5*time.Hour - time.Minute)
		}},
		"a partner whose limit has reset": {prepare: func(w *coretest.Workspace) {
			schedule.StartCooldown(w.Store, "mine", "it is out of quota", w.Now.Add(5*time.Hour))
			w.Now = w.Now.Add(5 * time.Hour)
		}},
		"a check that is not trusted": {code: "untrusted", prepare: func(w *coretest.Workspace) {
			w.Write("control-mision/config.yaml", "format: 1\nchecks: {new: {run: [git, version]}}\n")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := withPartner(t, test.config)
			test.prepare(w)
			view := w.View()
			queue, err := schedule.NewQueue(t.Context(), view)
			testbed.Must(t, err)
			m := view.Lookup("two")
			decision := queue.Decide(m, m.Subtask("a"))
			if decision.Code != test.code || (decision.Partner != nil) != (test.code == "") {
				t.Errorf("the decision is %+v, want the code %q", decision, test.code)
			}
		})
	}
}

func TestAFileThatIsBeingSavedDoesNotEndTheWork(t *testing.T) {
	w := withPartner(t, "")
	const file = "control-mision/proyectos/one/mision.md"
	w.Write(file, "")
	for age, want := range map[time.Duration]bool{0: true, time.Minute: false} {
		testbed.Must(t, os.Chtimes(w.Path(file), time.Time{}, w.Now.Add(-age)))
		moving, err := schedule.Moving(t.Context(), w.Store, "one")
		if err != nil || moving != want {
			t.Errorf("emptied %v ago: got %t and %v", age, moving, err)
		}
	}
}
