package control

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"control-mision/internal/document"
	"control-mision/internal/gitrepo"
	"control-mision/internal/mission"
	"control-mision/internal/workspace"
)

// A joiner merges the remote's tip into the local commit. Where the two truly
// conflict the remote wins, as others may have acted on it, and a note keeps the local side.
type joiner struct {
	*Survey
	link      link
	base, tip gitrepo.ID

	// changes are to the local commit.
	changes []gitrepo.Change
	notes   []string
}

// An edit is what one side did to a file. A mission that moved has another path.
type edit struct {
	path          string
	before, after gitrepo.Entry
}

// edits maps each path of the base, or each new one, to what a side did to it.
func (j *joiner) edits(side gitrepo.ID) (map[string]edit, error) {
	changes, err := j.ws.Diff(j.base, side, "")
	if err != nil {
		return nil, err
	}
	edits := map[string]edit{}
	var added []gitrepo.Difference
	for _, d := range changes {
		if edits[d.Path] = (edit{d.Path, d.Before, d.After}); isMission(d.Path) && d.Before.ID == "" {
			added = append(added, d)
		}
	}
	for _, gone := range changes {
		if !isMission(gone.Path) || gone.After.ID != "" {
			continue
		}
		i := slices.IndexFunc(added, func(d gitrepo.Difference) bool { return path.Base(path.Dir(d.Path)) == path.Base(path.Dir(gone.Path)) })
		if i < 0 {
			was := j.version(gone.Path, gone.Before)
			i = slices.IndexFunc(added, func(d gitrepo.Difference) bool {
				is := j.version(d.Path, d.After)
				return was != nil && is != nil && mission.Same(was.Mission, is.Mission)
			})
		}
		if i >= 0 {
			edits[gone.Path] = edit{added[i].Path, gone.Before, added[i].After}
			delete(edits, added[i].Path)
			added = slices.Delete(added, i, i+1)
		}
	}
	return edits, nil
}

// version is nil for one that is missing or cannot be read, which is then not merged by meaning.
func (j *joiner) version(file string, e gitrepo.Entry) *mission.File {
	if !e.IsFile() {
		return nil
	}
	f, _ := j.history.File(file, e.ID)
	return f
}

func (j *joiner) put(file string, e gitrepo.Entry) {
	j.changes = append(j.changes, gitrepo.Change{Path: file, Entry: e})
}

func (j *joiner) join(ctx context.Context) error {
	ours, err := j.edits(j.Head.Commit)
	if err != nil {
		return err
	}
	theirs, err := j.edits(j.tip)
	if err != nil {
		return err
	}
	for _, file := range slices.Sorted(maps.Keys(theirs)) {
		remote := theirs[file]
		local, both := ours[file]
		if !both {
			local = edit{file, remote.before, remote.before}
			remote.path = followMove(ours, remote)
		}
		// A folder that either side moved is where that side put it.
		target := local.path
		if remote.path != file {
			target = remote.path
			j.put(local.path, gitrepo.Entry{})
		}
		switch {
		case local.after == remote.after, local.after == local.before:
			j.put(target, remote.after)
		case remote.after == remote.before:
			j.put(target, local.after)
		case !inWorkspace(file):
			return &SyncError{
				fmt.Sprintf("both this clone and %s changed %s, which is outside the workspace's folders", j.link, document.Quote(file)),
				fmt.Sprintf("merge it yourself: git pull --no-rebase %s %s", j.link.Name, j.link.branch),
			}
		default:
			if err := j.both(ctx, target, local, remote); err != nil {
				return err
			}
		}
	}
	for file, local := range ours {
		if _, both := theirs[file]; !both && followMove(theirs, local) != local.path {
			j.put(local.path, gitrepo.Entry{})
			j.put(followMove(theirs, local), local.after)
		}
	}
	return nil
}

// followMove gives a file that one side added beside a mission the folder to which the other side moved that mission.
func followMove(other map[string]edit, e edit) string {
	if e.before.ID != "" || isMission(e.path) {
		return e.path
	}
	for dir := path.Dir(e.path); strings.HasPrefix(dir, workspace.MissionsDir+"/"); dir = path.Dir(dir) {
		if moved, ok := other[dir+"/"+workspace.MissionFile]; ok {
			return path.Dir(moved.path) + strings.TrimPrefix(e.path, dir)
		}
	}
	return e.path
}

// both settles a file that each side changed in its own way.
func (j *joiner) both(ctx context.Context, file string, local, remote edit) error {
	switch {
	case local.after.ID == "":
		j.put(file, remote.after)
		j.note(file, "This clone deleted it while the remote changed it. It was kept.", local)
		return nil
	case remote.after.ID == "":
		j.put(file, local.after)
		j.note(file, "The remote deleted it while this clone changed it. It was kept.", edit{})
		return nil
	case isMission(file):
		j.bothMission(file, local, remote)
		return nil
	case derived(file):
		j.put(file, remote.after)
		return nil
	}
	var sides [3][]byte
	mergeable := local.before.IsFile() && local.after.IsFile() && remote.after.IsFile()
	for i, e := range []gitrepo.Entry{local.before, remote.after, local.after} {
		if mergeable {
			var err error
			sides[i], err = j.ws.Content(file, e.ID)
			mergeable = err == nil
		}
	}
	if mergeable {
		merged, clean, err := gitrepo.MergeText(ctx, sides[0], sides[1], sides[2])
		if err != nil {
			return err
		}
		if kind := workspace.KindOf(file); clean && (kind == nil || !kind.Add(&workspace.Catalog{}, file, merged).Failed()) {
			j.changes = append(j.changes, gitrepo.Change{Path: file, Data: merged})
			return nil
		}
	}
	j.put(file, remote.after)
	j.note(file, "The two versions do not merge into a valid file. The remote's was kept.", local)
	return nil
}

// derived files are written by the rules, so two clones' versions of one say the same.
func derived(file string) bool {
	return path.Base(file) == "informe.md" || path.Base(path.Dir(file)) == "mensajes" || path.Dir(file) == "control-mision/docs/agentes"
}

func (j *joiner) bothMission(file string, local, remote edit) {
	base, ours, theirs := j.version(file, local.before), j.version(file, local.after), j.version(file, remote.after)
	if local.before.ID == "" && ours != nil && theirs != nil && ours.Name != theirs.Name {
		aside := path.Join(path.Dir(file)+"-"+local.after.ID.Short()[:4], path.Base(file))
		j.put(file, remote.after)
		j.put(aside, local.after)
		j.note(file, fmt.Sprintf("Two different missions were created with one id. This clone's is now %s.", aside), edit{})
		return
	}
	if ours != nil && theirs == nil {
		j.put(file, local.after)
		j.note(file, "The remote's version is invalid, so this clone's was kept.", remote)
		return
	}
	if ours != nil {
		if merged, clashes, err := mission.Converge(base, theirs, ours); err == nil {
			if j.changes = append(j.changes, gitrepo.Change{Path: file, Data: merged.Data}); len(clashes) == 0 {
				return
			}
			j.note(file, fmt.Sprintf("Both changed %s. Where they differ the file has the remote's value or, of two states, the later one; "+
				"of the markdown it has both. All else was merged.", listClashes(clashes)), local)
			return
		}
	}
	j.put(file, remote.after)
	j.note(file, "The two versions do not merge into a valid file. The remote's was kept.", local)
}

func listClashes(clashes []mission.Clash) string {
	names := make([]string, len(clashes))
	for i, clash := range clashes {
		names[i] = clash.String()
	}
	return document.Shorten(strings.Join(slices.Compact(names), ", "), 500)
}

// maxQuoted bounds the copy of the other side in a note. git has all of it.
const maxQuoted = 256 << 10

func (j *joiner) note(file, what string, other edit) {
	var text strings.Builder
	fmt.Fprintf(&text, "# %s\n\n%s\n\nMend the file if need be, and delete this note. The two sides are the commits %s (this clone) and %s (%s).\n",
		document.OneLine(file), what, j.Head.Commit.Short(), j.tip.Short(), j.link)
	if other.after.IsFile() {
		if data, err := j.ws.Blob(other.after.ID); err == nil && len(data) <= maxQuoted {
			if quoted, problems := document.Decode(data); problems == nil {
				text.WriteString("\nThe other version:\n\n")
				for line := range strings.Lines(document.Printable(quoted)) {
					text.WriteString("    " + line)
				}
			}
		}
	}
	name := fmt.Sprintf("%s/%s-%s.md", workspace.ConflictsDir, document.Slug(strings.TrimPrefix(strings.TrimSuffix(file, path.Ext(file)), workspace.MissionsDir), 120), j.tip.Short())
	j.changes, j.notes = append(j.changes, gitrepo.Change{Path: name, Data: []byte(text.String())}), append(j.notes, name)
}
