package localrun

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"control-mision/internal/core/runs"
	"control-mision/internal/execution/runner"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/prompt"
)

// findConversation opens the conversation that the attempt could continue: that of the subtask's last run or, for a
// follow-up, that of the work which it corrects. There is none on another machine.
func (a *Attempt) findConversation() {
	if corrected := runs.Corrected(a.Mission, &a.Subtask); a.Subtask.Run == "" && len(corrected) > 0 {
		if last, _ := a.Code.ReadRecord(corrected[0].Run); last != nil { // with none to read, it starts afresh
			a.record.Conversation = last.Conversation
		}
	}
	a.conversation = a.prover.Pool.OpenConversation(a.record.Conversation)
}

// acquire gets a work folder: the conversation's own, if that is free.
func (a *Attempt) acquire() (err error) {
	kind := workdir.ForAgents
	if !a.needsSetup() && !a.Code.Setup.IsZero() {
		kind = workdir.WithoutSetup
	}
	var path string
	if a.conversation != nil {
		path = a.conversation.Folder
	}
	a.folder, err = a.prover.Pool.AcquireAt(kind, path)
	if err != nil {
		return obstaclef("Its folder cannot be made: %v", err)
	}
	a.folder.Author = a.author()
	return nil
}

// mayComeBack reports whether a subtask is likely to have another run: it is open, or a review may yet reject it.
func mayComeBack(m *mission.Mission, id mission.SubtaskID) bool {
	sub := m.Subtask(id)
	if sub == nil || !m.State.Open() {
		return false
	}
	return sub.State.Open() || slices.ContainsFunc(m.Subtasks, func(other mission.Subtask) bool {
		return sub.ChangesCode() && other.Type == agent.Review && other.State.Open()
	})
}

// joinConversation keeps the conversation that was found, if this agent and partner can continue it in this folder.
// Otherwise it begins a new one. A command has none.
func (a *Attempt) joinConversation() (err error) {
	kind := a.Backend.Kind
	speaker := workdir.Speaker{Agent: a.Agent, Partner: a.Partner, Kind: kind, Sandboxed: a.folder.Sandboxed}
	if c := a.conversation; c != nil && !c.CanContinue(speaker, a.folder) {
		_ = c.Remove() // what stays is removed once it is old
		a.conversation = nil
	}
	if a.conversation == nil && a.record.Conversation != "" {
		a.Dir.Logf("the earlier conversation cannot be continued here, so the prompt says what came of it")
	}
	a.record.Conversation = ""
	if !runner.Converses(kind) {
		return nil
	}
	if a.conversation == nil {
		a.conversation, err = a.prover.Pool.NewConversation()
	}
	c := a.conversation
	if c == nil {
		return obstaclef("Its folder cannot be made: %v", err)
	}
	c.Speaker, c.Folder = speaker, a.folder.Path
	c.Began = a.saveConversation
	a.record.Conversation = c.Name
	a.Dir.Conversation = c.Name
	return a.folder.Hold(a.Task.String())
}

func (a *Attempt) saveConversation() {
	if a.conversation == nil {
		return
	}
	if err := a.conversation.Save(); err != nil {
		a.Dir.Logf("the conversation is not kept: %v", err)
	}
}

// news returns the sections of working memory that the conversation has not been given as they now are, and a digest
// of every section.
func news(c *workdir.Conversation, memory string) (sections, digests []string) {
	for _, section := range prompt.SplitSections(memory) {
		digest := fmt.Sprintf("%.8x", sha256.Sum256([]byte(section)))
		digests = append(digests, digest)
		if !slices.Contains(c.Told, digest) {
			sections = append(sections, section)
		}
	}
	return sections, digests
}
