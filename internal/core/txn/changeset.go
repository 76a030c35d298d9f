package txn

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// A Changeset is the commits for one mission or one file of the catalog. They land together.
type Changeset struct {
	view *state.View
	// Path is the file that it is about.
	Path    string
	Commits []gitrepo.Commit
	Records []history.Record
	Seen    map[string][]byte
	// File is the mission's file after the last commit.
	File *mission.File
	// restores is set when a stale save changed nothing: the file is put back, with no commit.
	restores bool
	// Trailers are for the next commit that is added.
	Trailers []history.Trailer
	// notice tells the person that their save was merged, or what it removed.
	notice string
	// Derived is set while the steps follow from a commit, and at is the time of their cause, once it is known.
	Derived bool
	At      time.Time
	// editor is who made the edit or the commit that the steps follow from.
	editor string
	blocks []reportedBlock
}

// NewChangeset starts a changeset that is about no one file.
func NewChangeset(s *state.View) *Changeset { return &Changeset{view: s, Seen: map[string][]byte{}} }

// ChangesetFor starts the changeset of a file. Seen is what the file must still hold at the commit; nil is no file.
func ChangesetFor(s *state.View, file string, seen []byte) *Changeset {
	return &Changeset{view: s, Path: file, Seen: map[string][]byte{file: seen}}
}

// OpenChangeset starts a mission's changeset, with its pending edit as the first commit.
func OpenChangeset(s *state.View, it *state.Item) (*Changeset, error) {
	saved, err := s.Load(it)
	if err != nil {
		return nil, err
	}
	p := ChangesetFor(s, it.Path, saved.Data)
	p.File = saved
	if !it.Dirty() {
		p.Derived = true
		return p, nil
	}
	record := describeEdit(it.PreviousMission(), it.Current, s.Config.Language)
	changes := []gitrepo.Change{{Path: it.Path, Data: saved.Data}}
	if explanation := explainSave(s, it); explanation != "" {
		p.notice = document.OneLine(explanation)
		record.Body = strings.TrimSpace(record.Body + "\n\n" + explanation)
	}
	if it.CopyOf != nil {
		changes, p.notice, err = p.startAfresh(it)
		if err != nil {
			return nil, err
		}
		record.Body += "\n\n" + p.notice
	}
	if it.Stale != nil {
		p.File, changes[0].Data = it.Stale.Merged, it.Stale.Merged.Data
		if blob, err := s.Workspace.Hash(it.Path, p.File.Data, it.Committed); err != nil || blob == it.Committed ||
			bytes.Equal(p.File.Data, it.Previous.Data) {
			p.restores = true
			return p, err
		}
	}
	if it.Origin != nil {
		moved, err := p.Remove(it.Origin.Path, path.Dir(it.Path))
		if err != nil {
			return nil, err
		}
		changes = append(moved, changes...)
		if record.Event == mission.Edit {
			record.Summary = "move from " + strings.TrimPrefix(path.Dir(it.Origin.Path), path.Dir(path.Dir(it.Path))+"/")
		}
		record.More = append(record.More, history.Trailer{Key: history.RenamedFrom, Value: it.Origin.Path})
	}
	by := s.ActorNamed("")
	p.Add(record, by, changes...)
	p.editor = by.Name
	if err := p.addAttachments(it); err != nil {
		return nil, err
	}
	if it.Stale != nil {
		if err := p.recordStale(it, saved.Data); err != nil {
			return nil, err
		}
	}
	return p, p.addSideEffects(it.PreviousMission(), p.File.Mission, mission.Step{})
}

// Add appends a commit.
func (p *Changeset) Add(record history.Record, by state.Actor, changes ...gitrepo.Change) {
	record.Actor, record.More, p.Trailers = by.Name, append(record.More, p.Trailers...), nil
	record.Language = p.view.Config.Language
	p.Records = append(p.Records, record)
	p.Commits = append(p.Commits, gitrepo.Commit{Author: by.Author, Message: record.Message(), Changes: changes})
}

// Notices lists what to tell the people whose saves the changesets commit.
func Notices(plans []*Changeset) (list []string) {
	for _, p := range plans {
		if p.notice != "" {
			list = append(list, p.Path+": "+p.notice)
		}
	}
	return list
}

// Warnings returns the changeset's notice, if any, as a command's warning.
func (p *Changeset) Warnings() document.Diagnostics {
	if p.notice == "" {
		return nil
	}
	warning := document.Top.Error(state.CodeStale, i18n.Raw(p.notice), "")
	warning.Severity = document.Warning
	return document.Diagnostics{warning}.In(p.Path)
}

// Attach adds a file to the last commit.
func (p *Changeset) Attach(change gitrepo.Change) {
	last := &p.Commits[len(p.Commits)-1]
	last.Changes = append(last.Changes, change)
}

// AddSteps writes each step into the file, as a commit, with the messages that it causes.
func (p *Changeset) AddSteps(steps []mission.Step) (err error) {
	s := p.view
	for _, step := range steps {
		var before *mission.Mission
		if p.File == nil {
			p.File, err = mission.NewFile(step.After, s.Config)
		} else {
			before = p.File.Mission
			p.File, err = p.File.With(step.After)
		}
		if err != nil {
			return err
		}
		record := history.Record{
			Mission: step.After.ID, Transition: step.Transition, Summary: step.Summary, Body: step.Reason,
		}
		if step.ByEditor {
			if _, err := p.CauseTime(); err != nil { // it finds the editor of a version that is committed
				return err
			}
			step.Actor = p.editor
		}
		p.Add(record, s.ActorNamed(step.Actor), gitrepo.Change{Path: p.Path, Data: p.File.Data})
		if err := p.addSideEffects(before, p.File.Mission, step); err != nil {
			return err
		}
	}
	p.escalate()
	// Any further steps are a command's, given here and now.
	p.Derived, p.At, p.editor = false, time.Time{}, ""
	return nil
}

// describeEdit is the message of a hand edit. The trailers are of its first transition, and the body lists them all.
func describeEdit(prev, cur *mission.Mission, language i18n.Language) history.Record {
	record := history.Record{Mission: cur.ID, More: []history.Trailer{{Key: history.Via, Value: history.ViaEditor}}}
	transitions := mission.Transitions(prev, cur)
	if len(transitions) == 0 {
		record.Event = mission.Edit
		record.Summary = strings.TrimSpace("edit " + strings.Join(mission.Changed(prev, cur, language), ", "))
		return record
	}
	record.Transition = transitions[0]
	if len(transitions) > 1 {
		record.Summary = fmt.Sprintf("and %d more", len(transitions)-1)
		for _, t := range transitions {
			record.Body += "- " + history.Record{Mission: cur.ID, Transition: t, Language: language}.Subject() + "\n"
		}
		return record
	}
	status, result := cur.Status, ""
	if sub := cur.Subtask(record.Subtask); sub != nil {
		status, result = sub.Status, sub.Result
	}
	record.Body = map[mission.Event]string{
		mission.Create: cur.Name, mission.Block: status.Block, mission.Complete: result,
	}[record.Event]
	return record
}

// Remove returns the changes that delete a file that is gone, with the committed files beside it that are gone too.
// Those that are now in the folder "to" are moved there.
func (p *Changeset) Remove(file, to string) ([]gitrepo.Change, error) {
	s := p.view
	dir := path.Dir(file)
	tracked, err := s.Workspace.Diff("", s.Head.Commit, dir)
	if err != nil {
		return nil, err
	}
	p.Seen[file] = nil
	changes := []gitrepo.Change{{Path: file}}
	present := func(file string) bool {
		_, err := os.Lstat(s.Workspace.Abs(file))
		return !os.IsNotExist(err)
	}
	for _, other := range tracked {
		// A mission inside the folder has a commit of its own.
		if other.Path == file || present(other.Path) || workspace.IsManaged(other.Path) {
			continue
		}
		changes = append(changes, gitrepo.Change{Path: other.Path})
		if moved := to + strings.TrimPrefix(other.Path, dir); to != "" && present(moved) {
			changes = append(changes, gitrepo.Change{Path: moved, Entry: other.After})
		}
	}
	return changes, nil
}

// CatchUpAt returns what the daemon would have committed for a mission by a time: its pending edit, and all that
// follows from it.
func CatchUpAt(ctx context.Context, s *state.View, it *state.Item, now time.Time) (*Changeset, error) {
	prev, err := s.PreviousVersion(ctx, it, nil)
	if err != nil {
		return nil, err
	}
	creator, err := s.Creator(ctx, it)
	if err != nil {
		return nil, err
	}
	p, err := OpenChangeset(s, it)
	if err != nil {
		return nil, err
	}
	env := s.MachineEnv(creator)
	env.Now = now
	return p, p.AddSteps(mission.Advance(prev, it.Current, env))
}

// Annotate adds trailers to one of the commits.
func (p *Changeset) Annotate(i int, trailers ...history.Trailer) {
	p.Records[i].More = append(p.Records[i].More, trailers...)
	p.Commits[i].Message = p.Records[i].Message()
}
