package command

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// ErrKeyReused refuses a request whose key has acted for a different one.
var ErrKeyReused error = mission.Refuse("give each request a key of its own", "the key was used for another request")

// A fingerprint is what a request asked for. Its digest is stored in commits, so its JSON must never change:
// a new field needs omitzero.
type fingerprint struct {
	Verb      Verb              `json:"Verb"`
	As        string            `json:"As"`
	Target    string            `json:"Target"`
	Text      string            `json:"Text"`
	Attempt   int               `json:"Attempt"`
	BlockKind mission.BlockKind `json:"BlockKind"`
	Draft     Draft             `json:"Draft"`
	Subtasks  []mission.Subtask `json:"Subtasks"`
	Message   message.Message   `json:"Message"`
	Values    []KeyValue        `json:"Values"`

	OverBudget int64    `json:"OverBudget,omitzero"`
	At         []string `json:"At,omitempty"`
	Any        bool     `json:"Any,omitzero"`
}

// KeyTrailers are those by which a repeat of the request is known. There are none if it has no key.
func (request Request) KeyTrailers() []history.Trailer {
	if request.Key == "" {
		return nil
	}
	return []history.Trailer{request.keyTrailer()}
}

// keyTrailer is the trailer with the request's key and a digest of what it asks, so that a repeat can be told from a
// reused key.
func (request Request) keyTrailer() history.Trailer {
	data, _ := json.Marshal(fingerprint{ // it is plain data
		request.Verb,
		request.Caller.Name,
		request.Target,
		request.Text,
		request.Attempt,
		request.BlockKind,
		request.Draft,
		request.Subtasks,
		request.Message,
		request.Values,
		request.OverBudget,
		request.At,
		request.Any,
	})
	return history.Trailer{Key: history.Request, Value: fmt.Sprintf("%s/%.6x", request.Key, sha256.Sum256(data))}
}

// findByKey looks for the request's key in the history. The result is nil if it has not acted.
func (request Request) findByKey(ctx context.Context, s *state.View) (*Result, error) {
	commit, err := s.Store.FindRequest(ctx, s.Head.Commit, request.Key)
	if commit == "" || err != nil {
		return nil, err
	}
	rev, err := s.Workspace.Show(ctx, commit)
	if err != nil {
		return nil, err
	}
	return request.resultOf(s, rev)
}

// resultOf answers a repeated request with what its commit acted on, as that is now.
func (request Request) resultOf(s *state.View, rev gitrepo.Revision) (_ *Result, err error) {
	// A squash has the trailers of its commits in the middle of its message.
	if !strings.Contains(rev.Message, request.keyTrailer().Value) {
		return nil, ErrKeyReused
	}
	t := history.ParseTrailers(rev.Message)
	step := mission.Transition{Subtask: mission.SubtaskID(t[history.Subtask]), Event: mission.Event(t[history.Event])}
	result := &Result{Repeated: true}
	result.Commits = []txn.Commit{{Commit: rev.ID, Time: rev.Time,
		Record: history.Record{Mission: mission.ID(t[history.Mission]), Transition: step, Actor: t[history.Actor]}}}
	if request.isMessage() {
		result.Message, err = sentBy(s, rev)
		return result, err
	}
	it := s.ByID[result.Commits[0].Mission]
	if it == nil || it.Current == nil {
		return nil, mission.Refuse("see it with git show",
			"the request acted in commit %s, on a mission that is no longer there", rev.ID.Short())
	}
	result.Mission = s.MissionOf(it)
	if sub := result.Mission.Subtask(step.Subtask); sub != nil {
		result.Task = state.NewTask(result.Mission.Mission, sub)
	}
	return result, nil
}

func sentBy(s *state.View, rev gitrepo.Revision) (*state.Message, error) {
	changes, err := s.Workspace.Diff(cmp.Or(rev.Parents...), rev.ID, path.Dir(workspace.MissionsDir))
	for _, change := range changes {
		if _, ok := workspace.MessageOwner(change.Path); ok {
			return s.Message(strings.TrimSuffix(path.Base(change.Path), ".md"))
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("commit %s holds no message", rev.ID.Short()))
}
