package forge

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
)

var (
	linkLine   = document.Pattern("(?i)^[*_]*(?:misi[oó]n|mission)[*_]*:[*_]*[ \t]*`?([^\\s`]+?)`?[ \t.]*$")
	linkBranch = document.Pattern(`^(?:tarea|task)/([^/]+/.+)$`)
)

// maxLinks is how many subtasks one pull request may name.
const maxLinks = 20

// namedIn lists all that a pull request names, in its branch or in its description. That of a mission's own branch
// names nothing, whatever its agents have written.
func namedIn(pull *Pull) (refs []mission.Ref) {
	if strings.HasPrefix(pull.Branch, mission.BranchPrefix) && markerOf(pull.Body) == branchMarker {
		return nil
	}
	if match := linkBranch().FindStringSubmatch(pull.Branch); match != nil {
		refs = append(refs, mission.ParseRef(match[1]))
	}
	for _, line := range document.PlainLines(pull.Body) {
		match := linkLine().FindStringSubmatch(line)
		if match != nil && !slices.Contains(refs, mission.ParseRef(match[1])) {
			refs = append(refs, mission.ParseRef(match[1]))
		}
	}
	return first(refs, maxLinks)
}

// linkedTasks lists the subtasks that a pull request names.
func linkedTasks(pull *Pull) []mission.Ref {
	return slices.DeleteFunc(namedIn(pull), func(ref mission.Ref) bool { return ref.Subtask == "" })
}

// linkedPulls has the newest pull request that names each subtask, unless it was closed without merging.
func (p *poll) linkedPulls() map[mission.Ref]*Pull {
	if p.links == nil {
		p.links = map[mission.Ref]*Pull{}
		for _, r := range p.repos {
			for _, pull := range inOrder(r.pulls) {
				for _, task := range linkedTasks(pull) {
					if (pull.Open || pull.isMerged()) && r.isApplied(link{r, pull, task}.eventSource("opened", 0)) {
						p.links[task] = pull
					}
				}
			}
		}
	}
	return p.links
}

const linksMarker = "links"

// answerLinks tells each open pull request which of the subtasks that it names do not exist.
func (r *repoPoll) answerLinks(context.Context) (err error) {
	for _, pull := range inOrder(r.pulls) {
		if pull.Open {
			err = cmp.Or(err, r.answerLinksOf(pull))
		}
	}
	return err
}

func (r *repoPoll) answerLinksOf(pull *Pull) error {
	unknown := slices.DeleteFunc(namedIn(pull), r.taskExists)
	earlier, err := r.findMarked(pull.Number, linksMarker)
	if err != nil || len(unknown) == 0 && earlier == nil {
		return err
	}
	// A stranger to a code repository may not know the missions' names.
	maySee := r.isWorkspace()
	if !maySee {
		maySee, err = r.canWrite(pull.Author)
	}
	if err != nil || !maySee {
		return err
	}
	text := r.newPage()
	for _, ref := range unknown {
		if near := r.nearest(ref); near != "" {
			text.line("- %s is not a subtask. Did you mean %s?", code(ref.String()), code(near))
		} else {
			text.line("- %s is not a subtask.", code(ref.String()))
		}
	}
	if len(unknown) == 0 {
		text.line("Every subtask that this pull request names exists now.")
	} else {
		text.endList(0)
		text.line("Name one in the description, on a line of its own: `Mision: ID/SUB`. `/mision status ID` lists them.")
	}
	return r.putComment(pull.Number, linksMarker, text.String())
}

// nearest returns what was most likely meant by the name of a mission or a subtask, or "".
func (p *poll) nearest(ref mission.Ref) string {
	m := p.view.Lookup(ref.Mission)
	if m == nil {
		var ids []string
		for _, it := range p.view.Items {
			ids = append(ids, string(it.ID()))
		}
		if it, err := p.view.Mission(string(ref.Mission)); err == nil { // a prefix
			m = it.Current
		} else {
			m = p.view.Lookup(mission.ID(document.Nearest(string(ref.Mission), ids)))
		}
	}
	if m == nil {
		return ""
	}
	var all, open []string
	for _, sub := range m.Subtasks {
		all = append(all, string(sub.ID))
		if sub.State.Open() {
			open = append(open, string(sub.ID))
		}
	}
	sub := document.Nearest(string(ref.Subtask), all)
	if ref.Subtask == "" && m.ID != ref.Mission {
		sub = ""
	} else if sub == "" || ref.Subtask == "" {
		sub = cmp.Or(open...)
	}
	return mission.Ref{Mission: m.ID, Subtask: mission.SubtaskID(sub)}.String()
}
