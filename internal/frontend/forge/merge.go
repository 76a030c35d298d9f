package forge

import (
	"context"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/merger"
	"control-mision/internal/store/gitrepo"
)

// MergePull is the merger.MergePull of a forge.
func (connect Connect) MergePull(ctx context.Context, s *state.View, request merger.PullMerge) (gitrepo.ID, error) {
	p := &poll{config: s.Trusted(), view: s}
	client, err := connect(ctx, p.config.Gitea.URL, request.Repo)
	if err != nil {
		return "", err
	}
	m := request.Mission
	pull, err := client.OpenPull(m.ID.Branch())
	if err == nil && pull == nil && request.MayOpen {
		pull, err = client.CreatePull(m.ID.Branch(), request.Base, title(m.Name), p.describeWork(ctx, m))
	}
	switch {
	case err != nil:
		return "", err
	case pull == nil:
		return "", mission.Refuse(i18n.Textf("merge it yourself: mision merge %s", m.ID), "%s has no open pull request",
			m.ID.Branch())
	case pull.Base != request.Base:
		return "", mission.Refuse(i18n.Textf("change its target, or: mision set %s base %s", m.ID, pull.Base),
			"%s is for %s, and the mission's base is %s", pull.URL, pull.Base, request.Base)
	}
	subject, body, _ := strings.Cut(request.Message, "\n\n")
	merge := Merge{Method: request.Method, Tip: string(request.Tip), Title: subject, Body: body}
	commit, err := client.MergePull(pull, merge)
	return gitrepo.ID(commit), err
}
