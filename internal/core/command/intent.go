package command

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	plans "control-mision/internal/rules/plan"
)

const maxRequest = 20000

// A Handled is what became of a request in plain words.
type Handled struct {
	plans.Classification
	// Agent is who it is addressed to, if anyone.
	Agent string `json:"agent,omitempty"`
	// Follows is set when it is added to the mission of an earlier request.
	Follows bool              `json:"follow_up,omitempty"`
	Mission mission.ID        `json:"mission,omitempty"`
	Subtask mission.SubtaskID `json:"subtask,omitempty"`
	// Missions, Agents, Doc and Answer are what a lookup found.
	Missions []state.Mission `json:"missions,omitempty"`
	Agents   []string        `json:"agents,omitempty"`
	Doc      *state.Doc      `json:"doc,omitempty"`
	Answer   string          `json:"answer,omitempty"`
	Outcome  *Result         `json:"-"`
}

// Found reports whether a lookup has something to show.
func (h *Handled) Found() bool { return h.Missions != nil || h.Agents != nil || h.Doc != nil }

// Objective is the mission that some plain words ask for.
func Objective(text string) Draft {
	text = mission.Clean(text)
	name, _, _ := strings.Cut(text, "\n")
	return Draft{Name: document.Shorten(name, 80), Body: text}
}

// HandleOptions say how a request in plain words is met.
type HandleOptions struct {
	// Mode, if set, takes the place of the one that the request would be given.
	Mode plans.Mode
	// Base, if set, is the branch that its work is for.
	Base string
	// DryRun only classifies it.
	DryRun bool
}

// Handle classifies a request in plain words, and then answers it or turns it into work.
func Handle(
	ctx context.Context, c *state.Store, caller state.Caller, request string, opts HandleOptions,
) (*Handled, error) {
	request = mission.Clean(request)
	if request == "" || len(request) > maxRequest {
		return nil, mission.Refuse(`say it in a few sentences, or write a mission: mision new NAME --edit`,
			"a request has from 1 to %d bytes, and this has %d", maxRequest, len(request))
	}
	s, err := c.Read(ctx)
	if err != nil {
		return nil, err
	}
	h := &Handled{}
	// A request that only mentions several agents is for none of them.
	if match, err := s.Agents.Addressee(request); match.Agent != nil {
		h.Agent = match.Name
		request = cmp.Or(plans.StripAddressee(request, match.Typed), request)
	} else if err != nil && strings.Contains(request, "@") {
		return nil, mission.Refuse("use the whole name", "%v", err)
	}
	h.Classification = plans.Classify(request)
	if opts.Mode != "" {
		h.Mode, h.Reason = opts.Mode, fmt.Sprintf("--%s was given", opts.Mode)
	}
	rules := s.Planning()
	// With no model to plan it, it would get the software workflow, or go to whoever its keywords suggest.
	if opts.Mode == "" && h.Mode == plans.Planned && h.Agent != "" && !rules.HasPlanner &&
		rules.NotAboutCode(request, h.Agent) {
		h.Mode, h.Reason = plans.Direct, "it is not about code, and is addressed to "+h.Agent
	}
	last := lastRequest(s, s.ActorName(caller))
	h.Follows = h.Mode == plans.Direct && h.FollowUp && last != nil && cmp.Or(opts.Base, last.Base) == last.Base
	if h.Follows {
		h.Mission, h.Reason = last.ID, "it is a small follow-up to "+string(last.ID)
	}
	d := Objective(request)
	task := mission.Subtask{Name: d.Name, Assignee: h.Agent}
	if request != d.Name {
		task.Description = request
	}
	d.Approve, d.Base, d.tag = true, opts.Base, mission.RequestTag
	work := Request{Verb: DoCreate, Caller: caller, Draft: d}
	switch {
	case opts.DryRun:
		return h, nil
	case h.Mode == plans.Lookup:
		return h, lookUp(s, request, h)
	case h.Follows:
		task.DependsOn = leafSubtasks(last)
		if who, _ := rules.Route(&task, nil); who == nil && len(last.Steps()) == 1 {
			task.Assignee = last.Steps()[0].Assignee
		}
		work = Request{Verb: DoAdd, Caller: caller, Target: string(last.ID), Subtasks: []mission.Subtask{task}}
	case h.Mode == plans.Direct:
		task.ID, h.Subtask = s.DirectStepID(), s.DirectStepID()
		work.Subtasks = []mission.Subtask{task}
		work.Draft.fill = addSubtasks
	case h.Agent != "":
		work.Draft.Body += "\n\n" + s.Localize("It was asked of %s.", h.Agent)
	}
	h.Outcome, err = Do(ctx, c, work)
	if err != nil {
		return nil, err
	}
	h.Mission = h.Outcome.Mission.ID
	if h.Outcome.Task != nil {
		h.Subtask = h.Outcome.Task.ID
	}
	return h, nil
}

// leafSubtasks lists the open subtasks that no other waits for.
func leafSubtasks(m *mission.Mission) (ids []string) {
	for _, s := range m.Subtasks {
		if s.State.Open() && !slices.ContainsFunc(m.Subtasks, func(other mission.Subtask) bool {
			return other.State.Open() && slices.Contains(other.DependsOn, string(s.ID))
		}) {
			ids = append(ids, string(s.ID))
		}
	}
	return ids
}

// lastRequest is the newest mission that Handle made for someone, unless it is cancelled.
func lastRequest(s *state.View, name string) *mission.Mission {
	items := s.InOrder(func(it *state.Item) bool {
		return it.Current.CreatedBy == name && slices.Contains(it.Current.Tags, mission.RequestTag)
	})
	if len(items) == 0 {
		return nil
	}
	last := slices.MaxFunc(items, func(a, b *state.Item) int {
		return cmp.Or(a.Current.CreatedAt.Compare(b.Current.CreatedAt), a.Modified().Compare(b.Modified()))
	})
	if last.Current.State == mission.Cancelled {
		return nil
	}
	return last.Current
}

var fileName = document.Pattern(`[\pL\d_-]{2,}\.[a-z]{1,4}\b`)

// namesCodeFile reports whether a request names a file that is none of the workspace's documents. A README is taken to
// be the code's, although the workspace has one too.
func namesCodeFile(s *state.View, request string) bool {
	return slices.ContainsFunc(fileName().FindAllString(request, -1), func(name string) bool {
		isNamed := func(file string) bool { return strings.EqualFold(path.Base(file), name) }
		return isNamed("README.md") || !slices.ContainsFunc(s.Workspace.Docs(), isNamed)
	})
}

// codeWords show that a question is about the code.
const codeWords = "code file files function functions method class module test tests " +
	"codigo archivo archivos funcion funciones metodo clase modulo prueba pruebas"

// lookUp answers from the workspace: the missions or the document that a request names, a list, or a search.
func lookUp(s *state.View, request string, h *Handled) (err error) {
	words := document.Words(request)
	said := " " + strings.Join(words, " ") + " "
	names := func(name string) bool { return strings.Contains(said, " "+strings.Join(document.Words(name), " ")+" ") }
	says := func(list string) bool { return slices.ContainsFunc(strings.Fields(list), names) }
	named := s.MissionsWhere(func(it *state.Item) bool { return len(it.ID()) > 2 && names(string(it.ID())) })
	if len(named) > 0 {
		h.Missions = named
		return nil
	}
	if s.Planning().HasPlanner && namesCodeFile(s, request) {
		return nil // a model reads the code
	}
	if says("missions misiones tasks tareas subtasks subtareas projects proyectos") {
		var f state.Query
		if says("your tus") || h.Agent != "" && (names(h.Agent) || names(s.Agents.Named(h.Agent).DisplayName)) {
			f.Agent = h.Agent
		}
		for _, word := range words[1:] {
			named := cmp.Or(mission.States.Lookup(word), mission.States.Lookup(strings.TrimSuffix(word, "s")))
			if word == "open" || word == "abiertas" {
				f.States = append(f.States, string(mission.Pending), string(mission.InProgress), string(mission.Blocked))
			} else if named != "" && word != "todo" && word != "todos" {
				f.States = append(f.States, named)
			}
		}
		h.Missions, err = s.List(f)
		return err
	}
	if says("agents agentes experts expertos") {
		h.Agents = s.Agents.Names()
		return nil
	}
	for _, file := range s.Workspace.Docs() {
		if names(strings.TrimSuffix(path.Base(file), ".md")) {
			doc, err := s.Store.ReadDoc(file, "")
			h.Doc = &doc
			return err
		}
	}
	if s.Planning().HasPlanner && says(codeWords) {
		return nil // a search would only find the missions that mention that code
	}
	if len(words) > 1 {
		if topic := slices.DeleteFunc(words[1:], func(word string) bool { return len(word) < 4 }); len(topic) > 0 {
			found, err := s.List(state.Query{Text: strings.Join(topic, " ")})
			if len(found) > 0 {
				h.Missions = found
			}
			return err
		}
	}
	return nil
}
