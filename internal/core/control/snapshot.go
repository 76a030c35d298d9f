package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// A Snapshot is a survey that any number of goroutines may read. Nothing that it returns may be changed.
type Snapshot struct {
	*Directory
	Head   gitrepo.Head
	Status *Status
	Budget *PartnerStatus
	// Revision differs between two snapshots that may show something different.
	Revision string

	live   *Live
	survey *Survey
	taken  time.Time
	// user is git's, read ahead so that no page waits for git.
	user string
	// rows are the missions, in the order of work.
	rows []row
	// board guards the survey's board, which works things out as it is asked.
	board sync.Mutex
}

type row struct {
	*Item
	// text is folded for a search. It outlives the snapshot, as long as the mission does not change.
	text func() string
}

func (r row) mentions(words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(r.text(), word) })
}

func newSnapshot(l *Live, s *Survey, old *Snapshot) *Snapshot {
	snap := &Snapshot{
		Directory: s.directory(), Head: s.Head, Revision: rand.Text()[:12], live: l, survey: s, taken: time.Now(),
		user: s.actor("").name,
	}
	texts := make(map[*mission.Mission]func() string, len(s.Items))
	for i := 0; old != nil && i < len(old.rows); i++ {
		texts[old.rows[i].Current] = old.rows[i].text
	}
	for _, it := range s.inOrder(func(*Item) bool { return true }) {
		m, text := it.Current, texts[it.Current]
		if text == nil {
			text = sync.OnceValue(func() string { return document.Fold(m.Text()) })
		}
		snap.rows = append(snap.rows,
			row{it, text})
	}
	return snap
}

// outsideFiles is the part of a status that may change while the files do not.
func outsideFiles(st *Status) Status {
	part := *st
	part.Missions, part.Zone = nil, nil
	return part
}

// fork is the survey for one goroutine that reads the history, but not the board.
func (s *Snapshot) fork() *Survey {
	own := *s.survey
	own.history, own.Board = history.New(own.ws.Repo, own.Config.Calendar), mission.NewBoard()
	own.Board.Now = s.live.Now()
	return &own
}

// Trusted is the config without the settings that are not trusted now.
func (s *Snapshot) Trusted() *config.Config { return s.survey.Trusted() }

// Actor is the name under which an errand would be committed.
func (s *Snapshot) Actor(as string) string {
	name, _ := s.Member(cmp.Or(as, s.user))
	return name
}

// Alerts are those of the status, but for each block that is there as escalated too.
func (s *Snapshot) Alerts() []Alert {
	alerts := make([]Alert, 0, len(s.Status.Alerts))
	for _, alert := range s.Status.Alerts {
		if n := len(alerts) - 1; n >= 0 && alert.Kind == AlertEscalated && alerts[n].Kind == "blocked" &&
			alerts[n].Mission == alert.Mission && alerts[n].Subtask == alert.Subtask {
			alerts = alerts[:n]
		}
		alerts = append(alerts, alert)
	}
	return alerts
}

// A Page is some of the missions that a query selects.
type Page struct {
	Missions []Mission
	// Total counts those of every page, and More is set if a page follows.
	Total int
	More  bool
}

// Find returns a page.
func (s *Snapshot) Find(q Filter) (Page, error) {
	page := Page{Missions: []Mission{}}
	matcher, err := q.Matcher(s.survey)
	if err != nil {
		return page, err
	}
	for _, r := range s.rows {
		if !matcher.Match(r.Current, r.mentions) {
			continue
		}
		page.Total++
		if page.More || q.After != nil && mission.Compare(r.Current, q.After) <= 0 {
			continue
		}
		page.More = len(page.Missions) == q.Limit
		if !page.More {
			page.Missions = append(page.Missions, s.survey.viewItem(r.Item))
		}
	}
	return page, nil
}

// A MissingError refuses a read of something that does not exist.
type MissingError struct{ error }

func (e MissingError) Unwrap() error { return e.error }

// Item finds a mission's file, valid or not, by its id or by a prefix that only it has.
func (s *Snapshot) Item(id string) (*Item, error) {
	it, err := s.survey.Mission(id)
	if err != nil {
		return nil, MissingError{err}
	}
	return it, nil
}

// Show returns a mission.
func (s *Snapshot) Show(id string) (Detail, error) {
	if _, err := s.Item(id); err != nil {
		return Detail{}, err
	}
	return s.survey.Show(id)
}

// Task returns "ID/SUB".
func (s *Snapshot) Task(target string) (*Task, error) {
	ref := mission.ParseRef(target)
	m, err := s.Show(string(ref.Mission))
	if err != nil {
		return nil, err
	}
	sub, err := findSubtask(m.Mission.Mission, ref.Subtask)
	if err != nil {
		return nil, MissingError{err}
	}
	return newTask(m.Mission.Mission, sub), nil
}

// Ready returns the first subtasks that can start: those of one assignee, or all.
func (s *Snapshot) Ready(assignee string, limit int) []*Task {
	s.board.Lock()
	defer s.board.Unlock()
	ready, assigned := []*Task{}, s.survey.assignedTo(assignee)
	for _, r := range s.rows {
		for i, m := 0, r.Current; i < len(m.Subtasks) && len(ready) < limit && !r.Invalid(); i++ {
			if sub := &m.Subtasks[i]; assigned(*sub) && s.survey.Board.Ready(m, sub) {
				task := newTask(m, sub)
				task.Assignee, _ = s.Member(task.Assignee)
				ready = append(ready, task)
			}
		}
	}
	return ready
}

// Reasons says what a mission is waiting for.
func (s *Snapshot) Reasons(it *Item) []Reason {
	s.board.Lock()
	defer s.board.Unlock()
	if it.Current == nil {
		return nil
	}
	return s.survey.obstacles(it.Current, nil)
}

// Offers lists the verbs that the rules would take from an actor, for a mission or one of its subtasks. It tries each.
func (s *Snapshot) Offers(actor string, it *Item, sub mission.SubtaskID) []Verb {
	if it.Invalid() {
		return nil
	}
	m := it.Current
	if own := m.Subtask(sub); own != nil {
		// A try copies the mission, so it gets only the subtasks that bear on the answer.
		part := *m
		part.Subtasks = []mission.Subtask{*own}
		for _, entry := range own.DependsOn {
			if ref := m.Dependency(entry); ref.Mission == m.ID && m.Subtask(ref.Subtask) != nil {
				part.Subtasks = append(part.Subtasks, *m.Subtask(ref.Subtask))
			}
		}
		m = &part
	} else if sub != "" {
		return nil
	}
	s.board.Lock()
	defer s.board.Unlock()
	var verbs []Verb
	for _, spec := range Specs() {
		if spec.OnSubtask != (sub != "") {
			continue
		}
		mc := mission.NewMachine(m, s.survey.env(actor))
		trial := Errand{Verb: spec.Verb, Target: mission.Ref{Mission: m.ID, Subtask: sub}.String(), Text: "…"}
		if _, err := trial.Apply(context.Background(), s.survey, mc); err == nil && len(mc.Steps()) > 0 {
			verbs = append(verbs, spec.Verb)
		}
	}
	return verbs
}

// Messages lists messages, oldest first.
func (s *Snapshot) Messages(f MailFilter) ([]Message, error) {
	own := *s.survey
	if f.Mission != "" {
		it, err := s.Item(f.Mission)
		if err != nil {
			return nil, err
		}
		own.Items, own.mail = []*Item{it}, []*mailbox{}
		if i := slices.IndexFunc(s.survey.mail, func(box *mailbox) bool { return box.item == it }); i >= 0 {
			own.mail = s.survey.mail[i : i+1]
		}
	}
	return own.Messages(f)
}

// Letters lists the messages that have a file and pass a test, oldest first. It looks at no mission that has none.
func (s *Snapshot) Letters(keep func(*message.Message) bool) []Message {
	own := *s.survey
	own.Items = nil
	letters, _ := own.messages(keep) // the files were read with the snapshot
	return letters
}

// Questions lists those that wait for someone's answer, oldest first.
func (s *Snapshot) Questions(to string) []Message {
	addressed := s.survey.assignedTo(to)
	return slices.DeleteFunc(s.Letters(func(m *message.Message) bool {
		return m.Kind == message.Question && m.Repeats == "" && addressed(mission.Subtask{Assignee: m.To})
	}), func(m Message) bool { return !m.Unread })
}
