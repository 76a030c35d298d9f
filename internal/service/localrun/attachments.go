package localrun

import (
	"context"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/execution/workdir"
)

// attachmentsDir is where an agent's folder has the mission's attachments. The workspace itself is out of a sandbox's
// sight, and out of reach of most agents' tools.
const attachmentsDir = ".mision/attachments/"

// loadAttachments has the folder filled with the mission's committed attachments, which are those that a worker has too.
func (a *Attempt) loadAttachments(ctx context.Context) error {
	attachments, err := a.View.Attachments(ctx, a.View.ByID[a.Mission.ID])
	if err != nil {
		return err
	}
	for _, attachment := range attachments {
		if !attachment.Usable() || attachment.Committed == "" {
			continue
		}
		data, err := a.View.Workspace.ReadAttachment(attachment)
		if err != nil {
			return err
		}
		a.folder.Attachments = append(a.folder.Attachments,
			workdir.Copy{Path: attachmentsDir + attachment.Name, Mode: 0o644, Data: data})
	}
	return nil
}

// describeAttachments is the part of a prompt that says where they are.
func (a *Attempt) describeAttachments() string {
	if len(a.folder.Attachments) == 0 {
		return ""
	}
	lines := []string{a.View.Localize("The files that the mission links to are in this folder, and are never committed:")}
	for _, file := range a.folder.Attachments {
		lines = append(lines, "- "+document.OneLine(file.Path))
	}
	return strings.Join(lines, "\n")
}
