package live

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/core/team"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/report"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
)

// A Snapshot is a view that any number of goroutines may read. Nothing that it returns may be changed.
type Snapshot struct {
	*state.Directory
	Head   gitrepo.Head
	Status *status.Status
	Budget *team.PartnerStatus
	// Revision differs between two snapshots that may show something different.
	Revision string

	live  *Live
	view  *state.View
	taken time.Time
	// user is git's, read ahead so that no page waits for git.
	user string
	// CurrentName gives the name that someone has now, for one that a message has.
	CurrentName func(string) string
	// rows are the missions, in the order of work.
	rows []row
	// byState has those of each state, which spares a board a look at every mission for each column.
	byState map[mission.State][]row
	// readers are copies of the view that no goroutine is using. Each has a board of its own, as a board fills its caches
	// while it is read.
	readers chan *state.View
	// work keeps each reader's own work, which takes a look at every subtask to find.
	work memo[string, report.OwnWork]
}

type row struct {
	*state.Item
	// text is folded for a search. It outlives the snapshot, as long as the mission does not change.
	text func() string
}

func (r row) mentions(words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(r.text(), word) })
}

func newSnapshot(l *Live, s *state.View, old *Snapshot) *Snapshot {
	snap := &Snapshot{
		Directory: s.Directory(), Head: s.Head, Revision: rand.Text()[:12], live: l, view: s, taken: time.Now(),
		user: s.ActorNamed("").Name, CurrentName: s.CurrentNames(), byState: map[mission.State][]row{},
		readers: make(chan *state.View, maxIdleReaders),
	}
	texts := make(map[*mission.Mission]func() string, len(s.Items))
	for i := 0; old != nil && i < len(old.rows); i++ {
		texts[old.rows[i].Current] = old.rows[i].text
	}
	for _, it := range s.InOrder(func(*state.Item) bool { return true }) {
		m, text := it.Current, texts[it.Current]
		if text == nil {
			text = sync.OnceValue(func() string { return document.Fold(m.Text()) })
		}
		snap.rows = append(snap.rows, row{it, text})
		snap.byState[m.State] = append(snap.byState[m.State], row{it, text})
	}
	return snap
}

// outsideFiles is the part of a status that may change while the files do not.
func outsideFiles(st *status.Status) status.Status {
	part := *st
	part.Missions, part.Zone = nil, nil
	return part
}

const maxIdleReaders = 8

// borrow lends the view to one goroutine that reads the board, until it calls giveBack.
func (s *Snapshot) borrow() (view *state.View, giveBack func()) {
	select {
	case view = <-s.readers:
	default:
		view = s.fork()
		view.Board = s.view.Board.Reader()
	}
	return view, func() {
		select {
		case s.readers <- view:
		default:
		}
	}
}

// fork is the view for one goroutine that reads the history, but not the board.
func (s *Snapshot) fork() *state.View {
	own := *s.view
	own.History = history.New(own.Workspace.Repo, own.Config.Calendar)
	own.Board = mission.NewBoard()
	own.Board.Now = s.live.Now()
	return &own
}

// Trusted is the config without the settings that are not trusted now.
func (s *Snapshot) Trusted() *config.Config { return s.view.Trusted() }

// Actor is the name under which an errand would be committed.
func (s *Snapshot) Actor(as string) string {
	name, _ := s.Member(cmp.Or(as, s.user))
	return name
}

// Alerts are those of the status, but for each block that is there as escalated too.
func (s *Snapshot) Alerts() []state.Alert {
	alerts := make([]state.Alert, 0, len(s.Status.Alerts))
	for _, alert := range s.Status.Alerts {
		if n := len(alerts) - 1; n >= 0 && alert.Kind == status.AlertEscalated && alerts[n].Kind == "blocked" &&
			alerts[n].Mission == alert.Mission && alerts[n].Subtask == alert.Subtask {
			alerts = alerts[:n]
		}
		alerts = append(alerts, alert)
	}
	return alerts
}

// A Page is some of the missions that a query selects.
type Page struct {
	Missions []state.Mission
	// Total counts those of every page, and More is set if a page follows.
	Total int
	More  bool
}

// Find returns a page.
func (s *Snapshot) Find(q state.Query) (Page, error) {
	page := Page{Missions: []state.Mission{}}
	rows := s.rows
	if len(q.States) == 1 && mission.States.Lookup(q.States[0]) != "" {
		rows = s.byState[mission.State(mission.States.Lookup(q.States[0]))]
		q.States = nil
	}
	matcher, err := q.Matcher(s.view)
	if err != nil {
		return page, err
	}
	for _, r := range rows {
		if !matcher.Match(r.Item, r.mentions) {
			continue
		}
		page.Total++
		if page.More || q.After != nil && mission.Compare(r.Current, q.After) <= 0 {
			continue
		}
		page.More = len(page.Missions) == q.Limit
		if !page.More {
			page.Missions = append(page.Missions, s.view.MissionOf(r.Item))
		}
	}
	return page, nil
}

// A MissingError refuses a read of something that does not exist.
type MissingError struct{ error }

func (e MissingError) Unwrap() error { return e.error }

// Item finds a mission's file, valid or not, by its id or by a prefix that only it has.
func (s *Snapshot) Item(id string) (*state.Item, error) {
	it, err := s.view.Mission(id)
	if err != nil {
		return nil, MissingError{err}
	}
	return it, nil
}

// Show returns a mission.
func (s *Snapshot) Show(id string) (state.Detail, error) {
	if _, err := s.Item(id); err != nil {
		return state.Detail{}, err
	}
	return s.view.Show(id)
}

// Task returns "ID/SUB".
func (s *Snapshot) Task(target string) (*state.Task, error) {
	ref := mission.ParseRef(target)
	m, err := s.Show(string(ref.Mission))
	if err != nil {
		return nil, err
	}
	task, err := m.Task(ref.Subtask)
	if err != nil {
		return nil, MissingError{err}
	}
	return task, nil
}

// Conversation lists the messages about "ID/SUB", oldest first.
func (s *Snapshot) Conversation(target string) ([]state.Message, error) {
	if _, err := s.Task(target); err != nil {
		return nil, err
	}
	discussion, err := s.view.Discussion(target)
	return append([]state.Message{}, discussion.Messages...), err
}

// WorkOf lists what is open and belongs to an actor.
func (s *Snapshot) WorkOf(as string) report.OwnWork {
	actor := s.Actor(as)
	work, _ := s.work.get(actor, s.Head.Commit, func() (report.OwnWork, error) {
		view, giveBack := s.borrow()
		defer giveBack()
		return view.WorkOf(actor), nil
	})
	return work
}

// Ready returns the first subtasks that can start: those of one assignee, or all.
func (s *Snapshot) Ready(assignee string, limit int) []*state.Task {
	view, giveBack := s.borrow()
	defer giveBack()
	ready, assigned := []*state.Task{}, s.view.AssignedTo(assignee)
	for _, r := range s.rows {
		for i, m := 0, r.Current; i < len(m.Subtasks) && len(ready) < limit && !r.Invalid(); i++ {
			if sub := &m.Subtasks[i]; assigned(*sub) && view.Board.Ready(m, sub) {
				task := state.NewTask(m, sub)
				task.Assignee, _ = s.Member(task.Assignee)
				ready = append(ready, task)
			}
		}
	}
	return ready
}

// Reasons says what a mission is waiting for.
func (s *Snapshot) Reasons(ctx context.Context, it *state.Item) []status.Reason {
	view, giveBack := s.borrow()
	defer giveBack()
	if it.Current == nil {
		return nil
	}
	return status.Reasons(ctx, view, it.Current, nil)
}

// Offers reports whether the rules would take a verb from an actor, for a mission or one of its subtasks. It tries it.
func (s *Snapshot) Offers(actor string, it *state.Item, sub mission.SubtaskID, verb command.Verb) bool {
	fits := func(spec command.Spec) bool { return spec.Verb == verb && spec.OnSubtask == (sub != "") }
	if it.Invalid() || !slices.ContainsFunc(command.Specs(), fits) {
		return false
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
		return false
	}
	view, giveBack := s.borrow()
	defer giveBack()
	mc := mission.NewMachine(m, view.MachineEnv(actor))
	trial := command.Request{Verb: verb, Target: mission.Ref{Mission: m.ID, Subtask: sub}.String(), Text: "…"}
	_, err := trial.Apply(context.Background(), view, mc)
	return err == nil && len(mc.Steps()) > 0
}

// Messages lists messages, oldest first.
func (s *Snapshot) Messages(f state.MailFilter) ([]state.Message, error) {
	own := *s.view
	if f.Mission != "" {
		it, err := s.Item(f.Mission)
		if err != nil {
			return nil, err
		}
		own.Items, own.Mail = []*state.Item{it}, []*state.Mailbox{}
		if i := slices.IndexFunc(s.view.Mail, func(box *state.Mailbox) bool { return box.Item == it }); i >= 0 {
			own.Mail = s.view.Mail[i : i+1]
		}
	}
	return own.Messages(f)
}

// MessagesOf lists the messages that have a file and pass a test, oldest first. It looks at no mission that has none.
func (s *Snapshot) MessagesOf(keep func(*message.Message) bool) []state.Message {
	own := *s.view
	own.Items = nil
	letters, _ := own.MessagesWhere(keep) // the files were read with the snapshot
	return letters
}

// Questions lists those that wait for someone's answer, oldest first.
func (s *Snapshot) Questions(to string) []state.Message {
	addressed := s.view.AssignedTo(to)
	return slices.DeleteFunc(s.MessagesOf(func(m *message.Message) bool {
		return m.Kind == message.Question && m.Repeats == "" && addressed(mission.Subtask{Assignee: s.CurrentName(m.To)})
	}), func(m state.Message) bool { return !m.Unread })
}
