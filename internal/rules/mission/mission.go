// Package mission holds the rules of a mission: what its file means (Parse), which changes to it are legal (Check),
// what commands do (Machine), and what follows from a change (Advance). It does no input or output.
package mission

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"control-mision/internal/base/i18n"
)

// MaxSubtasks is the most subtasks that one mission may have.
const MaxSubtasks = 2000

// ID is the name of a mission's folder.
type ID string

// SubtaskID names a subtask within its mission.
type SubtaskID string

// A Ref names a mission or, with Subtask, one of its subtasks.
type Ref struct {
	Mission ID
	Subtask SubtaskID
}

// ParseRef reads "ID" or "ID/SUB".
func ParseRef(text string) Ref {
	id, sub, _ := strings.Cut(text, "/")
	return Ref{ID(id), SubtaskID(sub)}
}

func (r Ref) String() string {
	if r.Subtask == "" {
		return string(r.Mission)
	}
	return string(r.Mission) + "/" + string(r.Subtask)
}

// Valid reports whether a folder's name can be an id.
func (id ID) Valid() bool { return validID(string(id), "-_") }

// Valid reports whether a text can be a subtask's id. Unlike a mission's, it may have dots, as in "1.10".
func (id SubtaskID) Valid() bool { return validID(string(id), "-_.") }

func validID(id, punctuation string) bool {
	return id != "" && len(id) <= 200 && id[0] != '-' && id[0] != '.' && !strings.ContainsFunc(id, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && !strings.ContainsRune(punctuation, r)
	})
}

// State is where a mission or a subtask stands.
type State string

// The states.
const (
	Pending    State = "pendiente"
	InProgress State = "en_progreso"
	Blocked    State = "bloqueada"
	Completed  State = "completada"
	Cancelled  State = "cancelada"
)

// Open reports whether there is still something to do.
func (s State) Open() bool { return s != Completed && s != Cancelled }

// Priority orders the work.
type Priority string

// The priorities.
const (
	Low      Priority = "baja"
	Medium   Priority = "media"
	High     Priority = "alta"
	Critical Priority = "critica"
)

// Rank is higher for what is more urgent.
func (p Priority) Rank() int { return slices.Index([]Priority{Low, Medium, High, Critical}, p) }

// Status is a state with its timestamps. Missions and subtasks both have one.
type Status struct {
	State       State     `json:"estado"`
	StartedAt   time.Time `json:"iniciada_en,omitzero"`
	Block       string    `json:"bloqueo,omitempty"`
	BlockedAt   time.Time `json:"bloqueada_en,omitzero"`
	CompletedAt time.Time `json:"completada_en,omitzero"`
	CancelledAt time.Time `json:"cancelada_en,omitzero"`
}

// impliedState infers the state from the timestamps, for a file that has no "estado".
func (s *Status) impliedState() State {
	switch {
	case !s.CancelledAt.IsZero():
		return Cancelled
	case !s.CompletedAt.IsZero():
		return Completed
	case !s.BlockedAt.IsZero():
		return Blocked
	case !s.StartedAt.IsZero():
		return InProgress
	}
	return Pending
}

// implicit is a set of flags for the keys whose values are defaults that the file does not have yet.
type implicit uint8

const (
	implicitID implicit = 1 << iota
	implicitState
	implicitPriority
	implicitDescription
	implicitName
)

// A Mission is the content of a mission file; keys.go describes each field. Missions are shared, so Clone one before
// changing it.
type Mission struct {
	ID          ID        `json:"id"`
	Name        string    `json:"nombre"`
	Description string    `json:"descripcion,omitempty"`
	Priority    Priority  `json:"prioridad"`
	Deadline    time.Time `json:"deadline,omitzero"`
	Workflow    string    `json:"flujo,omitempty"`
	Repo        string    `json:"repo,omitempty"`
	Base        string    `json:"base,omitempty"`
	Owner       string    `json:"responsable,omitempty"`
	DependsOn   []ID      `json:"depende_de,omitempty"`
	Tags        []string  `json:"etiquetas,omitempty"`
	Risks       []string  `json:"riesgos,omitempty"`
	Budget      int64     `json:"presupuesto,omitempty"`
	OverBudget  int64     `json:"sobre_presupuesto,omitempty"`
	Draft       bool      `json:"borrador,omitempty"`
	Repeat      string    `json:"repetir,omitempty"`
	Origin      ID        `json:"plantilla,omitempty"`
	CreatedBy   string    `json:"creada_por,omitempty"`
	CreatedAt   time.Time `json:"creada_en,omitzero"`
	RepeatedAt  time.Time `json:"repetida_en,omitzero"`
	Status
	// Work is the tip of the mission's branch, once a run has added to it.
	Work     string    `json:"trabajo,omitempty"`
	MergedAt time.Time `json:"integrada_en,omitzero"`
	// ChangedTests are the existing tests, and the files that define a check, which that work edits or deletes.
	ChangedTests []string  `json:"pruebas_cambiadas,omitempty"`
	Subtasks     []Subtask `json:"subtareas"`
	Body         string    `json:"-"`
	// LinkedFiles are the paths in its folder to which the file's text links, as it was read.
	LinkedFiles []string `json:"-"`

	// Implicit flags the values that the file lacks. It is exported so that the cache can store it.
	Implicit implicit `json:"-"`
}

// Clone returns a copy whose fields and subtasks can be set. Lists of text are shared, so replace them whole.
func (m *Mission) Clone() *Mission {
	c := *m
	c.Subtasks = slices.Clone(m.Subtasks)
	return &c
}

// Subtask finds a subtask by id. The mission may be nil.
func (m *Mission) Subtask(id SubtaskID) *Subtask {
	for i := 0; m != nil && i < len(m.Subtasks); i++ {
		if m.Subtasks[i].ID == id {
			return &m.Subtasks[i]
		}
	}
	return nil
}

// SubtasksByID indexes the subtasks, for many lookups. The mission may be nil.
func (m *Mission) SubtasksByID() map[SubtaskID]*Subtask {
	if m == nil || len(m.Subtasks) == 0 {
		return nil
	}
	byID := make(map[SubtaskID]*Subtask, len(m.Subtasks))
	for i := range m.Subtasks {
		byID[m.Subtasks[i].ID] = &m.Subtasks[i]
	}
	return byID
}

// Count is how many subtasks are in any of the states.
func (m *Mission) Count(states ...State) (n int) {
	for i := range m.Subtasks {
		if slices.Contains(states, m.Subtasks[i].State) {
			n++
		}
	}
	return n
}

// Progress is how many subtasks are completed, of those that are not cancelled.
func (m *Mission) Progress() (done, total int) {
	return m.Count(Completed), len(m.Subtasks) - m.Count(Cancelled)
}

// OpenSubtasks counts the subtasks that are neither completed nor cancelled.
func (m *Mission) OpenSubtasks() int { return m.Count(Pending, InProgress, Blocked) }

// HasBlock reports whether the mission is paused or has a blocked subtask, whatever its state says.
func (m *Mission) HasBlock() bool { return m.Block != "" || m.Count(Blocked) > 0 }

// Active reports whether the mission is approved and not finished. A recurring one never is; its instances are.
func (m *Mission) Active() bool {
	return (m.State == InProgress || m.State == Blocked) && m.Repeat == ""
}

// Responsible is who gets the mission's alerts.
func (m *Mission) Responsible() string {
	if m.Owner != "" {
		return m.Owner
	}
	return m.CreatedBy
}

// Dependency resolves an entry of a subtask's "depende_de".
func (m *Mission) Dependency(entry string) Ref {
	if strings.Contains(entry, "/") {
		return ParseRef(entry)
	}
	return Ref{m.ID, SubtaskID(entry)}
}

// Same reports whether a file that was deleted and one that was added are the same mission, renamed.
func Same(a, b *Mission) bool {
	if a.CreatedAt.IsZero() || b.CreatedAt.IsZero() {
		return a.ID == b.ID || a.Name == b.Name
	}
	return a.ID == b.ID || a.CreatedAt.Equal(b.CreatedAt) && (a.Name == b.Name || a.Body != "" && a.Body == b.Body)
}

// BlockReason is Blocks in English.
func (m *Mission) BlockReason() string { return m.Blocks().String() }

// Blocks lists the mission's blocks, one a line.
func (m *Mission) Blocks() i18n.Text {
	var reasons []i18n.Text
	if m.Block != "" {
		reasons = append(reasons, i18n.Raw(m.Block))
	}
	for i := range m.Subtasks {
		switch s := &m.Subtasks[i]; {
		case s.State == Blocked && s.Block == "":
			reasons = append(reasons, i18n.Textf("%s is blocked", s.ID))
		case s.State == Blocked:
			reasons = append(reasons, i18n.Textf("%s is blocked: %s", s.ID, s.Block))
		}
	}
	return i18n.Join(reasons, "\n")
}

// BranchPrefix starts the name of every mission's branch.
const BranchPrefix = "mision/"

// Branch is the name of the git branch that holds the mission's work.
func (id ID) Branch() string { return BranchPrefix + string(id) }

// AwaitsMerge reports whether the mission is finished, and its work is not in the base branch yet.
func (m *Mission) AwaitsMerge() bool {
	return m.State == Completed && m.Work != "" && m.MergedAt.IsZero()
}

// HasRuns reports whether a mission has work, or has had a run that may have left some.
func (m *Mission) HasRuns() bool {
	return m.Work != "" ||
		slices.ContainsFunc(m.Subtasks, func(sub Subtask) bool { return sub.Run != "" || sub.Attempt > 1 })
}

// ExternalDependencies lists the other missions that a mission or its subtasks depend on. One may come several times.
func (m *Mission) ExternalDependencies() (ids []ID) {
	for _, id := range m.DependsOn {
		ids = append(ids, ParseRef(string(id)).Mission)
	}
	for i := range m.Subtasks {
		for _, entry := range m.Subtasks[i].DependsOn {
			if id := m.Dependency(entry).Mission; id != m.ID {
				ids = append(ids, id)
			}
		}
	}
	return slices.DeleteFunc(ids, func(id ID) bool { return id == m.ID })
}
