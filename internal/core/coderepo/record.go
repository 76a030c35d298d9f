package coderepo

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"control-mision/internal/core/state"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/runner"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// A Claim is a run's hold on a subtask. It has all that is needed to record the result, even in another process after a
// crash.
type Claim struct {
	Run      string       `json:"run"`
	Task     mission.Ref  `json:"task"`
	Attempt  int          `json:"attempt"`
	Agent    string       `json:"agent"`
	Partner  string       `json:"partner"`
	Tier     partner.Tier `json:"tier"`
	Reserved int64        `json:"reserved_tokens"`
}

func (claim Claim) trailers() []history.Trailer {
	trailers := []history.Trailer{{Key: history.Run, Value: claim.Run}, {Key: history.Partner, Value: claim.Partner},
		{Key: history.Tier, Value: string(claim.Tier)}}
	if claim.Attempt > 0 {
		trailers = append(trailers, history.Trailer{Key: history.Attempt, Value: strconv.Itoa(claim.Attempt)})
	}
	return trailers
}

// ReservationTrailers are the trailers of the commit that starts a run and reserves its tokens.
func (claim Claim) ReservationTrailers() []history.Trailer {
	return append(
		claim.trailers(),
		history.Trailer{Key: history.ReservedTokens, Value: strconv.FormatInt(claim.Reserved, 10)},
	)
}

// Holds reports whether a claim is still the current one. A mission whose file is invalid for a moment keeps its runs.
func Holds(s *state.View, claim Claim) bool {
	it := s.ByID[claim.Task.Mission]
	if it == nil {
		// An editor removes a file for an instant when it saves, so only a committed deletion counts.
		return isDeleted(s, claim.Task.Mission)
	}
	current := it.Current
	if it.Dirty() && it.Previous != nil {
		current = it.Previous.Mission
	}
	sub := current.Subtask(claim.Task.Subtask)
	return sub != nil && sub.Running() && sub.Run == claim.Run
}

func isDeleted(s *state.View, id mission.ID) bool {
	for _, e := range s.Deleted {
		if e.ID() == id {
			return true
		}
	}
	return false
}

// A RunStatus is how a run ended.
type RunStatus string

// The statuses, as they are stored.
const (
	// Done means that the work is done, and passed its checks.
	Done     RunStatus = "done"
	Blocked  RunStatus = "blocked"
	Rejected RunStatus = "rejected"
	// Failed is the agent's failure, and spends a retry. Interrupted is not: a shutdown, or a partner that is down.
	Failed      RunStatus = "failed"
	Interrupted RunStatus = "interrupted"
)

// A RunRecord is the outcome of a run. It is kept under RunRef before anything
// is done about it, so it survives a crash, an invalid file or a switched branch.
type RunRecord struct {
	Claim
	Status RunStatus    `json:"ending"`
	Text   string       `json:"text"`
	Model  string       `json:"model,omitempty"`
	Usage  runner.Usage `json:"usage"`
	// Sandbox names the sandbox in which the partner worked, if it did in one.
	Sandbox string `json:"sandbox,omitempty"`
	// Work is the commit of what it changed, if anything. Resumable is false for work that the next attempt must not start from.
	Work      gitrepo.ID `json:"work,omitempty"`
	Resumable bool       `json:"resumable,omitempty"`
	// Start is the commit that the subtask's work was added to, and Base the newest of the base's that Work has.
	Start gitrepo.ID `json:"start,omitempty"`
	Base  gitrepo.ID `json:"base,omitempty"`
	// Conflicts are the files in which the run was given conflict markers to resolve.
	Conflicts []string `json:"conflicts,omitempty"`
	// BaseProblem is set for work that passed, and does not once it is merged with the base as that now is.
	BaseProblem *mission.BaseProblem `json:"base_problem,omitempty"`
	// Checks are those that passed.
	Checks []string `json:"checks,omitempty"`
	// ChangedTests are the existing tests, and the files that define a check, which the mission's work now changes.
	ChangedTests []string `json:"changed_tests,omitempty"`
	// Aside is what this run and the subtask's earlier ones made, and is not in Work.
	Aside []checkout.Aside `json:"aside,omitempty"`
	// Obstacle is set when mision blocked the subtask, and its agent did not.
	Obstacle bool `json:"obstacle,omitempty"`
	// Asked names the obstacles that a person has been told of. To unblock the subtask is to say to go on despite them.
	Asked []string `json:"asked,omitempty"`
	// Conversation names the agent's conversation, which only the machine that ran it has.
	Conversation string `json:"conversation,omitempty"`
	// Seen are the messages to the agent that it was given. It is nil for a run that no message could reach.
	Seen  []message.ID `json:"seen,omitzero"`
	Ended time.Time    `json:"ended"`
	// Worker is who ran it, if not the machine that claimed it. Saw is that worker's commit of the workspace at the end,
	// which has all that the agent sent or added.
	Worker string     `json:"worker,omitempty"`
	Saw    gitrepo.ID `json:"saw,omitempty"`
	// Commit is the record's own, once it is kept.
	Commit gitrepo.ID `json:"-"`

	// Enclosed are files to commit with it, as they are.
	Enclosed []gitrepo.Change `json:"-"`
	// Trailers are more for the commit that records it.
	Trailers []history.Trailer `json:"-"`
	// Published is set once Work is on the mission's branch.
	Published bool `json:"-"`
}

// RunRef is where a run's record and work are kept, in its mission's repository.
func RunRef(run string) string { return "refs/mision/runs/" + run }

// AsideRefs is the prefix of the refs that keep what a run made and could not add to its branch.
func AsideRefs(run string) string { return "refs/mision/aside/" + run }

// ownAside lists what this run set aside under a ref of the mission's repository.
func (r *RunRecord) ownAside() []checkout.Aside {
	return slices.DeleteFunc(slices.Clone(r.Aside), func(aside checkout.Aside) bool {
		return aside.Repo != "" || !strings.HasPrefix(aside.Ref, AsideRefs(r.Run)+"/") || strings.ContainsAny(aside.Ref, ":*")
	})
}

// WriteRecord stores a record in the repository.
func (code *Repo) WriteRecord(r *RunRecord) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("%s: run %s, %s\n\n%s\n", r.Task, r.Run, r.Status, data)
	r.Commit, err = code.WriteNote(RunRef(r.Run), r.Work, text, r.Ended)
	return err
}

// ReadRecord returns a run's record, or nil.
func (code *Repo) ReadRecord(run string) (*RunRecord, error) {
	if !mission.ID(run).Valid() {
		return nil, nil
	}
	note, err := code.ReadNote(RunRef(run))
	r := RunRecord{Commit: note.Commit}
	// It may have come from another machine, and its work will be named to git.
	if _, data, _ := strings.Cut(note.Text, "\n\n"); err != nil || json.Unmarshal([]byte(data), &r) != nil ||
		r.Run != run || r.Work != note.Work {
		return nil, err
	}
	return &r, nil
}

// Unverified is the value of the Checks trailer for work that had no check.
const Unverified = "unverified"

// UsageTrailers is the trailers of what a run spent. What is unknown counts as the reservation, and never as zero.
// A run that reports no cost is charged at its partner's price, so that a later change of price leaves it alone.
func (r *RunRecord) UsageTrailers(partners []*partner.Partner) []history.Trailer {
	trailers := r.trailers()
	add := func(key history.Key, value string) {
		trailers = append(trailers, history.Trailer{Key: key, Value: value})
	}
	add(history.Model, r.Model)
	add(history.Sandbox, r.Sandbox)
	in := min(max(r.Usage.TokensIn, 0), metrics.MaxTokens)
	out := min(max(r.Usage.TokensOut, 0), metrics.MaxTokens)
	cached := min(max(r.Usage.TokensCached, 0), in)
	if !r.Usage.Known || r.Usage.TokensIn < 0 || r.Usage.TokensOut < 0 {
		in += max(0, r.Reserved-metrics.Weigh(in+out, cached))
		add(history.Estimated, "true")
	}
	add(history.TokensIn, strconv.FormatInt(in, 10))
	if cached > 0 {
		add(history.TokensCached, strconv.FormatInt(cached, 10))
	}
	add(history.TokensOut, strconv.FormatInt(out, 10))
	cost, p := 0.0, partner.Find(partners, r.Partner)
	if r.Usage.CostUSD > 0 {
		cost = r.Usage.CostUSD
	} else if p != nil && p.Price != nil {
		cost = p.Price.Of(in, cached, out)
	}
	if cost > 0 {
		const precision = 1e9 // a sum of prices has noise in its last digits
		cost = math.Round(min(cost, metrics.MaxUSD)*precision) / precision
		add(history.CostUSD, strconv.FormatFloat(cost, 'f', -1, 64))
	}
	return trailers
}
