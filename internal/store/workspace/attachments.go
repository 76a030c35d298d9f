package workspace

import (
	"context"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/store/gitrepo"
)

// The limits on a mission's attachments. git keeps every version for ever, and every clone gets them all.
const (
	MaxAttachmentSize  = 10 << 20
	MaxAttachmentsSize = 50 << 20
)

// An Attachment is a file in a mission's folder to which the mission links.
type Attachment struct {
	// Path is in the workspace, and Name in the mission's folder.
	Path, Name string
	// Committed is its blob in the last commit, if it has one.
	Committed gitrepo.ID
	// Refused says why it is neither committed nor given to agents. It is nil for most.
	Refused *document.Diagnostic

	// info is nil if the file is only in the last commit.
	info fs.FileInfo
}

// Usable reports whether the file is there, and within the limits.
func (a Attachment) Usable() bool { return a.info != nil && a.Refused == nil }

// Attachments finds the files that a mission's links name. A link to nothing is left out, as it may be about the code.
func (w *Workspace) Attachments(
	ctx context.Context, head gitrepo.ID, missionFile string, links []string,
) (found []Attachment, err error) {
	var total int64
	for _, link := range links {
		name, err := w.linkedName(head, path.Dir(missionFile), link)
		if err != nil {
			return nil, err
		}
		a := w.findAttachment(path.Dir(missionFile), name)
		if slices.ContainsFunc(found, func(other Attachment) bool { return other.Path == a.Path }) {
			continue
		}
		if IsMission(a.Path) || IsMessage(a.Path) || a.info != nil && a.info.IsDir() && w.holdsMission(a.Path) {
			continue
		}
		committed, err := w.Find(head, a.Path)
		if err != nil {
			return nil, err
		}
		if committed.IsFile() {
			a.Committed = committed.ID
		}
		if a.info != nil {
			a.Refused = w.refuseAttachment(ctx, a, total)
		}
		if a.Usable() {
			total += a.info.Size()
		}
		if a.info != nil || a.Committed != "" {
			found = append(found, a)
		}
	}
	return found, nil
}

// findAttachment tries both Unicode forms of a name, since a link is typed in one and a Mac may save the other.
func (w *Workspace) findAttachment(dir, link string) Attachment {
	for _, name := range slices.Compact([]string{link, norm.NFC.String(link), norm.NFD.String(link)}) {
		if info, err := os.Lstat(w.Abs(dir + "/" + name)); err == nil {
			return Attachment{Path: dir + "/" + name, Name: name, info: info}
		}
	}
	return Attachment{Path: dir + "/" + link, Name: link}
}

func (w *Workspace) holdsMission(dir string) bool {
	return slices.Contains(sideDirs, path.Base(dir)) || w.ReadFile(dir+"/"+MissionFile).Exists()
}

func (w *Workspace) refuseAttachment(ctx context.Context, a Attachment, before int64) *document.Diagnostic {
	refuse := func(why, hint i18n.Text) *document.Diagnostic {
		message := i18n.Textf("%s is not committed, nor given to agents, as %s", document.Quote(a.Name), why)
		return new(document.Top.Warning("attachment", message, hint))
	}
	const elsewhere i18n.Text = "keep it elsewhere, and link to its address"
	switch {
	case a.info.IsDir():
		return refuse("it is a folder", "link to each file in it")
	case !a.info.Mode().IsRegular() || w.linkOnTheWay(path.Dir(a.Path)) != nil:
		return refuse("it is behind a symbolic link", "put the file or the folder itself here")
	case slices.ContainsFunc(strings.Split(a.Name, "/"), IsScratch):
		return refuse("it is hidden or temporary", "give it an ordinary name")
	case a.info.Size() > MaxAttachmentSize:
		return refuse(i18n.Textf("it is larger than the limit of %d MiB", MaxAttachmentSize>>20), elsewhere)
	case before+a.info.Size() > MaxAttachmentsSize:
		return refuse(i18n.Textf("the mission's files pass the limit of %d MiB", MaxAttachmentsSize>>20), elsewhere)
	case a.Committed == "" && w.isIgnored(ctx, a.Path):
		return refuse("git ignores it", `if it holds no secret, add it with "git add --force" and commit it`)
	}
	return nil
}

func (w *Workspace) isIgnored(ctx context.Context, file string) bool {
	ignored, err := gitrepo.Program{Dir: w.Root}.List(ctx,
		"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", ":(literal)"+file)
	return err != nil || len(ignored) > 0 // in doubt, it may be a secret
}

// ReadAttachment reads one that is usable.
func (w *Workspace) ReadAttachment(a Attachment) ([]byte, error) {
	return readUpTo(w.Abs(a.Path), a.info.Size(), MaxAttachmentSize)
}

// A hashedFile is a file's blob id, with the stat that the file had.
type hashedFile struct {
	stat stat
	blob gitrepo.ID
}

// AttachmentChanges returns what a commit lacks of the files that a mission's links name. The caller holds Lock.
func (w *Workspace) AttachmentChanges(
	ctx context.Context, head gitrepo.ID, missionFile string, links []string,
) (changes []gitrepo.Change, err error) {
	attachments, err := w.Attachments(ctx, head, missionFile, links)
	if err != nil {
		return nil, err
	}
	for _, a := range attachments {
		if a.info == nil {
			changes = append(changes, gitrepo.Change{Path: a.Path})
		}
		if !a.Usable() || w.hashed[a.Path] == (hashedFile{statOf(a.info), a.Committed}) {
			continue
		}
		started := time.Now()
		change := gitrepo.Change{Path: a.Path}
		change.Data, err = w.ReadAttachment(a)
		if err != nil {
			return nil, err
		}
		blob, err := w.Hash(a.Path, change.Data, a.Committed)
		if err != nil {
			return nil, err
		}
		w.hashed[a.Path] = hashedFile{statOf(a.info).trustedAt(started), blob}
		if a.info.Mode()&0o100 != 0 {
			change.Mode = gitrepo.Executable
		}
		if blob != a.Committed {
			changes = append(changes, change)
		}
	}
	return changes, nil
}
