package reconcile

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/store/gitrepo"
)

// attachments commits the linked files that have come or changed since their mission was committed.
func (p *pass) attachments(ctx context.Context) error {
	for _, it := range p.view.Items {
		if it.Invalid() || len(it.Current.LinkedFiles) == 0 || it.Dirty() {
			continue
		}
		changes, err := p.ws.AttachmentChanges(ctx, p.view.Head.Commit, it.Path, it.Current.LinkedFiles)
		if err != nil {
			p.fail(it.Path, err)
			continue
		}
		if changes = slices.DeleteFunc(changes, p.stillWriting); len(changes) > 0 {
			p.changesets = append(p.changesets, txn.AttachmentChangeset(p.view, it, changes))
		}
	}
	return nil
}

// stillWriting reports whether an attachment changed too recently to be taken for whole.
func (p *pass) stillWriting(change gitrepo.Change) bool {
	version := gitrepo.ID(fmt.Sprintf("%x", sha256.Sum256(change.Data)))
	p.debouncer.noteSave(change.Path, version, p.now, p.now, false)
	typing, _ := p.stillTyping(change.Path)
	return typing
}

// stillCopying reports whether a copied folder is so new that more of its files may be on their way. Their own times
// say nothing, as a copy may keep them.
func (p *pass) stillCopying(it *state.Item) bool {
	p.debouncer.noteSave(it.Path, it.Blob, p.now, p.now, false)
	typing, _ := p.stillTyping(it.Path)
	return typing
}
