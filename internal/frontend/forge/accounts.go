package forge

import (
	"strings"

	"control-mision/internal/rules/config"
)

// canWrite reports whether a user has write access. Only what such users do has an effect on missions.
func (r *repoPoll) canWrite(user User) (bool, error) {
	if can, ok := r.writers[user]; ok {
		return can, nil
	}
	can, err := r.client.CanWrite(user)
	if err == nil {
		r.writers[user] = can
	}
	return can, err
}

// actor is the name of an account in the workspace. An account is not the agent whose name it shares, nor a person who
// has another account.
func (p *poll) actor(user User) string {
	for _, person := range p.config.People {
		if strings.EqualFold(person.Gitea, user.Name) {
			return person.Name
		}
	}
	if person, _ := p.config.Person(user.Name); person.Gitea != "" || p.view.IsAgent(user.Name) {
		return user.Name + " (Gitea)"
	}
	return user.Name
}

// accountOf is the reverse of actor: a person's account in the config or, failing that, one of that very name which has
// taken part in a repository. It is empty for an agent, and for anyone else.
func (p *poll) accountOf(name string) string {
	if name == "" || p.view.IsAgent(name) {
		return ""
	}
	// An account's name is valid if it can own a repository. Any other text could mention more than one.
	if person, _ := p.config.Person(name); config.Slug(person.Gitea + "/x").Valid() {
		return person.Gitea
	}
	for _, r := range p.repos {
		if user, ok := r.accounts[strings.ToLower(strings.TrimSuffix(name, " (Gitea)"))]; ok && p.actor(user) == name {
			return user.Name
		}
	}
	return ""
}

// firstAccount is that of the first of the people who has one, or "".
func (p *poll) firstAccount() string {
	for _, person := range p.config.People {
		if account := p.accountOf(person.Name); account != "" {
			return account
		}
	}
	return ""
}
