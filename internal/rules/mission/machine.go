package mission

import (
	"time"
)

// A Machine applies commands to one mission. Each change becomes a Step, which the caller commits.
//
// Its own methods are the commands that people and agents give. Follow adds the automatic steps that come after them,
// and Plan, Run and PullRequest give the changes that come from a plan, a run and a pull request.
type Machine struct{ *stepBuilder }

// NewMachine starts from a version of a mission. It works on a copy, so m is never changed.
func NewMachine(m *Mission, env Env) *Machine {
	env.Now = env.Now.UTC().Truncate(time.Second)
	env.Board.Now = env.Now
	return &Machine{&stepBuilder{Env: env, m: m.Clone(), first: m, last: m, reopening: m.State == Cancelled}}
}

// Steps returns the steps that have been recorded so far.
func (mc *Machine) Steps() []Step { return mc.steps }

// Mission returns the version after the last step.
func (mc *Machine) Mission() *Mission { return mc.last }

// Follow applies the automatic rules, in the coordinator's name. prev is the last committed version, or nil for a new
// mission.
func (mc *Machine) Follow(prev *Mission) { advancer{mc.stepBuilder}.follow(prev) }

// Plan returns the editor of the mission's plan. Its steps are added to the machine's.
func (mc *Machine) Plan() PlanEditor { return PlanEditor{mc.stepBuilder} }

// Run returns the recorder of runs. Its steps are added to the machine's.
func (mc *Machine) Run() RunRecorder { return RunRecorder{mc.stepBuilder} }

// PullRequest returns the recorder of the pull request at a link, which is for a subtask. Its steps are added to the
// machine's.
func (mc *Machine) PullRequest(sub SubtaskID, link string) PullRequest {
	return PullRequest{mc.stepBuilder, sub, link}
}
