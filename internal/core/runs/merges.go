package runs

import (
	"context"
	"fmt"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// NoticeMerges records the missions whose work has reached its base branch, by a merge, a squash or a rebase.
func NoticeMerges(ctx context.Context, s *state.View, fetch bool) (made []txn.Commit, err error) {
	tips := map[string]gitrepo.ID{}
	for _, it := range s.Items {
		if it.Invalid() || !it.Current.AwaitsMerge() {
			continue
		}
		// A repository that cannot be read now is looked at again on the next pass, and "why" says what is wrong with it.
		if base, merged := isMerged(ctx, s, it.Current, tips, fetch); merged {
			out, err := command.Do(
				ctx,
				s.Store,
				command.Request{Caller: state.As(s.Coordinator()), Target: string(it.ID()), Rule: func(call *command.Call) error {
					call.Merged(fmt.Sprintf("%s is in %s.", it.ID().Branch(), base))
					return nil
				}},
			)
			if err != nil {
				return made, err
			}
			made = append(made, out.Commits...)
		}
	}
	return made, nil
}

func isMerged(
	ctx context.Context, s *state.View, m *mission.Mission, tips map[string]gitrepo.ID, fetch bool,
) (base string, merged bool) {
	if _, seen := s.Store.Unmerged.Load(string(tips[m.Repo]) + m.Work); seen {
		return "", false
	}
	code, err := coderepo.Open(s, m)
	if err != nil {
		return "", false
	}
	defer code.Close()
	if !fetch && code.Bare() && code.Upstream != nil {
		return "", false
	}
	base, tip, err := code.Base(ctx, fetch && tips[m.Repo] == "")
	tips[m.Repo] = tip
	if _, seen := s.Store.Unmerged.Load(string(tip) + m.Work); seen || err != nil {
		return "", false
	}
	work, err := code.Resolve(m.Work)
	if err != nil && fetch {
		work, err = code.Tip(ctx, m.ID.Branch(), true)
	}
	if err == nil && work != "" {
		merged, err = code.HasMerged(ctx, tip, work)
		if err == nil && !merged {
			s.Store.Unmerged.Store(string(tip)+m.Work, true)
		}
	}
	return base, merged
}
