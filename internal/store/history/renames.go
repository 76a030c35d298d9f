package history

import (
	"context"
	"slices"
	"strings"

	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// Renames lists the ids that missions have left since a commit, each with the one that it has ended up with. If that
// commit is unknown, there are none.
func (h *History) Renames(ctx context.Context, since, head gitrepo.ID) (renames []mission.Rename, err error) {
	if since == head || len(since) != len(head) || !h.addsMission(since, head) {
		return nil, nil
	}
	// A rename deletes a file, which few commits do.
	commits, err := gitrepo.Program{Dir: h.repo.Root}.List(ctx, "log", "-z", "--reverse", "--topo-order", "--full-history",
		"--no-merges", "--no-renames", "--no-show-signature", "--diff-filter=D", "--no-patch", "--format=%H %P%n%B",
		string(gitrepo.Since(since, head)), "--", workspace.MissionsDir)
	if err != nil {
		return nil, err
	}
	for _, record := range commits {
		ids, message, _ := strings.Cut(record, "\n")
		commit, parent, _ := strings.Cut(ids, " ")
		found, err := h.renamesIn(gitrepo.ID(parent), gitrepo.ID(commit), ParseTrailers(message)[RenamedFrom])
		if err != nil {
			return nil, err
		}
		for _, rename := range found {
			for i := range renames {
				if renames[i].To == rename.From {
					renames[i].To = rename.To
				}
			}
		}
		renames = append(renames, found...)
	}
	return renames, nil
}

// addsMission is a quick test that spares most passes a git process.
func (h *History) addsMission(since, head gitrepo.ID) bool {
	changes, _ := h.repo.Diff(since, head, workspace.MissionsDir) // that commit may have been pruned
	return slices.ContainsFunc(changes, func(d gitrepo.Difference) bool {
		return d.Before.ID == "" && workspace.IsMission(d.Path)
	})
}

func (h *History) renamesIn(parent, commit gitrepo.ID, renamedFrom string) (renames []mission.Rename, err error) {
	changes, err := h.repo.Diff(parent, commit, workspace.MissionsDir)
	if err != nil {
		return nil, err
	}
	var moves []missionChange
	for _, d := range changes {
		if !workspace.IsMission(d.Path) || d.Before.ID != "" && d.After.ID != "" {
			continue
		}
		version, err := h.Mission(d.Path, d.Before.ID+d.After.ID)
		if err != nil {
			return nil, err
		}
		move := missionChange{path: d.Path, existed: true, before: []*mission.Mission{version}}
		if d.After.ID != "" {
			move = missionChange{path: d.Path, exists: true, before: []*mission.Mission{nil}, after: version}
		}
		moves = append(moves, move)
	}
	for _, move := range pairRenames(moves, renamedFrom) {
		if move.oldPath != "" && move.before[0].ID != move.after.ID {
			renames = append(renames, mission.Rename{From: move.before[0].ID, To: move.after.ID})
		}
	}
	return renames, nil
}
