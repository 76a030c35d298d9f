// Package config reads control-mision/config.yaml.
package config

import (
	"cmp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a workspace must read the same on a machine with no zone files

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// Path is where the file is in a workspace.
const Path = "control-mision/config.yaml"

// Format is the newest format of workspace that this program reads.
const Format = 1

// CodeNewerFormat marks the one fault that no earlier config can stand in for.
const CodeNewerFormat document.Code = "newer-format"

// Config is a workspace's settings, with defaults in place.
type Config struct {
	// Branch is where the daemon commits. Empty means any.
	Branch       string
	Coordinator  string
	AutoApproval bool
	Language     i18n.Language
	Calendar     document.Calendar
	Timeouts     Timeouts
	// Retries is how many more attempts follow one that failed.
	Retries int
	People  []Person
	// Persona is the id of the one for agents that name none.
	Persona string

	// Remote is the git remote with which the workspace is kept in step.
	Remote string
	Gitea  Gitea
	Repos  []Repo

	Executor Executor
	// Temporal is the zero value unless it is the executor.
	Temporal Temporal

	Concurrency Concurrency
	// FallbackLocal lets a local partner stand in for one that is down.
	FallbackLocal bool
	Budget        Budget
	// Base is the branch that work starts from and is merged into.
	Base string
	// Merge, Setup and Checks serve every repository that has none of its own.
	Merge  Merge
	Setup  Setup
	Checks Checks
	// Protected are the files that a run may not change.
	Protected Patterns
	// Sandbox is empty if the file has no such key.
	Sandbox      SandboxMode
	SandboxPaths SandboxPaths

	// These are for the diagnostics that only the rest of the catalog can give.
	CoordinatorAt, PersonaAt document.Position
}

// Timeouts are the lengths of time that the daemon waits.
type Timeouts struct {
	// Settle is how long a file must be quiet before a minor edit is committed.
	Settle time.Duration
	// Poll is how often the daemon looks when nothing has woken it.
	Poll time.Duration
	// Attempt is how long an agent may hold a subtask.
	Attempt time.Duration
	// Reply is how long a question may go unanswered.
	Reply time.Duration
	// Silence is how long a run may write nothing.
	Silence time.Duration
	// Hook is how long an event script may run.
	Hook time.Duration
	// Heartbeat is how long a worker may go unheard before its run is given up.
	Heartbeat time.Duration
}

// A Person is someone to whom work can be assigned.
type Person struct {
	Name, Email string
	// Gitea is their account there.
	Gitea string
	// Telegram is their user id there.
	Telegram int64
}

// Default is the config of a file that has only "format".
func Default() *Config {
	return &Config{
		Coordinator: "erwin", CoordinatorAt: document.Top, Language: i18n.Spanish,
		Calendar: document.Calendar{Zone: time.UTC},
		Timeouts: Timeouts{
			Settle: 5 * time.Second, Poll: 30 * time.Second, Attempt: time.Hour, Reply: 10 * time.Minute,
			Silence: 5 * time.Minute, Hook: 30 * time.Second, Heartbeat: time.Minute,
		},
		Retries: 2, Executor: Local, Concurrency: Concurrency{Total: 4, Agent: 2, Partner: 2},
		Budget: Budget{Window: Month, Reserve: 50_000}, Merge: Merge{Method: MergeCommit},
	}
}

// Person finds someone by name or by email, in any case.
func (c *Config) Person(nameOrEmail string) (Person, bool) {
	i := slices.IndexFunc(c.People, func(p Person) bool {
		return document.Squash(p.Name) == document.Squash(nameOrEmail) ||
			p.Email != "" && strings.EqualFold(p.Email, nameOrEmail)
	})
	if i < 0 {
		return Person{}, false
	}
	return c.People[i], true
}

type term = document.Term

var (
	// Keys are the keys of the file.
	Keys = document.NewVocabulary(
		term{Name: "format", Aliases: []string{"formato"}},
		term{Name: "branch", Aliases: []string{"rama"}},
		term{Name: "base"},
		term{Name: "coordinator", Aliases: []string{"coordinador"}},
		term{Name: "approval", Aliases: []string{"aprobacion"}},
		term{Name: "language", Aliases: []string{"idioma"}},
		term{Name: "timezone", Aliases: []string{"zona_horaria"}},
		term{Name: "date_order", Aliases: []string{"orden_fecha"}},
		term{Name: "timeouts", Aliases: []string{"tiempos"}},
		term{Name: "retries", Aliases: []string{"reintentos"}},
		term{Name: "persona"},
		term{Name: "people", Aliases: []string{"personas"}},
		term{Name: "repos", Aliases: []string{"repositorios", "repositories"}},
		term{Name: "concurrency", Aliases: []string{"concurrencia"}},
		term{Name: "fallback_local"},
		term{Name: "budget", Aliases: []string{"presupuesto"}},
		term{Name: "setup", Aliases: []string{"preparacion"}},
		term{Name: "checks", Aliases: []string{"comprobaciones"}},
		term{Name: "merge"},
		term{Name: "protected", Aliases: []string{"protegidos"}},
		term{Name: "sandbox"},
		term{Name: "sandbox_paths"},
		term{Name: "remote", Aliases: []string{"remoto"}},
		term{Name: "gitea"},
		term{Name: "executor", Aliases: []string{"ejecutor"}},
		term{Name: "temporal"},
	)
	// Approvals are the values of "approval", here and in a workflow.
	Approvals = document.NewVocabulary(term{Name: "manual"},
		term{Name: "auto", Aliases: []string{"automatica", "automatico", "automatic"}})

	timeoutKeys = document.NewVocabulary(term{Name: "settle"}, term{Name: "poll"}, term{Name: "attempt"},
		term{Name: "reply"}, term{Name: "silence"}, term{Name: "hook"}, term{Name: "heartbeat"})
	personKeys = document.NewVocabulary(term{Name: "email", Aliases: []string{"correo", "mail"}}, term{Name: "gitea"},
		term{Name: "telegram"})
	// Languages are the values of "language".
	Languages = document.NewVocabulary(
		term{Name: "es", Aliases: []string{"español", "spanish", "castellano", "es-ES", "es-MX"}},
		term{Name: "en", Aliases: []string{"english", "inglés", "en-US", "en-GB"}})
	dateOrders = document.NewVocabulary(term{Name: "dmy", Aliases: []string{"dma", "dd/mm/yyyy"}},
		term{Name: "mdy", Aliases: []string{"mda", "mm/dd/yyyy"}})
)

// Parse reads the file. The config is nil if there is an error.
func Parse(data []byte) (*Config, document.Diagnostics) {
	doc, problems := document.ParseYAML(data, Keys)
	if doc == nil {
		return nil, problems
	}
	r := reader{document.Reader{Diagnostics: problems}}
	fields, _ := r.Fields(doc.Root, Keys)
	if r.Required(fields, "format", doc.Root) != "" {
		format := r.Count(fields["format"])
		switch {
		case format > Format:
			return nil, document.Diagnostics{fields["format"].Error(CodeNewerFormat,
				i18n.Textf("the workspace has format %d, and this program reads up to %d: upgrade mision", format, Format),
				"install a newer mision; nothing was changed")}
		case format == 0 && !r.Diagnostics.Failed():
			r.Invalid(fields["format"], "formats start at 1", `write "format: 1"`)
		}
	}
	c := Default()
	c.Branch = strings.TrimPrefix(r.argument(fields["branch"]), "refs/heads/")
	if name := r.Text(fields["coordinator"]); name != "" {
		c.Coordinator = strings.TrimPrefix(name, "@")
		c.CoordinatorAt = fields["coordinator"].Position
	}
	c.AutoApproval = r.Choice(fields["approval"], Approvals) == "auto"
	c.Language = cmp.Or(i18n.Language(r.Choice(fields["language"], Languages)), c.Language)
	c.Calendar = document.Calendar{
		Zone: r.zone(fields["timezone"]), Order: document.DateOrder(r.Choice(fields["date_order"], dateOrders)),
	}
	timeouts := r.Section(fields["timeouts"], timeoutKeys)
	r.timeout(timeouts["settle"], &c.Timeouts.Settle, 0)
	r.timeout(timeouts["poll"], &c.Timeouts.Poll, 100*time.Millisecond)
	r.timeout(timeouts["attempt"], &c.Timeouts.Attempt, 100*time.Millisecond)
	r.timeout(timeouts["reply"], &c.Timeouts.Reply, 100*time.Millisecond)
	r.timeout(timeouts["hook"], &c.Timeouts.Hook, 100*time.Millisecond)
	r.timeout(timeouts["silence"], &c.Timeouts.Silence, 100*time.Millisecond)
	r.timeout(timeouts["heartbeat"], &c.Timeouts.Heartbeat, time.Second)
	r.runs(fields, c)
	if f := fields["retries"]; !f.Value.Empty() {
		c.Retries = r.Count(f)
	}
	c.Persona, c.PersonaAt = r.Text(fields["persona"]), fields["persona"].Position
	c.Base = r.branch(fields["base"])
	c.Merge = r.merge(fields["merge"])
	c.Remote = r.argument(fields["remote"])
	c.Gitea = r.gitea(fields["gitea"])
	c.Repos = r.repos(fields["repos"])
	c.People = r.people(fields["people"])
	r.executor(fields, c)
	r.sandbox(fields, c)
	if r.Diagnostics.Failed() {
		return nil, r.Diagnostics
	}
	return c, r.Diagnostics
}

type reader struct{ document.Reader }

func (r *reader) timeout(f document.Field, into *time.Duration, least time.Duration) {
	if f.Value.Empty() {
		return
	}
	before := len(r.Diagnostics)
	*into = r.Duration(f)
	if *into < least && len(r.Diagnostics) == before {
		r.Invalid(f, "the time is too short", i18n.Textf("use %s or more", least))
	}
}

func (r *reader) zone(f document.Field) *time.Location {
	name := r.Text(f)
	if name == "" || strings.EqualFold(name, "UTC") {
		return time.UTC
	}
	// "Local" would give each clone its own reading of a deadline.
	for _, spelling := range []string{name, zoneSpelling(name)} {
		if zone, err := time.LoadLocation(spelling); err == nil && spelling != "Local" {
			return zone
		}
	}
	r.Invalid(
		f,
		i18n.Textf("%s is not a time zone", document.Quote(name)),
		"use a name such as Europe/Madrid, America/Bogota or UTC",
	)
	return time.UTC
}

// zoneSpelling turns "america/new york" into "America/New_York".
func zoneSpelling(name string) string {
	letters := []byte(strings.ReplaceAll(document.Fold(name), " ", "_"))
	for i, c := range letters {
		if 'a' <= c && c <= 'z' && (i == 0 || letters[i-1] == '/' || letters[i-1] == '_') {
			letters[i] -= 'a' - 'A'
		}
	}
	return string(letters)
}

func (r *reader) people(f document.Field) []Person {
	var people []Person
	for _, item := range document.Items(f.Value) {
		if item.Kind == document.Scalar {
			for _, name := range r.Names(document.Field{Key: f.Key, Value: item, Position: item.Position}) {
				people = append(people, Person{Name: name})
			}
			continue
		}
		for _, entry := range r.Entries(document.Field{Key: f.Key, Value: item, Position: item.Position}) {
			person := Person{Name: entry.Key}
			if entry.Value.Kind == document.Scalar {
				person.Email = r.Text(entry)
			} else {
				keys := r.Section(entry, personKeys)
				person.Email = r.Text(keys["email"])
				person.Gitea = strings.TrimPrefix(r.Text(keys["gitea"]), "@")
				person.Telegram = int64(r.Count(keys["telegram"]))
			}
			people = append(people, person)
		}
	}
	return people
}
