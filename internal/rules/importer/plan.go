package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
)

// A Target is the workspace that the missions are for. Its Actor is who imports, and its Board gains the new missions.
type Target struct {
	mission.Env
	// Missions are those that it has.
	Missions []*mission.Mission
	// Taken reports whether an id cannot be given to a new mission.
	Taken func(mission.ID) bool
	// Approves is set if it approves a pending mission by itself.
	Approves bool
	// Prefix goes before every id.
	Prefix string
	// Progress, if set, is called as each mission is written.
	Progress func(done, total int)
}

// Outcome is what became of a record.
type Outcome string

// The outcomes.
const (
	Imported Outcome = "imported"
	Present  Outcome = "present"
	Skipped  Outcome = "skipped"
)

// An Entry accounts for one record of the export.
type Entry struct {
	ID      string            `json:"id"`
	Path    string            `json:"path"`
	Line    int               `json:"line"`
	Outcome Outcome           `json:"outcome"`
	Mission mission.ID        `json:"mission,omitempty"`
	Subtask mission.SubtaskID `json:"subtask,omitempty"`
}

// A Report accounts for every record, and for all that could not be mapped.
type Report struct {
	Records []Entry `json:"records"`
	// Missions are the new ones, of which Drafts are drafts.
	Missions []mission.ID `json:"missions"`
	Drafts   int          `json:"drafts"`
	// Unmapped counts the values that are only kept in the text, by field.
	Unmapped    map[string]int       `json:"unmapped"`
	Diagnostics document.Diagnostics `json:"diagnostics"`
}

// Count is how many records had an outcome.
func (r *Report) Count(outcome Outcome) (n int) {
	for _, e := range r.Records {
		if e.Outcome == outcome {
			n++
		}
	}
	return n
}

// A task is a record on its way to being a subtask.
type task struct {
	record
	key     mission.SubtaskID
	outcome Outcome
	// home is its mission, and root the task that a new mission is made from.
	home     mission.ID
	up, root *task
	// family, of a root, starts with itself.
	family []*task
	weight int
	// after is its subtask's dependencies, and gates those of its whole mission.
	after []string
	gates []mission.ID
	// The vertices are the subtask and, of a root, the mission's start and end.
	self, start, end vertex
}

func (t *task) missionID() mission.ID { return mission.ID(strings.ReplaceAll(string(t.key), ".", "-")) }

type planner struct {
	Target
	format Format
	tasks  []*task
	byName map[string]*task
	search int
}

// Plan returns the files of the missions that the target lacks. The rules have nothing to add to them, and no agent has work ready in them.
func (e *Export) Plan(target Target) ([]*mission.File, *Report, error) {
	p := &planner{Target: target, format: e.format, byName: map[string]*task{}}
	report := &Report{
		Missions: []mission.ID{}, Unmapped: map[string]int{}, Diagnostics: append(document.Diagnostics{}, e.problems...),
	}
	all := make([]task, len(e.records))
	for i, r := range e.records {
		r.notes, r.extras = slices.Clone(r.notes), slices.Clone(r.extras)
		all[i] = (task{record: r, outcome: Skipped})
		if r.refusal == nil {
			all[i].outcome, p.tasks = Imported, append(p.tasks, &all[i])
		}
	}
	p.name()
	p.recognise()
	roots := p.group()
	p.link()
	files, err := p.write(roots)
	if err != nil {
		return nil, nil, err
	}
	for _, f := range files {
		report.Missions = append(report.Missions, f.ID)
		if f.Draft {
			report.Drafts++
		}
	}
	for i := range all {
		report.add(&all[i])
	}
	report.Diagnostics.Sort()
	return files, report, nil
}

func (r *Report) add(t *task) {
	entry := Entry{t.id, t.path, max(t.line, 1), t.outcome, t.home, t.key}
	switch t.outcome {
	case Skipped:
		entry.Mission, entry.Subtask, r.Diagnostics = "", "", append(r.Diagnostics, *t.refusal)
	case Imported:
		r.Diagnostics = append(r.Diagnostics, t.notes...)
		for _, x := range t.extras {
			r.Unmapped[x.key]++
		}
	}
	r.Records = append(r.Records, entry)
}

var (
	// Git and the file systems do not agree on how to spell what is not ASCII.
	unfit       = document.Pattern(`[^a-z0-9._]+`)
	taskNumber  = document.Pattern(`^(?:[a-z]+-)?(\d+(?:\.\d+)*)$`)
	zeroPadding = document.Pattern(`\b0+(\d)`)
)

// name gives each record an id that follows from the export alone, so that every run and every clone agree.
func (p *planner) name() {
	taken := map[mission.ID]bool{}
	var repeated []*task
	for _, t := range p.tasks {
		key := unfit().ReplaceAllString(document.Fold(p.Prefix+"-"+t.id), "-")
		t.key = mission.SubtaskID(cmp.Or(strings.Trim(key[:min(len(key), 100)], "-._"), string(p.format)))
		if t.title == "" {
			t.title = t.id
			t.warn("no-title", "give the mission a name", "it has no title, and is named by its id")
		}
		if taken[t.missionID()] {
			repeated = append(repeated, t)
		}
		taken[t.missionID()] = true
		for _, name := range []string{document.Fold(t.id), p.number(t.id)} {
			if name != "" && p.byName[name] == nil {
				p.byName[name] = t
			}
		}
	}
	last := map[mission.SubtaskID]int{}
	for _, t := range repeated {
		for stem := t.key; taken[t.missionID()]; {
			last[stem]++
			t.key = mission.SubtaskID(fmt.Sprint(stem, "-", last[stem]+1))
		}
		taken[t.missionID()] = true
		t.warn("duplicate-id", "references to a repeated id go to its first record",
			"an earlier record has this id, so this one is %s", t.key)
	}
}

// number is what Backlog.md matches ids by: "task-7.01" still names "BACK-7.1" after the prefix was changed.
func (p *planner) number(id string) string {
	id = document.Fold(id)
	if found := taskNumber().FindStringSubmatch(id); found != nil && p.format == Backlog &&
		!strings.HasPrefix(id, "draft-") {
		return "#" + zeroPadding().ReplaceAllString(found[1], "$1")
	}
	return ""
}

// find returns the record that a reference names, if it is or will be in the workspace.
func (p *planner) find(name string) *task {
	if t := cmp.Or(p.byName[document.Fold(name)], p.byName[p.number(name)]); t != nil && t.outcome != Skipped {
		return t
	}
	return nil
}

// recognise finds the records that an earlier import brought, though their missions were edited, renamed or archived since.
func (p *planner) recognise() {
	byKey, byID := map[mission.SubtaskID]*task{}, map[mission.ID]*task{}
	for _, t := range p.tasks {
		byKey[t.key], byID[t.missionID()] = t, t
	}
	for _, m := range p.Missions {
		held := []*task{byID[m.ID]}
		for i := range m.Subtasks {
			held = append(held, byKey[m.Subtasks[i].ID])
		}
		// An id alone proves nothing: every Backlog.md project has a task-1.
		held = slices.DeleteFunc(held, func(t *task) bool { return t == nil })
		if !slices.ContainsFunc(held, func(t *task) bool {
			return t.title == m.Name || !t.created.IsZero() && t.created.Equal(m.CreatedAt)
		}) {
			continue
		}
		for _, t := range held {
			t.outcome, t.home = Present, m.ID
			if m.Subtask(t.key) == nil {
				t.key = ""
			}
		}
	}
}

// The bounds on one mission leave room for what its work will add.
const (
	maxWeight = document.MaxSize * 3 / 4
	maxFamily = mission.MaxSubtasks / 2
)

// size is at least what a record takes in a file, where its text is indented or escaped.
func (r *record) size() int {
	texts := slices.Concat([]string{r.text, r.result, r.title, r.title, r.creator, r.owner}, r.criteria, r.labels,
		r.assignees, r.needs)
	for _, x := range r.extras {
		texts = append(texts, x.key, x.value)
	}
	text := strings.Join(texts, "\n")
	return 600 + len(text) + 8*strings.Count(text, "\n") + 100*len(r.needs)
}

// group makes each record a subtask of its topmost ancestor's mission, and returns those ancestors.
func (p *planner) group() (roots []*task) {
	for _, t := range p.tasks {
		t.weight = t.size()
		if t.outcome == Imported && t.weight > maxWeight {
			t.skip(document.Top.Error("limit", "it is too large for a mission's file", "shorten its text"))
		}
	}
	for _, t := range p.tasks {
		if t.outcome == Imported && t.parent != "" {
			p.adopt(t)
		}
	}
	for _, t := range p.tasks {
		if t.outcome == Imported {
			p.place(t)
		}
		if t.root == t {
			roots = append(roots, t)
		}
	}
	return roots
}

func (t *task) skip(why document.Diagnostic) {
	t.outcome = Skipped
	t.refuse(why)
}

func (p *planner) adopt(t *task) {
	up := p.find(t.parent)
	above := up
	for above != nil && above != t {
		above = above.up
	}
	switch {
	case up == nil:
		t.orphan("unknown-parent", "is not among the records")
	case up.outcome == Present:
		t.orphan("parent-present", "was imported earlier, and is left as it is")
	case above == t:
		t.orphan("cycle", "also descends from it")
	default:
		t.up = up
	}
}

func (t *task) orphan(code document.Code, why i18n.Text) {
	t.up = nil
	t.warn(code, "it is a mission of its own, and its text names the parent", "its parent %s %s",
		document.Quote(t.parent), why)
}

func (p *planner) place(t *task) {
	if t.root != nil || t.outcome == Skipped {
		return
	}
	if t.up != nil {
		p.place(t.up)
		root := t.up.root
		switch {
		case root == nil:
			t.skip(document.Top.Error("parent-skipped", i18n.Textf("neither is its parent %s", document.Quote(t.parent)),
				"see why, and import again"))
			return
		case root.weight+t.weight <= maxWeight && len(root.family) < maxFamily:
			t.root, t.home, root.family, root.weight = root, root.home, append(root.family, t), root.weight+t.weight
			return
		}
		t.orphan("limit", "has no room left in its mission")
	}
	if p.Taken(t.missionID()) {
		t.skip(document.Top.Error("id-taken", i18n.Textf("the workspace has another %s, which is left as it is",
			t.missionID()), "if it is not this record, import with --prefix NAME"))
		return
	}
	t.root, t.home, t.family = t, t.missionID(), []*task{t}
}
