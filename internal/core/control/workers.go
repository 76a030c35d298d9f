package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/trust"
)

// This file is the claiming side's knowledge of workers. worker.go is the worker's own side.

// A Staffing is what a workspace asks of workers. It is the zero value unless its executor is Temporal, and is trusted.
type Staffing struct {
	Temporal config.Temporal
	// Partners are the enabled ones that a run can use.
	Partners []string
}

// Remote reports whether attempts go to workers.
func (st Staffing) Remote() bool { return st.Temporal.Address != "" }

// Staffing reads no mission and, where this machine has trusted no server, nothing of the workspace.
func (c *Control) Staffing(ctx context.Context) (Staffing, error) {
	if trust.Load(c.ws.Root)[settingExecutor] == "" {
		return Staffing{}, nil
	}
	s, err := c.ReadScope(ctx, Scope{NoMissions: true})
	if err != nil {
		return Staffing{}, err
	}
	return s.staffing(), nil
}

func (s *Survey) staffing() Staffing {
	st := Staffing{Temporal: s.Trusted().Temporal}
	for _, p := range s.Partners {
		if st.Remote() && p.Enabled && p.Kind != partner.Human && p.Kind != partner.Outbox {
			st.Partners = append(st.Partners, p.Name)
		}
	}
	return st
}

// A RollCall is what Temporal last said of the workers. It is this machine's knowledge, and is not committed.
type RollCall struct {
	At time.Time
	// Trouble is why the server could not be asked.
	Trouble *SyncError
	// Workers has the names of those that take each partner's attempts.
	Workers map[string][]string
}

// Full reports whether every partner has a worker.
func (r RollCall) Full() bool { return r.Lack() == nil }

func (r RollCall) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(r.Workers)) {
		parts = append(parts, name+" on "+strings.Join(r.Workers[name], ", "))
	}
	return strings.Join(parts, "; ")
}

// rollCallLife is how long a roll call is believed. A dispatcher takes them far more often.
const rollCallLife = time.Minute

func (c *Control) rollCallPath() string { return filepath.Join(c.ws.PrivateDir(), "workers.json") }

// NoteRollCall keeps a roll call for the queue, "why", "status" and "doctor".
func (c *Control) NoteRollCall(r RollCall) { writeNote(c.rollCallPath(), r) }

func (c *Control) rollCall(s *Survey) (r RollCall, fresh bool) {
	if s.Config.Executor != config.OnTemporal || !readNote(c.rollCallPath(), &r) || time.Since(r.At) > rollCallLife {
		return RollCall{}, false
	}
	return r, true
}

// unmustered reports whether attempts go to workers, and nobody has asked lately who they are.
func (c *Control) unmustered(s *Survey) bool {
	_, fresh := c.rollCall(s)
	return s.Config.Executor == config.OnTemporal && !fresh && s.staffing().Remote()
}

const workerHint = `run "mision worker" in a clone of this workspace; one that is running says in its log why it takes nothing`

// absent says why a partner is not there to take an attempt, or is nil. Where workers run them, it need not be installed here.
func (c *Control) absent(s *Survey, p *partner.Partner) error {
	if s.Config.Executor != config.OnTemporal {
		return runner.Installed(p, c.ws.Root)
	}
	roll, _ := c.rollCall(s)
	if roll.Trouble != nil {
		return roll.Trouble
	}
	if names, asked := roll.Workers[p.Name]; asked && len(names) == 0 {
		return errors.New("no worker is polling its task queue")
	}
	return nil
}

// here is the survey for what runs on this machine whatever the executor: answers, and a worker's own attempts.
func (s *Survey) here() *Survey {
	local := *s
	local.Catalog = new(*s.Catalog)
	local.Config = new(*s.Config)
	local.Config.Executor = config.Local
	return &local
}

// Lack is what keeps some partner's attempts from starting, or nil.
func (r RollCall) Lack() *SyncError {
	var unserved []string
	for _, name := range slices.Sorted(maps.Keys(r.Workers)) {
		if len(r.Workers[name]) == 0 {
			unserved = append(unserved, name)
		}
	}
	if r.Trouble != nil || len(unserved) == 0 {
		return r.Trouble
	}
	return &SyncError{"no worker is polling for " + strings.Join(unserved, ", "), workerHint}
}

func (c *Control) workerAlerts(s *Survey) []Alert {
	if roll, _ := c.rollCall(s); !roll.Full() {
		trouble := roll.Lack()
		return []Alert{{Kind: "workers", Message: trouble.Message, Hint: trouble.Hint}}
	}
	return nil
}

func (c *Control) checkWorkers(s *Survey) []Checkup {
	st := s.staffing()
	roll, fresh := c.rollCall(s)
	if !st.Remote() || !fresh {
		return nil
	}
	for _, entry := range s.Config.Repos {
		code, err := s.Code(&mission.Mission{Repo: entry.Name})
		if err == nil {
			err = code.Shared()
			code.Close()
		}
		if err != nil {
			return []Checkup{broken("workers", err)}
		}
	}
	if trouble := roll.Lack(); roll.Trouble != nil {
		return []Checkup{broken("workers", trouble)}
	} else if trouble != nil {
		return []Checkup{{"workers", Ailing, trouble.Message, trouble.Hint}}
	}
	return []Checkup{{"workers", Healthy, fmt.Sprintf("Temporal answers at %s; %s",
		st.Temporal.Address, cmp.Or(roll.String(), "no partner is enabled")), ""}}
}

// A Progress is where an attempt is. With no worker, it is in its queue.
type Progress struct {
	Worker string `json:"worker,omitempty"`
	// Step is a few fixed words, and never a run's output.
	Step string `json:"step,omitempty"`
}

func (c *Control) progressPath(run string) string {
	return filepath.Join(c.RunsDir(), run, "progress.json")
}

// NoteProgress keeps the last news of a run that this machine has sent to the workers.
func (c *Control) NoteProgress(run string, p Progress) { writeNote(c.progressPath(run), p) }

// workerReasons say where a subtask's run is, if this machine sent it to the workers.
func (c *Control) workerReasons(s *Survey, m *mission.Mission, sub *mission.Subtask) []Reason {
	var p Progress
	if !sub.Running() || !mission.ID(sub.Run).Valid() || !readNote(c.progressPath(sub.Run), &p) {
		return nil
	}
	switch roll, _ := c.rollCall(s); {
	case !c.RunIsLive(sub.Run):
		return []Reason{reason(sub.ID, "no-daemon",
			"it was sent to the workers, and no daemon is running to collect its result",
			fmt.Sprintf(`run "mision run %s", or "mision serve"`, m.ID))}
	case roll.Trouble != nil:
		return []Reason{reason(sub.ID, "workers", "a worker that has it goes on, and "+roll.Trouble.Message,
			roll.Trouble.Hint)}
	case p.Worker == "":
		return []Reason{reason(sub.ID, "workers", "it waits in the task queue of "+sub.Partner+" for a free worker",
			"wait, start another worker, or give one more --slots")}
	}
	return []Reason{reason(sub.ID, "worker", fmt.Sprintf("the worker %s has it: %s", p.Worker, cmp.Or(p.Step, "starting")),
		fmt.Sprintf("see its output there: mision run logs %s/%s -f", m.ID, sub.ID))}
}

// remedy mends the hint for a partner that is down for lack of workers, as testing it here would not help.
func (c *Control) remedy(s *Survey, code, hint string) string {
	if code != partner.CodeDown || !strings.Contains(hint, "partner test") {
		return hint
	}
	if roll, _ := c.rollCall(s); !roll.Full() {
		return roll.Lack().Hint
	}
	return hint
}
