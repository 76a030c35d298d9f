package control

import (
	"slices"

	"control-mision/internal/agent"
	"control-mision/internal/config"
	"control-mision/internal/document"
	"control-mision/internal/mission"
)

// checksFor lists the checks of a subtask's type, and those that it names. A mission can name a check, and never define one.
func checksFor(c *config.Config, sub *mission.Subtask) (checks []config.Check, err error) {
	for _, name := range sub.Verify {
		if _, ok := c.Check(name); !ok {
			return nil, mission.Refuse(`define it under "checks" in control-mision/config.yaml, or remove it from verificar`, "there is no check %s", document.Quote(name))
		}
	}
	for _, check := range c.Checks {
		if slices.ContainsFunc(check.Types, func(t string) bool { return agent.ParseWork(t) == sub.Type }) ||
			slices.ContainsFunc(sub.Verify, func(name string) bool { return document.Fold(name) == document.Fold(check.Name) }) {
			checks = append(checks, check)
		}
	}
	return checks, nil
}
