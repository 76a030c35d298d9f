package treemerge

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/missionmerge"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// mergeFile decides what becomes of one file.
func (m *merger) mergeFile(ctx context.Context, p pair) error {
	switch {
	case p.local.Entry == p.remote.Entry, p.local.Entry == p.base:
		m.keep(p.path, p.remote.Entry)
	case p.remote.Entry == p.base:
		m.keep(p.path, p.local.Entry)
	case !workspace.Contains(p.path):
		return &OutsideError{p.path}
	case p.local.ID == "":
		m.keep(p.path, p.remote.Entry)
		m.note(p.path, "This clone deleted it while the remote changed it. It was kept.", "")
	case p.remote.ID == "":
		m.keep(p.path, p.local.Entry)
		m.note(p.path, "The remote deleted it while this clone changed it. It was kept.", "")
	case workspace.IsMission(p.path):
		m.mergeMission(p)
	default:
		return m.mergeOther(ctx, p)
	}
	return nil
}

// keep puts a version at a path. If the path is taken, as when two folders moved to one place, it goes beside it.
func (m *merger) keep(file string, e gitrepo.Entry) {
	taken := m.files[file]
	switch {
	case e.ID == "" || taken.Entry == e:
	case taken.ID == "" && taken.Data == nil:
		m.put(file, e)
	default:
		m.note(file, "Two files were moved to this place. The second is now "+m.putBeside(file, e)+".", "")
	}
}

// putBeside keeps a version under a name of its own, and returns its path.
func (m *merger) putBeside(file string, e gitrepo.Entry) string {
	extension := path.Ext(file)
	beside := strings.TrimSuffix(file, extension) + "-" + e.ID.Short() + extension
	m.put(beside, e)
	return beside
}

// maxQuoted bounds the copy of a version in a note.
const maxQuoted = 256 << 10

// noteLoser writes a note with the version that did not stay. One that is too long or is no text becomes a file.
func (m *merger) noteLoser(file, what string, loser gitrepo.Entry) {
	if !loser.IsFile() {
		m.note(file, what, "")
		return
	}
	data, err := m.Repo.Blob(loser.ID)
	text, problems := document.Decode(data)
	if err == nil && problems == nil && len(data) <= maxQuoted && !strings.ContainsRune(text, 0) {
		m.note(file, what, text)
		return
	}
	// The ending keeps it from being read as a note, a mission or a message.
	kept := fmt.Sprintf("%s/%s-%s.orig", workspace.ConflictsDir, loser.ID.Short(), path.Base(file))
	m.put(kept, loser)
	m.note(file, what+" The other version is "+kept+`; remove it with "git rm".`, "")
}

const unmergeable = "The two versions do not merge into a valid file. The remote's was kept."

func (m *merger) mergeMission(p pair) {
	base := m.version(p.path, p.base)
	ours, theirs := m.version(p.path, p.local.Entry), m.version(p.path, p.remote.Entry)
	if ours != nil && theirs == nil {
		m.keep(p.path, p.local.Entry)
		m.noteLoser(p.path, "The remote's version is invalid, so this clone's was kept.", p.remote.Entry)
		return
	}
	var merged *mission.File
	var clashes []missionmerge.Conflict
	if ours != nil {
		merged, clashes, _ = missionmerge.Clones(base, theirs, ours) // with no result, the note below has this side
	}
	if merged == nil {
		m.keep(p.path, p.remote.Entry)
		m.noteLoser(p.path, unmergeable, p.local.Entry)
		return
	}
	m.write(p.path, merged.Data)
	if len(clashes) == 0 {
		return
	}
	m.conflicts[p.path] = clashes
	what := fmt.Sprintf("Both changed %s. Where they differ the file has the remote's value or, of two states, "+
		"the later one; of the markdown it has both. All else was merged.", missionmerge.ListConflicts(clashes))
	m.noteLoser(p.path, what, p.local.Entry)
	// Where the later state is this clone's, the remote's reason for its own may have gone.
	if len(missionmerge.Dropped(base, theirs, merged)) > 0 {
		m.noteLoser(p.path, "This clone's later state replaced some of what the remote wrote.", p.remote.Entry)
	}
}

// mergeOther settles a file that is no mission, and that each side changed in its own way.
func (m *merger) mergeOther(ctx context.Context, p pair) error {
	// What the rules wrote says nothing that the history lacks, so it yields to the other side.
	generated, err := m.isGenerated(ctx, m.local, p.local)
	if err != nil || generated {
		m.keep(p.path, p.remote.Entry)
		return err
	}
	generated, err = m.isGenerated(ctx, m.remote, p.remote)
	if err != nil || generated {
		m.keep(p.path, p.local.Entry)
		return err
	}
	if _, isMessage := workspace.MessageOwner(p.path); isMessage && p.base.ID == "" && p.local.IsFile() {
		m.keepBothMessages(p)
		return nil
	}
	merged, err := m.mergeLines(ctx, p)
	if merged != nil || err != nil {
		m.write(p.path, merged)
		return err
	}
	m.keep(p.path, p.remote.Entry)
	m.noteLoser(p.path, unmergeable, p.local.Entry)
	return nil
}

// mergeLines returns nil unless the two versions merge by line into a valid file.
func (m *merger) mergeLines(ctx context.Context, p pair) ([]byte, error) {
	var texts [3][]byte
	for i, e := range []gitrepo.Entry{p.base, p.remote.Entry, p.local.Entry} {
		if !e.IsFile() {
			return nil, nil
		}
		text, err := m.Repo.Content(p.path, e.ID)
		if err != nil {
			return nil, nil //nolint:nilerr // one that is too large to read is a conflict like any other
		}
		texts[i] = text
	}
	merged, clean, err := gitrepo.MergeText(ctx, texts[0], texts[1], texts[2])
	if err != nil || !clean || !m.isValid(p.path, merged) {
		return nil, err
	}
	return merged, nil
}

func (m *merger) isValid(file string, data []byte) bool {
	if owner, isMessage := workspace.MessageOwner(file); isMessage {
		_, problems := message.Parse(message.ParseID(file), owner, data, m.Calendar)
		return !problems.Failed()
	}
	kind := workspace.KindOf(file)
	return kind == nil || !kind.Add(&workspace.Catalog{}, file, data).Failed()
}

// renamedMessages maps the ids that messages had to those that they have.
type renamedMessages map[message.ID]message.ID

// keepBothMessages renames the local one of two messages that were given one name. Each is still to be answered.
func (m *merger) keepBothMessages(p pair) {
	m.keep(p.path, p.remote.Entry)
	beside, box := m.putBeside(p.path, p.local.Entry), path.Dir(p.path)
	if m.renamed[box] == nil {
		m.renamed[box] = renamedMessages{}
	}
	m.renamed[box][message.ParseID(p.path)] = message.ParseID(beside)
}

// rethread points the new local messages at the renamed ones that they follow.
// Without it, a reply would count as the answer to the remote's message of that name.
func (m *merger) rethread(pairs []pair) error {
	for _, p := range pairs {
		renamed := m.renamed[path.Dir(p.path)]
		if renamed == nil || p.base.ID != "" || !p.local.IsFile() || p.local.Entry == p.remote.Entry {
			continue
		}
		file := p.path
		if id, ok := renamed[message.ParseID(file)]; ok {
			file = path.Join(path.Dir(file), string(id)+path.Ext(file))
		}
		if m.files[file].Entry != p.local.Entry {
			continue
		}
		data, err := m.Repo.Content(file, p.local.ID)
		if err != nil {
			return err
		}
		rethreaded, err := message.Rethread(data, renamed)
		if err == nil && !bytes.Equal(rethreaded, data) { // one that cannot be edited stays as it was written
			m.write(file, rethreaded)
		}
	}
	return nil
}
