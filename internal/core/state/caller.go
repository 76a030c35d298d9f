package state

import (
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// These variables tell a running agent's own mision calls which run, workspace and agent they belong to.
const (
	RunVariable       = "MISION_RUN"
	WorkspaceVariable = "MISION_WORKSPACE"
	ActorVariable     = "MISION_AS"
)

// A Caller is who asks for a change. The zero value is git's user.
type Caller struct {
	// Name is an agent's or a person's, as it was typed.
	Name string
	// Run is set when the caller is a running agent, which may do only a few things, and only in its own name.
	Run Run
}

// A Run identifies the run from which an agent calls.
type Run struct{ ID, Agent, Workspace string }

// As is the caller with a name, outside any run.
func As(name string) Caller { return Caller{Name: name} }

// RunFromEnv gives the run that started this process, or the zero value.
// It stops mistakes: an agent that unsets the variables is only stopped by an operating-system sandbox.
func RunFromEnv(getenv func(string) string) Run {
	if getenv(RunVariable) == "" {
		return Run{}
	}
	return Run{ID: getenv(RunVariable), Agent: getenv(ActorVariable), Workspace: getenv(WorkspaceVariable)}
}

// InRun reports whether the caller is a running agent.
func (c Caller) InRun() bool { return c.Run.ID != "" }

// NotInRun refuses a running agent something that only a person may do.
func (c Caller) NotInRun(what i18n.Text) error {
	if c.InRun() {
		return mission.Refuse("ask a person: mision task block TASK --reason \"…\"", "a running agent cannot %s", what)
	}
	return nil
}

// An Actor is who a commit is by.
type Actor struct {
	Name   string
	Author gitrepo.Identity
}

// ActorNamed resolves a name. With none, it is git's user.
func (s *View) ActorNamed(name string) Actor {
	user, _ := s.Workspace.User()
	name = document.Shorten(strings.TrimPrefix(name, "@"), 100)
	if name == "" {
		return Actor{s.NameOf(user), user}
	}
	name, _ = s.Member(name)
	if s.Agents.Named(name) == nil && name == s.NameOf(user) {
		return Actor{name, user}
	}
	if person, ok := s.Config.Person(name); ok && person.Email != "" {
		return Actor{name, gitrepo.Identity{Name: name, Email: person.Email}}
	}
	// The domain is reserved, so the address is nobody's.
	return Actor{name, gitrepo.Identity{Name: name, Email: document.Slug(name, 60) + "@mision.invalid"}}
}

// NameOf gives the name by which the workspace knows a git identity.
func (s *View) NameOf(who gitrepo.Identity) string {
	for _, word := range []string{who.Email, who.Name} {
		if person, ok := s.Config.Person(word); ok {
			return person.Name
		}
	}
	return document.OneLine(who.Name)
}

// ActorName is the name in which a caller would act.
func (s *View) ActorName(caller Caller) string { return s.ActorNamed(caller.Name).Name }

// CurrentNames returns a function that gives the name which someone has now. It is MemberOrUser, but also knows git's
// user by the name that they acted under before they were among the people.
func (s *View) CurrentNames() func(string) string {
	user, _ := s.Workspace.User()
	former, current := document.OneLine(user.Name), s.NameOf(user)
	return func(name string) string {
		member, known := s.MemberOrUser(name)
		if !known && name == former {
			return current
		}
		return member
	}
}
