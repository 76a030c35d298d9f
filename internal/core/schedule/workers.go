package schedule

import (
	"context"
	"errors"
	"time"

	"control-mision/internal/core/localdata"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/trust"
)

// A WorkerConfig is what a workspace asks of workers. It is the zero value unless its executor is Temporal, and is trusted.
type WorkerConfig struct {
	Temporal config.Temporal
	// Partners are the enabled ones that a run can use.
	Partners []string
}

// Remote reports whether attempts go to workers.
func (st WorkerConfig) Remote() bool { return st.Temporal.Address != "" }

// ReadWorkerConfig is WorkerConfigOf for a store. On a machine that has trusted no server, it does not read the
// workspace.
func ReadWorkerConfig(ctx context.Context, c *state.Store) (WorkerConfig, error) {
	if trust.Load(c.Workspace.Root)[state.SettingExecutor] == "" {
		return WorkerConfig{}, nil
	}
	s, err := c.ReadScope(ctx, state.Scope{NoMissions: true})
	if err != nil {
		return WorkerConfig{}, err
	}
	return WorkerConfigOf(s), nil
}

// WorkerConfigOf returns what a view's trusted config asks of workers.
func WorkerConfigOf(s *state.View) WorkerConfig {
	st := WorkerConfig{Temporal: s.Trusted().Temporal}
	for _, p := range s.Partners {
		if st.Remote() && p.Enabled && p.Kind.Runs() {
			st.Partners = append(st.Partners, p.Name)
		}
	}
	return st
}

// workerListLife is how long a list of workers is believed. A dispatcher refreshes it far more often.
const workerListLife = time.Minute

// KnownWorkers returns the last list of workers, and whether it is recent enough to believe.
func KnownWorkers(s *state.View) (r localdata.WorkerList, fresh bool) {
	r, ok := s.Store.Local.Workers().Read()
	if s.Config.Executor != config.OnTemporal || !ok || time.Since(r.At) > workerListLife {
		return localdata.WorkerList{}, false
	}
	return r, true
}

// WorkersUnknown reports whether attempts go to workers, and nobody has asked lately who they are.
func WorkersUnknown(s *state.View) bool {
	_, fresh := KnownWorkers(s)
	return s.Config.Executor == config.OnTemporal && !fresh && WorkerConfigOf(s).Remote()
}

// checkAvailable says why a partner is not there to take an attempt, or is nil. Where workers run them, it need not be installed here.
func checkAvailable(s *state.View, p *partner.Partner) error {
	if s.Config.Executor != config.OnTemporal {
		return runner.Installed(p, s.Workspace.Root)
	}
	roll, _ := KnownWorkers(s)
	if roll.Trouble != nil {
		return roll.Trouble
	}
	if names, asked := roll.Workers[p.Name]; asked && len(names) == 0 {
		return errors.New("no worker is polling its task queue")
	}
	return nil
}

// AsLocal returns the view for what runs on this machine whatever the executor is: answers, and a worker's own
// attempts.
func AsLocal(s *state.View) *state.View {
	local := *s
	local.Catalog = new(*s.Catalog)
	local.Config = new(*s.Config)
	local.Config.Executor = config.Local
	return &local
}
