// Package mission holds the rules: what a mission file means, which changes
// to it are legal, and what follows from them. It does no input or output.
package mission

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/agent"
)

// MaxSubtasks is the limit on one mission.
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

// Valid also allows dots, as in "1.10".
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

// Status is a state with its stamps. Missions and subtasks both have one.
type Status struct {
	State       State     `json:"estado"`
	StartedAt   time.Time `json:"iniciada_en,omitzero"`
	Block       string    `json:"bloqueo,omitempty"`
	BlockedAt   time.Time `json:"bloqueada_en,omitzero"`
	CompletedAt time.Time `json:"completada_en,omitzero"`
	CancelledAt time.Time `json:"cancelada_en,omitzero"`
}

// implied is the state of something whose "estado" is missing.
func (s *Status) implied() State {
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

// implicit marks the keys whose values are defaults that the file does not have yet.
type implicit uint8

const (
	implicitID implicit = 1 << iota
	implicitState
	implicitPriority
	implicitDescription
)

// A Mission is what a mission file says. One that is shared is never changed: Clone it.
type Mission struct {
	ID          ID        `json:"id"`
	Name        string    `json:"nombre"`
	Description string    `json:"descripcion,omitempty"`
	Priority    Priority  `json:"prioridad"`
	Deadline    time.Time `json:"deadline,omitzero"`
	Workflow    string    `json:"flujo,omitempty"`
	Repo        string    `json:"repo,omitempty"`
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

	// Implicit is exported only so that the cache can store it.
	Implicit implicit `json:"-"`
}

// A Subtask is one piece of a mission, for one agent or person.
type Subtask struct {
	ID SubtaskID `json:"id"`
	Status
	BlockKind     BlockKind  `json:"tipo_bloqueo,omitempty"`
	StartedBy     string     `json:"iniciada_por,omitempty"`
	Attempt       int        `json:"intento,omitempty"`
	Run           string     `json:"ejecucion,omitempty"`
	Partner       string     `json:"partner,omitempty"`
	Rounds        int        `json:"rondas,omitempty"`
	Unverified    bool       `json:"sin_verificar,omitempty"`
	Work          string     `json:"trabajo,omitempty"`
	Failures      int        `json:"fallos,omitempty"`
	LastFailure   string     `json:"ultimo_fallo,omitempty"`
	RetryAt       time.Time  `json:"reintentar_en,omitzero"`
	Relieved      []string   `json:"relevados,omitempty"`
	Note          string     `json:"nota,omitempty"`
	ConfirmedBy   string     `json:"confirmada_por,omitempty"`
	Result        string     `json:"resultado,omitempty"`
	Type          agent.Work `json:"tipo,omitempty"`
	Assignee      string     `json:"asignada_a,omitempty"`
	Name          string     `json:"nombre"`
	Description   string     `json:"descripcion,omitempty"`
	Action        string     `json:"accion,omitempty"`
	Criteria      []string   `json:"criterios,omitempty"`
	Estimate      string     `json:"estimacion,omitempty"`
	DependsOn     []string   `json:"depende_de,omitempty"`
	Files         []string   `json:"archivos,omitempty"`
	Tables        []string   `json:"tablas,omitempty"`
	Verify        []string   `json:"verificar,omitempty"`
	DelegatedTo   string     `json:"delegada_a,omitempty"`
	Zone          int        `json:"zona,omitempty"`
	FallbackLocal bool       `json:"fallback_local,omitempty"`
	Destructive   bool       `json:"destructiva,omitempty"`
	Parent        SubtaskID  `json:"padre,omitempty"`
	Plans         Planning   `json:"planifica,omitempty"`

	// Implicit is exported only so that the cache can store it.
	Implicit implicit `json:"-"`
}

// Clone returns a copy whose fields and subtasks can be set. Lists of text are shared: replace them whole.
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

// Active reports whether the mission is approved and not finished. A recurring one never is: its copies are.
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

// Dependency is what an entry of a subtask's "depende_de" refers to.
func (m *Mission) Dependency(entry string) Ref {
	if strings.Contains(entry, "/") {
		return ParseRef(entry)
	}
	return Ref{m.ID, SubtaskID(entry)}
}

// Same reports whether two files, of which one went as the other came, are one mission that was renamed.
func Same(a, b *Mission) bool {
	if a.CreatedAt.IsZero() || b.CreatedAt.IsZero() {
		return a.ID == b.ID || a.Name == b.Name
	}
	return a.ID == b.ID || a.CreatedAt.Equal(b.CreatedAt) && (a.Name == b.Name || a.Body != "" && a.Body == b.Body)
}

// Text is all that a search looks in, for a reader that keeps it.
func (m *Mission) Text() string { return strings.Join(m.texts(nil), "\n") }

// texts appends all that a search looks in.
func (m *Mission) texts(parts []string) []string {
	parts = append(append(append(parts, string(m.ID), m.Name, m.Description, m.Block, m.Body), m.Tags...), m.Risks...)
	for i := range m.Subtasks {
		s := &m.Subtasks[i]
		parts = append(append(parts, s.Name, s.Description, s.Action, s.Result, s.Block, s.Note), s.Criteria...)
	}
	return parts
}

// BlockReason lists the mission's blocks, one a line.
func (m *Mission) BlockReason() string {
	var reasons []string
	if m.Block != "" {
		reasons = append(reasons, m.Block)
	}
	for i := range m.Subtasks {
		if s := &m.Subtasks[i]; s.State == Blocked {
			reasons = append(reasons, strings.TrimSuffix(fmt.Sprintf("%s is blocked: %s", s.ID, s.Block), ": "))
		}
	}
	return strings.Join(reasons, "\n")
}

// Branch is where a mission's work is, in its repository.
func (id ID) Branch() string { return "mision/" + string(id) }

// AwaitsMerge reports whether the mission is finished, and its work is not in the base branch yet.
func (m *Mission) AwaitsMerge() bool {
	return m.State == Completed && m.Work != "" && m.MergedAt.IsZero()
}

// ChangesCode reports whether the subtask has failed if it changes no file.
func (s *Subtask) ChangesCode() bool { return s.Type.ChangesCode() }

// ReadOnly reports whether what the subtask's run changes is set aside, as it is for a review and for a plan.
func (s *Subtask) ReadOnly() bool { return s.Type == agent.Review || s.Plans != "" }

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

// Mentions reports whether the mission has all of some folded words.
func (m *Mission) Mentions(words []string) bool {
	var room [64]string
	return document.HasFolded(m.texts(room[:0]), words)
}

// HasImplicitID reports whether the id is made from the name, because the file gives none.
func (s *Subtask) HasImplicitID() bool { return s.Implicit&implicitID != 0 }

// CancelledWithMission reports whether the subtask was cancelled only because its mission was. Such a subtask gets no
// timestamp, so that it can be told from the others when the mission is reopened.
func (s *Subtask) CancelledWithMission() bool { return s.State == Cancelled && s.CancelledAt.IsZero() }
