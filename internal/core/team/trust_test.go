package team_test

import (
	"slices"
	"testing"

	"control-mision/internal/dev/testbed/coretest"

	"control-mision/internal/core/state"
	"control-mision/internal/core/team"
	"control-mision/internal/core/txn"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/trust"
)

const claudeFile = "control-mision/partners/claude/partner.yaml"

func enable(b *coretest.Workspace, name string, enabled bool) {
	b.T.Helper()
	_, err := team.EnablePartner(b.T.Context(), b.Store, state.Caller{}, name, enabled)
	testbed.Must(b.T, err)
}

func wantUntrusted(b *coretest.Workspace, want ...string) []trust.Change {
	b.T.Helper()
	s, err := b.Store.Read(b.T.Context())
	testbed.Must(b.T, err)
	var got []string
	for _, change := range s.Untrusted() {
		got = append(got, change.Name)
	}
	if !slices.Equal(got, want) {
		b.T.Fatalf("untrusted: got %q, want %q", got, want)
	}
	return s.Untrusted()
}

func TestEnablingTrustsOnlyItsOwnEdit(t *testing.T) {
	for _, line := range []string{
		"tier: premium\ncommand: [./other.sh]", "tier: premium\nargs: [--other]",
		"tier: premium\nenv: [AWS_SECRET_ACCESS_KEY]",
		"tier: local", "tier: premium\nmodel: other", "tier: premium\nprice: {in: 0, out: 0}",
	} {
		t.Run(line, func(t *testing.T) {
			b := coretest.New(t)
			enable(b, "claude", true)
			wantUntrusted(b)
			b.Edit(claudeFile, "tier: premium", line)
			b.Commit("Tune the partner")
			enable(b, "claude", true)
			wantUntrusted(b, "partner claude")
			enable(b, "claude", false)
			wantUntrusted(b)
			enable(b, "claude", true)
			testbed.Must(t, txn.Trust(t.Context(), b.Store, state.Caller{}, wantUntrusted(b, "partner claude")))
			enable(b, "claude", false)
			enable(b, "claude", true)
			wantUntrusted(b)
		})
	}
}

func TestAPartnerAddedHereIsTrustedAndOneThatArrivedIsNot(t *testing.T) {
	b := coretest.New(t)
	_, err := team.AddPartner(t.Context(), b.Store, state.Caller{},
		partner.Partner{Name: "mine", Kind: partner.Command, Command: []string{"./mine.sh"}})
	testbed.Must(t, err)
	wantUntrusted(b)
	b.Write("control-mision/partners/theirs/partner.yaml", "kind: command\ncommand: [./theirs.sh]\n")
	b.Commit("Add a partner")
	enable(b, "mine", true)
	enable(b, "theirs", true)
	wantUntrusted(b, "partner theirs")
}

func TestConfiguringTrustsOnlyWhatItWrote(t *testing.T) {
	b := coretest.New(t)
	const file = "control-mision/config.yaml"
	b.Write(file, b.Read(file)+"gitea: {url: https://other.example.com, repo: a/b}\nprotected: [x]\n")
	b.Commit("Change the config")
	repo := txn.Setting{Keys: []string{"gitea", "repo"}, Value: "c/d"}
	_, err := txn.Configure(t.Context(), b.Store, state.Caller{}, "connect", repo)
	testbed.Must(t, err)
	wantUntrusted(b, "config: gitea", "config: protected")
	_, err = txn.Configure(t.Context(), b.Store, state.Caller{}, "connect", repo,
		txn.Setting{Keys: []string{"gitea", "url"}, Value: "https://git.example.com"})
	testbed.Must(t, err)
	wantUntrusted(b, "config: protected")
}

// The text is what the first release recorded. A key that a later one adds must not change it.
func TestARecordOfTheFirstReleaseStaysValid(t *testing.T) {
	b := coretest.New(t)
	b.Write(claudeFile, "enabled: true\ncommand: [./claude]\n")
	recorded := "{\n \"name\": \"claude\",\n \"kind\": \"claude\",\n \"enabled\": true,\n \"tier\": \"premium\",\n" +
		" \"command\": [\n  \"./claude\"\n ]\n}\n"
	testbed.Must(t, trust.Accept(b.Store.Workspace.Root, []trust.Change{{Name: "partner claude", After: recorded}}))
	wantUntrusted(b)
}
