package history

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"time"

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
	head gitrepo.ID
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

// Completes reads the subtasks that a commit's message says it completes.
func Completes(message string) (tasks []mission.Ref) {
	for _, match := range regexp.MustCompile(`(?im)^Completes:[ \t]*(\S+/\S+?)[ \t.\r]*$`).FindAllStringSubmatch(message,
		-1) {
		tasks = append(tasks, mission.ParseRef(match[1]))
	}
	return tasks
}

// Update reads the commits that are new since the last call.
func (s *Sources) Update(ctx context.Context, repo *gitrepo.Repo, head gitrepo.ID) error {
	if head == s.head && s.Acted != nil {
		return nil
	}
	if grown, err := repo.Contains(head, s.head); err != nil || !grown || s.Acted == nil {
		*s = Sources{Acted: map[string]mission.ID{}}
	}
	// The log is newest first, so a mission's rename is known before the older commits that have its old id.
	renamed, acted := map[mission.ID]mission.ID{}, map[string]mission.ID{}
	for rev, err := range repo.Grep(ctx, gitrepo.Since(s.head, head), "^(Source|Completes|Renamed-From):") {
		if err != nil {
			*s = Sources{}
			return err
		}
		trailers := ParseTrailers(rev.Message)
		id := mission.ID(trailers[Mission])
		id = cmp.Or(renamed[id], id)
		if old, ok := workspace.MissionID(trailers[RenamedFrom]); ok {
			renamed[old] = id
		}
		if trailers[Source] != "" {
			acted[trailers[Source]] = id
		}
		for _, task := range Completes(rev.Message) {
			s.Completions = append(s.Completions, Completion{task, rev.ID, rev.Author, rev.Time})
		}
	}
	if len(renamed) > 0 {
		for source, id := range s.Acted {
			s.Acted[source] = cmp.Or(renamed[id], id)
		}
	}
	maps.Copy(s.Acted, acted)
	s.head = head
	return nil
}
