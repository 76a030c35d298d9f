package mission

import (
	"slices"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/pairing"
)

// The first alias of every term is the English word that new lines use.
var (
	states = newChoices(
		spelled("pendiente pending todo open nueva abierta por_hacer"),
		spelled("en_progreso in_progress doing started active wip approved en_curso en_proceso iniciada aprobada"),
		spelled("bloqueada blocked bloqueado"),
		spelled("completada done completed complete finished completado completa hecha hecho terminada terminado finalizada"),
		spelled("cancelada cancelled canceled cancelado"),
	)
	priorities = newChoices(
		spelled("baja low bajo"),
		spelled("media medium normal medio"),
		spelled("alta high alto"),
		spelled("critica critical critico urgente urgent"),
	)
	blockKinds = newChoices(
		spelled("externo external externa otro other"),
		spelled("arquitectura architecture architectural arquitectonico"),
		spelled("fallo failure propio"),
	)
	followUps = newChoices(
		spelled("cambios changes"),
		spelled("base base"),
	)
	works = newChoices(agent.Works...)
)

// The words of a mission's frontmatter.
var (
	States      = states.Vocabulary
	Priorities  = priorities.Vocabulary
	Keys        = KeyTable.Words
	SubtaskKeys = SubtaskKeyTable.Words
)

// KeyTable has a mission's keys, in the order in which new lines are written. Those that the program writes stand apart
// from those that people edit, so that git can merge the two by line.
var KeyTable = newTable(func(m *Mission) *implicit { return &m.Implicit }, slices.Concat([]Key[Mission]{
	prose("nombre name title titulo", "The mission's name. By default, the body's title.", func(m *Mission) *string {
		return &m.Name
	}).defaulted(implicitName),
	prose("descripcion description", "What it is for. By default, the body's first paragraph.", func(m *Mission) *string {
		return &m.Description
	}).
		defaulted(implicitDescription),
	choice("prioridad priority", "How urgent it is.", priorities, func(m *Mission) *Priority {
		return &m.Priority
	}).defaulted(implicitPriority),
	moment("deadline deadline fecha_limite due due_date vence",
		"When it is due. A day alone means the end of that day.", true,
		func(m *Mission) *time.Time { return &m.Deadline }),
	word("flujo workflow flow", "The workflow that decomposes it.", func(m *Mission) *string { return &m.Workflow }),
	word("repo repo repositorio repository", "The code repository that it is about.", func(m *Mission) *string {
		return &m.Repo
	}),
	word("base base", "The branch that its work starts from and is merged into. By default, the repository's.",
		func(m *Mission) *string { return &m.Base }),
	member("responsable owner responsible", "Who answers for it. By default, its creator.", func(m *Mission) *string {
		return &m.Owner
	}),
	missionLinks("depende_de depends_on dependencias dependencies",
		"Missions that must be completed first.", func(m *Mission) *[]ID { return &m.DependsOn }),
	names("etiquetas tags labels", "Free labels.", func(m *Mission) *[]string { return &m.Tags }),
	lines("riesgos risks", "What could go wrong.", func(m *Mission) *[]string { return &m.Risks }),
	amount("presupuesto budget", "The most tokens that its runs may spend.", func(m *Mission) *int64 { return &m.Budget }),
	amount("sobre_presupuesto over_budget", "Up to this total it may spend in any zone.", func(m *Mission) *int64 {
		return &m.OverBudget
	}),
	flag("borrador draft", "A draft is never approved or filled in.", func(m *Mission) *bool { return &m.Draft }),
	schedule("repetir repeat cron", "A cron expression. The file is then a template, which yields one mission a period.",
		func(m *Mission) *string { return &m.Repeat }),
	word("plantilla template", "The recurring mission that yielded it.", func(m *Mission) *ID {
		return &m.Origin
	}).recorded(),
	word("creada_por created_by creado_por", "Who created it.", func(m *Mission) *string {
		return &m.CreatedBy
	}).recorded(),
	stamp("creada_en created_at creado_en", "When it was created.", func(m *Mission) *time.Time { return &m.CreatedAt }),
	stamp("repetida_en repeated_at", "The periods up to this time have had their missions.", func(m *Mission) *time.Time {
		return &m.RepeatedAt
	}),
}, statusKeys(func(m *Mission) *Status { return &m.Status }), []Key[Mission]{
	word("trabajo work", "The last commit that a run added to its branch.", func(m *Mission) *string { return &m.Work }),
	stamp("integrada_en merged_at", "When that work was found in the base branch.", func(m *Mission) *time.Time {
		return &m.MergedAt
	}),
	names("pruebas_cambiadas changed_tests",
		"The existing tests, and the files that define a check, which that work changes.",
		func(m *Mission) *[]string { return &m.ChangedTests }).recorded(),
}), subtasksTerm)

var subtasksTerm = document.Term{Name: "subtareas", Aliases: []string{"subtasks", "tareas", "tasks"}, Prose: true}

// SubtaskKeyTable is KeyTable for a subtask.
var SubtaskKeyTable = newTable(func(s *Subtask) *implicit { return &s.Implicit }, slices.Concat([]Key[Subtask]{
	word("id id", "Unique in the mission. By default, made from the name.", func(s *Subtask) *SubtaskID {
		return &s.ID
	}).defaulted(implicitID).recorded(),
}, statusKeys(func(s *Subtask) *Status { return &s.Status }), []Key[Subtask]{
	choice("tipo_bloqueo block_type", "What kind of block it is, which decides what the coordinator does.", blockKinds,
		func(s *Subtask) *BlockKind { return &s.BlockKind }),
	word("iniciada_por started_by", "Who started it, if by a command.", func(s *Subtask) *string {
		return &s.StartedBy
	}).recorded(),
	count("intento attempt", "How many times a command has started it.", func(s *Subtask) *int {
		return &s.Attempt
	}).recorded(),
	word("ejecucion run", "The id of its last run.", func(s *Subtask) *string { return &s.Run }).recorded(),
	word("partner partner", "The partner of its last run. Typed before any, it chooses one.", func(s *Subtask) *string {
		return &s.Partner
	}).recorded(),
	count("rondas rounds", "How many times this review has sent the work back, or this plan was repaired.",
		func(s *Subtask) *int { return &s.Rounds }).recorded(),
	flag("sin_verificar unverified", "It was completed with no check run.", func(s *Subtask) *bool {
		return &s.Unverified
	}).recorded(),
	word("trabajo work", "The commit that its run added to the mission's branch.", func(s *Subtask) *string {
		return &s.Work
	}).recorded(),
	count("fallos failures", "How many attempts have failed since a person last unblocked or reopened it.",
		func(s *Subtask) *int { return &s.Failures }).recorded(),
	prose("ultimo_fallo last_failure", "Why the last attempt failed.", func(s *Subtask) *string {
		return &s.LastFailure
	}).recorded(),
	stamp("reintentar_en retry_at", "It is not ready before this time.", func(s *Subtask) *time.Time {
		return &s.RetryAt
	}),
	names("relevados relieved", "The agents from whom it was taken after they failed.", func(s *Subtask) *[]string {
		return &s.Relieved
	}).recorded(),
	prose("nota note", "What whoever takes it next should know.", func(s *Subtask) *string { return &s.Note }),
	word("confirmada_por confirmed_by", "The person who confirmed a destructive subtask.", func(s *Subtask) *string {
		return &s.ConfirmedBy
	}).recorded(),
	word("casilla checkbox", "What its item in the body's checklist was when the two last agreed.",
		func(s *Subtask) *pairing.Record { return &s.Item }).recorded(),
	prose("resultado result", "What came of it.", func(s *Subtask) *string { return &s.Result }),
	work("tipo type", "The type of work, which decides the default assignee.", func(s *Subtask) *agent.Work {
		return &s.Type
	}),
	member("asignada_a assignee assigned_to asignado_a agente agent", "An agent or a person.", func(s *Subtask) *string {
		return &s.Assignee
	}),
	prose("nombre name title titulo", "The subtask's name.", func(s *Subtask) *string { return &s.Name }),
	prose("descripcion description", "What is to be done.", func(s *Subtask) *string { return &s.Description }),
	prose("accion action", "How it is to be done.", func(s *Subtask) *string { return &s.Action }),
	lines("criterios criteria acceptance_criteria", "What must hold when it is done.", func(s *Subtask) *[]string {
		return &s.Criteria
	}),
	span("estimacion estimate", "How long it should take, as in 30m, 2h or 3d.", func(s *Subtask) *string {
		return &s.Estimate
	}),
	moment("deadline deadline fecha_limite due due_date vence",
		"When it is due. A day alone means the end of that day.", true,
		func(s *Subtask) *time.Time { return &s.Deadline }),
	flag("opcional optional", "The plan can do without it.", func(s *Subtask) *bool { return &s.Optional }),
	subtaskLinks("depende_de depends_on dependencias dependencies", "Subtasks that come first, as sub or mission/sub.",
		func(s *Subtask) *[]string { return &s.DependsOn }),
	names("archivos files", "The files that it touches.", func(s *Subtask) *[]string { return &s.Files }),
	names("tablas tables", "The tables that it touches.", func(s *Subtask) *[]string { return &s.Tables }),
	names("verificar verify checks", "More checks that its work must pass, by name.", func(s *Subtask) *[]string {
		return &s.Verify
	}),
	word("delegada_a delegated_to", "The partner that is to do it.", func(s *Subtask) *string { return &s.DelegatedTo }),
	count("zona zone", "Its partner is chosen as if the budget were in this zone.", func(s *Subtask) *int {
		return &s.Zone
	}),
	flag("fallback_local fallback_local", "A local partner may stand in for one that is down.", func(s *Subtask) *bool {
		return &s.FallbackLocal
	}),
	flag("destructiva destructive", "It waits until a person confirms it.", func(s *Subtask) *bool {
		return &s.Destructive
	}),
	word("padre parent", "The subtask that it was handed over from, or whose plan it adjusts.",
		func(s *Subtask) *SubtaskID { return &s.Parent }).recorded(),
	choice("seguimiento follow_up", "Why it was added to finished work: for cambios, or to bring in the base.", followUps,
		func(s *Subtask) *FollowUp { return &s.FollowUp }).recorded(),
	planning("planifica plans", "Its result is a plan: of the mision, of an ajuste, or of the resto.",
		func(s *Subtask) *Planning { return &s.Plans }).recorded(),
}))

func statusKeys[T any](of func(*T) *Status) []Key[T] {
	return []Key[T]{
		choice("estado status state", "Where it stands.", states, func(t *T) *State {
			return &of(t).State
		}).defaulted(implicitState),
		stamp("iniciada_en started_at", "When it was approved or started.", func(t *T) *time.Time {
			return &of(t).StartedAt
		}),
		prose("bloqueo blocker block blocked_reason", "Why it is blocked.", func(t *T) *string { return &of(t).Block }),
		stamp("bloqueada_en blocked_at", "When it was blocked.", func(t *T) *time.Time { return &of(t).BlockedAt }),
		stamp("completada_en completed_at", "When it was completed.", func(t *T) *time.Time { return &of(t).CompletedAt }),
		stamp("cancelada_en cancelled_at canceled_at", "When it was cancelled.", func(t *T) *time.Time {
			return &of(t).CancelledAt
		}),
	}
}

// SettableKeys lists the keys that "set" takes.
func SettableKeys(subtask bool) []string {
	if subtask {
		return SubtaskKeyTable.settable()
	}
	return KeyTable.settable()
}
