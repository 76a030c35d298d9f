package history

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// The trailers of work across clones.
const (
	// Source names the outside fact that a commit acted on, so that it acts only once.
	Source Key = "Source"
	// Claim is random, and makes a claim's commit unlike any other clone's.
	Claim Key = "Claim"
)

// Sources is what the log says of outside facts, as of one commit.
type Sources struct {
	commits search[sourceCommit]
	// Acted maps each source to the mission that it was about, by the id that this has now.
	Acted map[string]mission.ID
	// Completions are the commits that say "Completes: ID/SUB".
	Completions []Completion
}

// A Completion is a commit's word that a subtask is done.
type Completion struct {
	Task   mission.Ref
	Commit gitrepo.ID
	Author gitrepo.Identity
	Time   time.Time
}

// Source goes by the author's date, which outlasts a rebase and is the same through git and through a server's API.
func (c Completion) Source() string {
	return "commit/" + c.Time.UTC().Format("20060102T150405Z") + "/" + c.Task.String()
}

var completesLine = document.Pattern(`(?im)^Completes:[ \t]*(\S+/\S+?)[ \t.\r]*$`)

// Completes reads the subtasks that a commit's message says it completes.
func Completes(message string) (tasks []mission.Ref) {
	for _, found := range completesLine().FindAllStringSubmatch(message, -1) {
		tasks = append(tasks, mission.ParseRef(found[1]))
	}
	return tasks
}

// A sourceCommit is what one commit says of outside facts, or of a mission's new id.
type sourceCommit struct {
	Source           string
	Mission, Renamed mission.ID
	Completions      []Completion
}

var sourceQuery = query[sourceCommit]{
	cache: "sources", pattern: "^(Source|Completes|Renamed-From):", read: newSourceCommit,
}

func newSourceCommit(rev gitrepo.Revision) sourceCommit {
	trailers := ParseTrailers(rev.Message)
	c := sourceCommit{Source: trailers[Source], Mission: mission.ID(trailers[Mission])}
	if old, ok := workspace.MissionID(trailers[RenamedFrom]); ok {
		c.Renamed = old
	}
	for _, task := range Completes(rev.Message) {
		c.Completions = append(c.Completions, Completion{task, rev.ID, rev.Author, rev.Time})
	}
	return c
}

// Update reads the commits that are new since the last call.
func (s *Sources) Update(ctx context.Context, ws *workspace.Workspace, head gitrepo.ID) error {
	before := len(s.commits.matches)
	kept, err := s.commits.update(ctx, ws, sourceQuery, head)
	if err != nil {
		*s = Sources{}
		return err
	}
	if kept < before || s.Acted == nil {
		s.Acted, s.Completions, kept = map[string]mission.ID{}, nil, 0
	}
	s.add(s.commits.matches[kept:])
	return nil
}

// add goes through new commits newest first, so a mission's rename is known before the commits that have its old id.
func (s *Sources) add(commits []match[sourceCommit]) {
	renamed, acted := map[mission.ID]mission.ID{}, map[string]mission.ID{}
	for _, m := range slices.Backward(commits) {
		c := m.value
		id := cmp.Or(renamed[c.Mission], c.Mission)
		if c.Renamed != "" {
			renamed[c.Renamed] = id
		}
		if c.Source != "" {
			acted[c.Source] = id
		}
		s.Completions = append(s.Completions, c.Completions...)
	}
	if len(renamed) > 0 {
		for source, id := range s.Acted {
			s.Acted[source] = cmp.Or(renamed[id], id)
		}
	}
	maps.Copy(s.Acted, acted)
}
