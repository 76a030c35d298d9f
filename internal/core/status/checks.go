package status

import (
	"context"
	"fmt"
	"strings"

	"control-mision/internal/core/state"
	"control-mision/internal/execution/proof"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// MayRunChecks refuses while the setup or the checks are not trusted on this machine.
func MayRunChecks(s *state.View) error {
	if t := s.TrustState(); !t.Holds(state.SettingChecks) || !t.Holds(state.SettingSetup) {
		return mission.Refuse(`"mision trust" shows the change`,
			"the setup or the checks are not trusted on this machine yet")
	}
	if !s.TrustState().Holds(state.SettingSandbox) {
		return mission.Refuse(`"mision trust" shows the change`, "the sandbox's settings are not trusted on this machine yet")
	}
	return nil
}

// checkProof says what is known of each repository's checks without running them, and points to the command that does.
func checkProof(ctx context.Context, s *state.View) (checkups []Finding) {
	for _, name := range s.Config.RepoNames() {
		repo, _ := s.Config.Repo(name) // the name is the config's own
		of := ""
		if name != "" {
			of = " of " + name
		}
		if len(repo.Checks) > 0 || s.Planning().HasCode() {
			status, message, hint := proofHealth(ctx, repo, of)
			checkups = append(checkups, Finding{"checks", status, message, hint})
		}
	}
	return checkups
}

func proofHealth(ctx context.Context, repo config.Repo, of string) (status Health, message, hint string) {
	const try = `"mision check" runs the setup and the checks on a clean checkout`
	if len(repo.Checks) == 0 {
		return Warning, "the code" + of +
			" has no checks, so agents' work on it is unverified", `add some under "checks" in ` + config.Path + "; " + try
	}
	// An earlier "mision init" proposed this, whatever the project had.
	if check, ok := repo.Checks.Named("npm-test"); ok && strings.Contains(check.String(), "--no-package-lock") {
		return Warning, "the check npm-test" + of +
				" installs without the lockfile, and so may test other versions than yours",
			`have it run only "npm test", and add "setup: {run: [npm, ci], when: [package-lock.json]}"; ` + try
	}
	commands := []config.Command{repo.Setup.Command}
	for _, check := range repo.Checks {
		commands = append(commands, check.Command)
	}
	for _, command := range commands {
		if len(command.Run) == 0 {
			continue
		}
		if program := proof.Program(command); !proof.InCheckout(program) && !proof.Installed(ctx, command, "") {
			return Warning, fmt.Sprintf(
				"%q needs the program %s, which is not installed",
				command,
				program,
			), "install it; " + try
		}
	}
	return Healthy, mission.Plural(len(repo.Checks), "check") + of + "; " + try, ""
}
