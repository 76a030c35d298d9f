package localrun

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/state"
	"control-mision/internal/execution/checkout"
	"control-mision/internal/execution/proof"
	"control-mision/internal/execution/sandbox"
	"control-mision/internal/execution/workdir"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// poolOf returns a repository's pool of work folders. It keeps one for each run that may be under way.
func poolOf(s *state.View, code *coderepo.Repo, box *sandbox.Sandbox) workdir.Pool {
	return workdir.Pool{
		Source: code.Source(), Keep: max(s.Config.Concurrency.Total, 1), Sandbox: box,
		StillWants: func(holder string) bool {
			task := mission.ParseRef(holder)
			return mayComeBack(s.Lookup(task.Mission), task.Subtask)
		},
	}
}

func proverOf(
	s *state.View,
	code *coderepo.Repo,
	box *sandbox.Sandbox,
	output io.Writer,
	note func(string, ...any),
) *proof.Prover {
	return &proof.Prover{
		Pool:    poolOf(s, code, box),
		Setup:   code.Setup,
		Timeout: s.Config.Timeouts.Attempt,
		Output:  output,
		Logf:    note,
	}
}

// ReservedDomain is for the e-mail addresses of agents' commits. It is reserved, so no such address is a person's.
const ReservedDomain = "@mision.invalid"

// AgentIdentity is the author of an agent's commits.
func AgentIdentity(name string) gitrepo.Identity {
	return gitrepo.Identity{Name: name, Email: name + ReservedDomain}
}

func authorOf(claim coderepo.Claim) gitrepo.Identity { return AgentIdentity(claim.Agent) }

// borrower is the name under which a run borrows a work folder.
func borrower(claim coderepo.Claim) string { return fmt.Sprintf("%s, run %s", claim.Task, claim.Run) }

// saveWork commits all that was made in a folder, and puts it in the record. If git cannot, the record names the folder.
func saveWork(ctx context.Context, folder *workdir.Folder, r *coderepo.RunRecord, message string) {
	message += workTrailers(r.Task)
	saved, err := folder.Save(ctx, message, coderepo.AsideRefs(r.Run))
	if err != nil {
		what := i18n.Textf("work that git could not save (%s)", document.Shorten(document.OneLine(err.Error()), 200))
		r.Aside = append(r.Aside, checkout.Aside{What: what, Path: folder.Dir})
		return
	}
	r.Work = saved.Commit
	r.Aside = append(r.Aside, saved.Aside...)
}

// endLoan frees a folder for other runs, unless the record says that some work is only there. The folder may be nil.
func endLoan(folder *workdir.Folder, r *coderepo.RunRecord) error {
	if folder == nil || slices.ContainsFunc(r.Aside, func(aside checkout.Aside) bool {
		return strings.HasPrefix(aside.Path, folder.Path+string(filepath.Separator))
	}) {
		return nil
	}
	return folder.MarkSaved()
}

// withAside adds to a text where work was set aside. That comes first, as a long text is cut at its end.
func withAside(language i18n.Language, text string, aside []checkout.Aside) string {
	var lines strings.Builder
	for _, a := range aside {
		lines.WriteString(language.Sprintf("Set aside in %s: %s.\n", a.Where(), a.What))
	}
	return lines.String() + text
}
