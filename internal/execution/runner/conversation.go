package runner

import (
	"context"
	"errors"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/execution/process"
	"control-mision/internal/rules/partner"
	"control-mision/internal/rules/runlog"
)

// A Conversation is a partner's own memory of earlier jobs. Run continues it, and updates it for the next job.
type Conversation struct {
	// ID is the partner's name for it. It is empty until a model has replied, and Run then starts a new one.
	ID string `json:"id,omitempty"`
	// Totals is what the partner last reported for the whole conversation, if it counts in that way.
	Totals Usage `json:"totals,omitzero"`
	// Transcript is the file in which the partner keeps it, if mision is to remove that file.
	Transcript string `json:"transcript,omitempty"`

	// Dir is a folder for this conversation alone, which lasts as long as it does.
	Dir string `json:"-"`
	// FollowUp is said in place of the job's Prompt, if the conversation can be continued.
	FollowUp string `json:"-"`
	// Began, if set, is called when a new conversation gets its ID, so that a crash does not lose it.
	Began func() `json:"-"`
}

// Converses reports whether a kind of partner can continue a conversation.
func Converses(kind partner.Kind) bool { return kind.CommandLine() || kind.Server() }

// MovesBetweenFolders reports whether its conversations can be continued in another folder. The other kinds would
// refuse, or go on editing the first one.
func MovesBetweenFolders(kind partner.Kind) bool { return kind == partner.Claude || kind.Server() }

// resumes returns the id of the conversation that the job continues, or "".
func (job Job) resumes() string {
	if job.Conversation == nil {
		return ""
	}
	return job.Conversation.ID
}

// conversationID matches the ids that are safe as an argument and in a file's name.
var conversationID = document.Pattern(`^\w[\w.:-]{0,199}$`)

// begin records the id of a new conversation. A nil conversation is not kept.
func (c *Conversation) begin(id string) {
	if c == nil || c.ID != "" || !conversationID().MatchString(id) {
		return
	}
	c.ID = id
	if c.Began != nil {
		c.Began()
	}
}

// sinceLastTotals takes a partner's totals for the whole conversation, and returns the part that is this job's.
func (c *Conversation) sinceLastTotals(totals Usage) Usage {
	if c == nil {
		return totals
	}
	own := totals.minus(c.Totals)
	c.Totals = totals
	return own
}

// noteTotals keeps a partner's totals for the whole conversation.
func (c *Conversation) noteTotals(totals Usage) {
	if c != nil {
		c.Totals = totals
	}
}

// errConversationLost means that a partner no longer has the conversation that it was to continue.
var errConversationLost = errors.New("it no longer has the conversation")

// converse runs a job in its conversation. If the partner cannot continue that, it gets the whole prompt in a new one.
func converse(ctx context.Context, job Job, run func(context.Context, Job) (Result, error)) (Result, error) {
	c := job.Conversation
	if job.resumes() == "" {
		return run(ctx, job)
	}
	continued := job
	continued.Prompt = c.FollowUp
	result, err := run(ctx, continued)
	if ctx.Err() != nil || !cannotContinue(result, err) {
		result.Continued = true
		return result, err
	}
	job.note(
		runlog.WarningMark,
		"the conversation cannot be continued, so a new one begins: "+document.Shorten(err.Error(), 300),
	)
	c.ID, c.Totals = "", Usage{}
	return run(ctx, job)
}

// cannotContinue reports whether a job failed before its model replied, for a reason that a new conversation may not
// have: the old one is gone, damaged, or too long for the model.
func cannotContinue(result Result, err error) bool {
	if err == nil || result.replied {
		return false
	}
	if failure, ok := errors.AsType[*Failure](err); ok {
		return slices.Contains([]Cause{Failed, Missing, Overflow}, failure.Cause)
	}
	return !errors.Is(err, process.ErrTimeout) && !errors.Is(err, process.ErrSilent)
}

// ResumeCommand returns the command with which a person continues a conversation, in its folder. It is nil for a kind
// of partner that has no such command.
func ResumeCommand(p *partner.Partner, root, id string) ([]string, error) {
	flag := map[partner.Kind]string{
		partner.Claude: "--resume", partner.Codex: "resume", partner.Gemini: "--resume", partner.OpenCode: "--session",
	}[p.Kind]
	if flag == "" || id == "" {
		return nil, nil
	}
	argv, err := program(p, root)
	if err != nil {
		return nil, err
	}
	if len(p.Command) == 0 {
		argv[0] = string(p.Kind) // it is on PATH
	}
	return append(argv, flag, id), nil
}

// Environment returns the variables that a partner's program is given in a folder.
func Environment(p *partner.Partner, dir string) []string {
	env := environment(Job{Partner: p, Dir: dir}, commandLineOf(p.Kind).variables...)
	return slices.DeleteFunc(env, func(entry string) bool { return entry == "NO_COLOR=1" })
}
