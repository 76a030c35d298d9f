package mission

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/pairing"
)

// A Subtask is one piece of a mission, for one agent or person.
type Subtask struct {
	ID SubtaskID `json:"id"`
	Status
	BlockKind     BlockKind      `json:"tipo_bloqueo,omitempty"`
	StartedBy     string         `json:"iniciada_por,omitempty"`
	Attempt       int            `json:"intento,omitempty"`
	Run           string         `json:"ejecucion,omitempty"`
	Partner       string         `json:"partner,omitempty"`
	Rounds        int            `json:"rondas,omitempty"`
	Unverified    bool           `json:"sin_verificar,omitempty"`
	Work          string         `json:"trabajo,omitempty"`
	Failures      int            `json:"fallos,omitempty"`
	LastFailure   string         `json:"ultimo_fallo,omitempty"`
	RetryAt       time.Time      `json:"reintentar_en,omitzero"`
	Relieved      []string       `json:"relevados,omitempty"`
	Note          string         `json:"nota,omitempty"`
	ConfirmedBy   string         `json:"confirmada_por,omitempty"`
	Item          pairing.Record `json:"-"`
	Result        string         `json:"resultado,omitempty"`
	Type          agent.Work     `json:"tipo,omitempty"`
	Assignee      string         `json:"asignada_a,omitempty"`
	Name          string         `json:"nombre"`
	Description   string         `json:"descripcion,omitempty"`
	Action        string         `json:"accion,omitempty"`
	Criteria      []string       `json:"criterios,omitempty"`
	Estimate      string         `json:"estimacion,omitempty"`
	Deadline      time.Time      `json:"deadline,omitzero"`
	Optional      bool           `json:"opcional,omitempty"`
	DependsOn     []string       `json:"depende_de,omitempty"`
	Files         []string       `json:"archivos,omitempty"`
	Tables        []string       `json:"tablas,omitempty"`
	Verify        []string       `json:"verificar,omitempty"`
	DelegatedTo   string         `json:"delegada_a,omitempty"`
	Zone          int            `json:"zona,omitempty"`
	FallbackLocal bool           `json:"fallback_local,omitempty"`
	Destructive   bool           `json:"destructiva,omitempty"`
	Parent        SubtaskID      `json:"padre,omitempty"`
	FollowUp      FollowUp       `json:"seguimiento,omitempty"`
	Plans         Planning       `json:"planifica,omitempty"`

	// Implicit flags the values that the file lacks. It is exported so that the cache can store it.
	Implicit implicit `json:"-"`
}

// ChangesCode reports whether the subtask is of a type that must change some file.
func (s *Subtask) ChangesCode() bool { return s.Type.ChangesCode() }

// ReadOnly reports whether a run's changes to files are left out of the mission's work, as for a review or a plan.
func (s *Subtask) ReadOnly() bool { return s.Type == agent.Review || s.Plans != "" }

// HasImplicitID reports whether the id is made from the name, because the file gives none.
func (s *Subtask) HasImplicitID() bool { return s.Implicit&implicitID != 0 }

// CancelledWithMission reports whether the subtask was cancelled only because its mission was. Such a subtask gets no
// timestamp, so that it can be told from the others when the mission is reopened.
func (s *Subtask) CancelledWithMission() bool { return s.State == Cancelled && s.CancelledAt.IsZero() }

// Delegate is the partner that a person chose for a subtask, by command or by typing "partner" before its first run.
func (s *Subtask) Delegate() string {
	if s.Run == "" {
		return cmp.Or(s.DelegatedTo, s.Partner)
	}
	return s.DelegatedTo
}

// Running reports whether a run is working on the subtask.
func (s *Subtask) Running() bool { return s.State == InProgress && s.Run != "" && s.StartedBy != "" }

// AwaitsRetry reports whether the subtask's last attempt failed, and the next has not started.
func (s *Subtask) AwaitsRetry() bool { return s.State == Pending && !s.RetryAt.IsZero() }

// Overlaps reports whether two subtasks touch a file or a table in common, and so must not run at once.
func (s *Subtask) Overlaps(other *Subtask) bool {
	within := func(a, b string) bool { return strings.HasPrefix(a+"/", strings.TrimSuffix(b, "/")+"/") }
	return slices.ContainsFunc(s.Tables, func(t string) bool {
		return slices.ContainsFunc(other.Tables, func(u string) bool { return strings.EqualFold(t, u) })
	}) || slices.ContainsFunc(s.Files, func(f string) bool {
		return slices.ContainsFunc(other.Files, func(g string) bool { return within(f, g) || within(g, f) })
	})
}

// setState changes the state, and marks the subtask's defaults to be written in the file.
func (s *Subtask) setState(to State) {
	s.State = to
	s.Implicit = 0
}

// startAttempt records a new attempt. run and partner are empty for one that a person or an agent starts by hand.
func (s *Subtask) startAttempt(actor, run, partner string) {
	s.DelegatedTo = s.Delegate()
	s.StartedBy = actor
	s.Run = run
	s.Partner = partner
	s.Attempt++
}

// resetRetries forgets the failed attempts, and which agents made them.
func (s *Subtask) resetRetries() {
	s.Failures = 0
	s.Relieved = nil
}

// awaitsConfirmation reports whether the subtask is destructive, and no person has confirmed it.
func (s *Subtask) awaitsConfirmation() bool { return s.Destructive && s.ConfirmedBy == "" }

// addDependency makes the subtask wait for another. It copies the list, which other versions share.
func (s *Subtask) addDependency(on SubtaskID) {
	s.DependsOn = append(slices.Clone(s.DependsOn), string(on))
}
