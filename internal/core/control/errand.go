package control

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
)

// A Verb is what an errand asks for. Each is the command of the same name.
type Verb string

// The verbs.
const (
	DoCreate  Verb = "create"
	DoApprove Verb = "approve"
	DoBlock   Verb = "block"
	DoUnblock Verb = "unblock"
	DoCancel  Verb = "cancel"
	DoReopen  Verb = "reopen"
	DoSet     Verb = "set"
	DoAdd     Verb = "add"
	DoAssign  Verb = "assign"
	DoStart   Verb = "start"
	DoDone    Verb = "done"
	DoConfirm Verb = "confirm"
	DoNext    Verb = "next"
	DoSend    Verb = "send"
	DoReply   Verb = "reply"
)

// MissionVerbs and TaskVerbs change a state or an assignee, and take at most one text.
var (
	MissionVerbs = []Verb{DoApprove, DoUnblock, DoBlock, DoReopen, DoCancel}
	TaskVerbs    = []Verb{DoConfirm, DoUnblock, DoDone, DoStart, DoAssign, DoBlock, DoReopen, DoCancel}
)

// An Errand is a command as data, which is how a form, a request, a tool call or a chat message brings one.
type Errand struct {
	Verb Verb
	// As is the actor. With none, it is git's user.
	As string
	// Target is "ID" or "ID/SUB" or, for a reply, a message.
	Target string
	// Text is the reason, the note, the result, the assignee or the reply.
	Text string
	// Attempt, if set, must be the one in progress.
	Attempt   int
	BlockKind mission.BlockKind

	// Each of these is for one verb: create, add, send and set.
	Draft    Draft
	Subtasks []mission.Subtask
	Message  message.Message
	Values   []KeyValue

	// Versions, if any, are those of the mission that the errand was meant for.
	Versions []string `json:"-"`
	// Key makes the errand act once, however often it comes. It goes in a trailer of the commit.
	Key string `json:"-"`
}

// A KeyValue is a key of a mission or a subtask, with a value as a person would type it.
type KeyValue struct{ Key, Value string }

// A Receipt is what an errand did. It is empty when "next" finds nothing ready.
type Receipt struct {
	Outcome
	Message *Message
	// Repeated is set when the errand's key had acted already. Made is then what it did at that time.
	Repeated bool
}

// A ChangedError refuses an errand that was meant for another version of its mission.
type ChangedError struct{ *mission.Refusal }

func (e ChangedError) Unwrap() error { return e.Refusal }

// Version names all that a mission shows. It changes when any of that does.
func (m Mission) Version() string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(Detail{m, m.Body}) // a mission is plain data, and a hash takes any write
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}

// Do carries out an errand.
func (c *Control) Do(ctx context.Context, e Errand) (_ *Receipt, err error) {
	e.As, _, err = c.ResolveMember(ctx, e.As)
	if err != nil {
		return nil, err
	}
	e.Message.To, _, err = c.ResolveMember(ctx, e.Message.To)
	if err != nil {
		return nil, err
	}
	if e.Verb == DoAssign {
		e.Text, _, err = c.ResolveMember(ctx, e.Text)
		if err != nil {
			return nil, err
		}
	}
	if e.Key != "" {
		return c.doOnce(ctx, e)
	}
	switch e.Verb {
	case DoCreate:
		return receiptOf(c.New(ctx, e.As, e.Draft))
	case DoNext:
		return receiptOf(c.Next(ctx, e.As))
	case DoSend, DoReply:
		return receiptOfSent(c.send(ctx, e.As, e.composer()))
	}
	return receiptOf(c.command(ctx, e.As, func(s *Survey, _ actor) (*Item, Action, error) { return e.choose(s) }))
}

// composer is nil unless the errand is a message.
func (e Errand) composer() composer {
	return map[Verb]composer{DoSend: composeNew(e.Target, e.Message), DoReply: composeReply(e.Target, e.Text)}[e.Verb]
}

func receiptOf(out *Outcome, err error) (*Receipt, error) {
	if err != nil {
		return nil, err
	}
	return &Receipt{Outcome: *cmp.Or(out, &Outcome{})}, nil
}

func receiptOfSent(sent *Sent, err error) (*Receipt, error) {
	if err != nil {
		return nil, err
	}
	return &Receipt{Outcome: Outcome{Made: sent.Made}, Message: &sent.Message}, nil
}

// choose runs under the write lock, so no write comes between the check of the version and the commit.
func (e Errand) choose(s *Survey) (*Item, Action, error) {
	ref := mission.ParseRef(e.Target)
	it, err := s.Mission(string(ref.Mission))
	if err != nil {
		return nil, nil, err
	}
	if len(e.Versions) > 0 && !it.Invalid() && !slices.Contains(e.Versions, s.viewItem(it).Version()) {
		return it, nil, ChangedError{&mission.Refusal{
			Message: fmt.Sprintf("%s has changed since it was read", it.ID()),
			Hint:    "read it again, and then decide", Lost: true,
		}}
	}
	return it, func(mc *mission.Machine) (mission.SubtaskID, error) {
		if ref.Subtask == "" && (e.Verb == DoSet || e.Verb == DoAdd || slices.Contains(MissionVerbs, e.Verb)) {
			return e.onMission(mc)
		}
		sub, err := findSubtask(mc.Mission(), ref.Subtask)
		if err != nil {
			return "", err
		}
		return sub.ID, e.onTask(mc, sub.ID)
	}, nil
}

func (e Errand) onMission(mc *mission.Machine) (last mission.SubtaskID, err error) {
	switch e.Verb {
	case DoApprove:
		return "", mc.Approve()
	case DoBlock:
		return "", mc.Block(e.Text)
	case DoUnblock:
		return "", mc.Unblock()
	case DoCancel:
		return "", mc.Cancel(e.Text)
	case DoReopen:
		return "", mc.Reopen()
	case DoSet:
		return "", e.set(mc, "")
	}
	for _, sub := range e.Subtasks {
		last, err = mc.Add(sub)
		if err != nil {
			return "", err
		}
	}
	return last, nil
}

func (e Errand) onTask(mc *mission.Machine, sub mission.SubtaskID) error {
	if err := mc.Expect(sub, e.Attempt); err != nil {
		return err
	}
	switch e.Verb {
	case DoStart:
		return mc.StartTask(sub)
	case DoDone:
		return mc.CompleteTask(sub, e.Text)
	case DoBlock:
		return mc.BlockTaskAs(sub, e.Text, e.BlockKind)
	case DoUnblock:
		return mc.UnblockTask(sub, e.Text)
	case DoCancel:
		return mc.CancelTask(sub, e.Text)
	case DoReopen:
		return mc.ReopenTask(sub, e.Text)
	case DoAssign:
		return mc.AssignTask(sub, e.Text)
	case DoConfirm:
		return mc.ConfirmTask(sub)
	case DoSet:
		return e.set(mc, sub)
	}
	return mission.Refuse(fmt.Sprintf("name the mission, %s, or use one of %v", mc.Mission().ID, TaskVerbs),
		"%s is not something to do to a subtask", document.Quote(string(e.Verb)))
}

func (e Errand) set(mc *mission.Machine, sub mission.SubtaskID) error {
	for _, pair := range e.Values {
		if err := mc.Set(sub, pair.Key, pair.Value); err != nil {
			return err
		}
	}
	return nil
}

// ForPeople refuses to a running agent something that a door does by itself.
func ForPeople(what string) error { return notInRun(what) }
