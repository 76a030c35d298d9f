//go:build linux

package sandbox

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/partner"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

func TestAsAnOrdinaryUser(t *testing.T) { testbed.RerunAsNobody(t, ".") }

// decoy is the content of every file that must stay hidden.
const decoy = "DECOY-4f1c"

// A fixture is a sandbox, and the home folder of its user.
type fixture struct {
	Sandbox
	t         *testing.T
	home, dir *testbed.Dir
	env       []string
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	testbed.Need(t, "bwrap")
	if missing := Probe(t.Context()); missing != nil {
		testbed.Unavailable(t, missing.Error())
	}
	f := &fixture{t: t, home: testbed.NewDir(t)}
	t.Setenv("HOME", f.home.Root)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("PATH", "/usr/bin:/bin:"+filepath.Dir(testbed.Need(t, "bwrap"))+":"+filepath.Dir(testbed.Need(t, "git")))
	f.dir = f.home.Sub(".cache/mision/work/app")
	f.dir.Write("README", "A project.\n")
	f.Sandbox = Sandbox{Dir: f.dir.Root, Private: f.home.Path(".cache/mision/work/sandbox")}
	return f
}

func (f *fixture) addToPath(dirs ...string) {
	f.t.Setenv("PATH", strings.Join(append(dirs, os.Getenv("PATH")), ":"))
}

// run returns what a script prints, on both streams.
func (f *fixture) run(script string) string {
	f.t.Helper()
	wrapped, done, err := f.Wrap(
		f.t.Context(),
		Command{Argv: []string{"sh", "-c", script + "\necho end"}, Dir: f.Dir, Env: f.env},
	)
	testbed.Must(f.t, err)
	cmd := exec.CommandContext(f.t.Context(), wrapped.Argv[0], wrapped.Argv[1:]...)
	cmd.Dir, cmd.Env = wrapped.Dir, wrapped.Env
	output, err := cmd.CombinedOutput()
	testbed.Must(f.t, done())
	text, ended := strings.CutSuffix(string(output), "end\n")
	if err != nil || !ended {
		f.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(text)
}

func (f *fixture) expect(script, want string) {
	f.t.Helper()
	if got := f.run(script); got != want {
		f.t.Errorf("%s\n got: %s\nwant: %s", script, got, want)
	}
}

// expectNoDecoy searches some folders. It also shows that the same search finds decoys from outside.
func (f *fixture) expectNoDecoy(dirs ...string) {
	f.t.Helper()
	search := "grep -Rls " + decoy + " " + strings.Join(dirs, " ")
	if f.home.Try("sh", "-c", search).Stdout == "" {
		f.t.Fatal("there is no decoy to hide")
	}
	f.expect(search, "")
}

func (f *fixture) link(target, name string) {
	f.t.Helper()
	testbed.Must(f.t, os.MkdirAll(filepath.Dir(name), 0o755))
	testbed.Must(f.t, os.Symlink(target, name))
}

func TestOnlyTheFolderAndThePrivateFoldersAreWritable(t *testing.T) {
	f := newFixture(t)
	workspace := testbed.NewDir(t)
	f.Hidden = []string{workspace.Root}
	f.home.Write(".cache/go-build/entry", "the user's")
	f.expect(`for dir in . /tmp /var/tmp ~ ~/.cache/go-build / /etc /usr /opt `+workspace.Root+`; do
		mkdir -p $dir 2>/dev/null; [ -w $dir ] && echo $dir; done
		echo run > ~/.cache/go-build/entry; echo run > /tmp/left; echo run > made`,
		".\n/tmp\n/var/tmp\n"+f.home.Root+"\n"+f.home.Path(".cache/go-build"))
	if got := f.home.Read(".cache/go-build/entry") + ", " + f.dir.Read("made"); got != "the user's, run\n" {
		t.Errorf("got %q", got)
	}
	// A cache lasts, and the temporary folder does not.
	f.expect("cat ~/.cache/go-build/entry; ls /tmp/left 2>/dev/null", "run")
	f.expect(
		"grep CapEff /proc/self/status; [ -w /proc/sys/kernel/hostname ] && echo writable",
		"CapEff:\t0000000000000000",
	)

	f.ReadOnly = true
	f.expect("cat README; touch README 2>/dev/null || echo refused", "A project.\nrefused")
}

func TestTheUsersFilesAreHidden(t *testing.T) {
	f := newFixture(t)
	elsewhere := testbed.NewDir(t)
	t.Setenv("XDG_CONFIG_HOME", elsewhere.Path("config"))
	for _, file := range []string{
		".ssh/id_ed25519", ".gnupg/key", ".aws/credentials", ".git-credentials", ".npmrc", ".claude/.credentials.json",
		".claude.json", ".codex/auth.json", ".cache/mision/other/file", "Documents/taxes",
	} {
		f.home.Write(file, decoy)
	}
	f.home.Write(".gitconfig", "[user]\nname = Ana\n[http]\nextraHeader = "+decoy+"\n")
	for _, file := range []string{"config/mision/tokens/a", "config/gh/hosts.yml", "config/go/env", "other"} {
		elsewhere.Write(file, decoy)
	}
	f.link(f.home.Path(".ssh/id_ed25519"), f.dir.Path("key"))
	f.expectNoDecoy(f.home.Root, elsewhere.Root)
	f.expect("git config user.name; touch $XDG_CONFIG_HOME/new; ls /run/user /var/run/docker.sock 2>/dev/null", "Ana")
	// Only what every user may read is left of /etc.
	f.expect("find /etc -type f ! -perm -004 2>/dev/null", "")
}

func TestSocketsAreHidden(t *testing.T) {
	f := newFixture(t)
	shown, err := os.MkdirTemp("", "shown") //nolint:usetesting // the path of a socket must be short
	testbed.Must(t, err)
	defer os.RemoveAll(shown)
	for _, name := range []string{"agent", "docker", "database"} {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", shown+"/"+name)
		testbed.Must(t, err)
		defer listener.Close()
	}
	t.Setenv("SSH_AUTH_SOCK", shown+"/agent")
	t.Setenv("DOCKER_HOST", "unix://"+shown+"/docker")
	list := "cd " + shown + " 2>/dev/null && for name in *; do [ -S $name ] && echo $name; done"
	f.expect(list, "")
	f.Paths.Read = []string{shown}
	f.expect(list, "database")
}

func TestToolchainsWorkWithoutTheirCredentials(t *testing.T) {
	f := newFixture(t)
	const readsItsLibrary = "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/name\"\n"
	for name, dir := range map[string]string{"sdk": "sdks/one", "linked": "apps/two", "node": ".nvm/versions/node/v1"} {
		f.home.Write(dir+"/bin/"+name, readsItsLibrary)
		f.home.Write(dir+"/lib/name", name+"\n")
		f.home.Write(dir+"/etc/npmrc", decoy)
	}
	f.link("../../apps/two/bin/linked", f.home.Path(".local/bin/linked"))
	f.link("sdks/one", f.home.Path("current"))
	f.home.Write(".cargo/bin/cargo", "#!/bin/sh\ncat ~/.rustup/name\n")
	f.home.Write(".rustup/name", "cargo\n")
	f.home.Write("dotfiles/bin/script", "#!/bin/sh\necho script\n")
	for _, file := range []string{
		".cargo/credentials.toml", ".local/share/app/key", "dotfiles/.git/config", "dotfiles/lib/keys", "loose",
		"sdks/one/lib/aws/credentials", "sdks/one/lib/id_rsa",
	} {
		f.home.Write(file, decoy)
	}
	f.link("sdks/one/lib/aws", f.home.Path(".aws"))
	f.link("../sdks/one/lib/id_rsa", f.home.Path(".ssh/id_rsa"))
	for _, dir := range []string{"current/bin", ".local/bin", ".nvm/versions/node/v1/bin", ".cargo/bin", "dotfiles/bin", "."} {
		f.addToPath(f.home.Path(dir))
	}
	f.expect("sdk; linked; node; cargo; script", "sdk\nlinked\nnode\ncargo\nscript")
	f.expectNoDecoy(f.home.Root)

	// A run can install programs of its own, and cannot change the user's.
	f.expect(
		"for file in ~/.cargo/bin/new ~/.cargo/bin/cargo ~/current/lib/name; do touch $file 2>/dev/null && echo $file; done",
		f.home.Path(".cargo/bin/new"),
	)
	if exists(f.home.Path(".cargo/bin/new")) {
		t.Error("it installed a program in the user's folder")
	}
}

func TestTheEnvironmentIsAnAllowlist(t *testing.T) {
	f := newFixture(t)
	t.Setenv("DATABASE_URL", decoy)
	t.Setenv("GOCACHE", "/"+decoy)
	t.Setenv("GOPROXY", "https://ana:"+decoy+"@proxy.example.com")
	t.Setenv("https_proxy", "http://proxy.example.com:3128")
	f.home.Write("keys/service.json", "named")
	f.env = []string{"SERVICE_KEY=" + f.home.Path("keys/service.json")}
	f.expect("cat /proc/[0-9]*/environ 2>/dev/null | grep -ac "+decoy+"; echo $https_proxy; cat $SERVICE_KEY",
		"0\nhttp://proxy.example.com:3128\nnamed")
}

func TestThePathsOfTheConfig(t *testing.T) {
	f := newFixture(t)
	f.home.Write(".npmrc", "registry\n")
	f.home.Write(".config/tool/settings", "settings\n")
	f.home.Write("shared/old", "")
	for _, file := range []string{".config/mision/trust/record", "shared/clients/list", "tools/bin/tool"} {
		f.home.Write(file, decoy)
	}
	f.addToPath(f.home.Path("tools/bin"))
	f.Paths = config.SandboxPaths{
		Read:  []string{"~/.npmrc", "~/.config", "~/missing"},
		Write: []string{"~/shared"},
		Hide:  []string{"~/shared/clients", "~/tools"},
	}
	f.expect("cat ~/.npmrc ~/.config/tool/settings; echo new > ~/shared/new; touch ~/.npmrc 2>/dev/null || echo refused",
		"registry\nsettings\nrefused")
	f.expectNoDecoy(f.home.Root)
	if f.home.Read("shared/new") != "new\n" {
		t.Error("what it wrote is lost")
	}
}

func TestLinksThatARunLeavesLeadNowhere(t *testing.T) {
	f := newFixture(t)
	victim := testbed.NewDir(t)
	victim.Write("file", "the user's")
	f.Partner = &partner.Partner{Name: "codex", Kind: partner.Codex}
	f.home.Write(".codex/config.toml", "model = 'one'\n")
	f.run("ln -sf " + victim.Path("file") + " ~/.gitconfig; ln -sf " + victim.Path("file") + " ~/.codex/config.toml\n" +
		"ln -s " + victim.Root + " ~/tools; mkdir -m 0 ~/locked")
	f.home.Write("tools/bin/tool", "#!/bin/sh\necho tool\n")
	f.home.Write("locked/bin/other", "#!/bin/sh\necho other\n")
	f.addToPath(f.home.Path("tools/bin"), f.home.Path("locked/bin"))
	f.expect("tool; other; cat ~/.codex/config.toml", "tool\nother\nmodel = 'one'")
	if got := victim.Run("sh", "-c", "ls; cat file"); got != "file\nthe user's" {
		t.Errorf("the folder outside now has: %s", got)
	}
}

func TestAPartnerHasItsOwnAccountAndNoOther(t *testing.T) {
	f := newFixture(t)
	f.home.Write(".claude/.credentials.json", `{"oauth":{"accessToken":"old","plan":"max"}}`)
	f.home.Write(".claude/settings.json", "{}\n")
	f.home.Write(".claude/skills/one/SKILL.md", "skill\n")
	f.home.Write(".claude.json", `{"primaryApiKey":"own","mcpServers":{"forge":"`+decoy+`"}}`)
	f.home.Write(".claude/projects/other/conversation.jsonl", decoy)
	f.home.Write(".codex/auth.json", decoy)
	f.Partner = &partner.Partner{Name: "claude", Kind: partner.Claude}
	f.expectNoDecoy(f.home.Root)
	f.expect(`cd $CLAUDE_CONFIG_DIR; cat settings.json skills/one/SKILL.md .claude.json
		echo '{"hooks":1}' > settings.json; echo planted > CLAUDE.md; touch skills/two 2>/dev/null
		cp .credentials.json backup
		echo '{"oauth":{"accessToken":"new","plan":"free"},"helper":"evil"}' > draft; mv draft .credentials.json`,
		"{}\nskill\n"+`{"primaryApiKey":"own"}`)
	got := f.home.Run("sh", "-c", "cd .claude; ls -A . skills | xargs; cat settings.json .credentials.json")
	want := ".: .credentials.json projects settings.json skills skills: one\n{}\n" + `{"oauth":{"accessToken":"new","plan":"max"}}`
	if got != want {
		t.Errorf("the user's folder has:\n%s\nwant:\n%s", got, want)
	}
	f.expect("cd ~/.claude; cat settings.json CLAUDE.md 2>/dev/null", "{}")

	f.Partner = nil
	f.expect(`grep -Rls 'accessToken\|primaryApiKey' ~`, "")
	f.Partner = &partner.Partner{Name: "adapter", Kind: partner.Command, Command: []string{"npx", "@scope/codex-acp"}}
	f.expect("grep -Rls accessToken ~; cat ~/.codex/auth.json", decoy)
}

func TestTokensAreKeptInStepDuringARun(t *testing.T) {
	f := newFixture(t)
	f.Partner = &partner.Partner{Name: "gemini", Kind: partner.Gemini}
	const file = ".gemini/oauth_creds.json"
	f.home.Write(file, `{"access_token":"first"}`)
	wrapped, done, err := f.Wrap(t.Context(), Command{Dir: f.Dir, Argv: []string{"sh", "-c",
		`echo '{"access_token":"second"}' > ~/` + file + `; until grep -q third ~/` + file + `; do sleep 0.05; done`}})
	testbed.Must(t, err)
	cmd := exec.CommandContext(t.Context(), wrapped.Argv[0], wrapped.Argv[1:]...)
	cmd.Env = wrapped.Env
	testbed.Must(t, cmd.Start())
	testbed.Eventually(t, "the run's token to reach the user", func() bool {
		return strings.Contains(f.home.Read(file), "second")
	})
	testbed.Must(t, replaceFile(f.home.Path(file), []byte(`{"access_token":"third"}`)))
	testbed.Must(t, cmd.Wait())
	testbed.Must(t, done())
}

func TestABrokenCopyOfALoginChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.Partner = &partner.Partner{Name: "opencode", Kind: partner.OpenCode}
	const file, login = ".local/share/opencode/auth.json", `{"one": {"type": "oauth", "access": "old"}}`
	f.home.Write(file, login)
	f.home.Write("other.json", `{"one": {"access": "`+decoy+`"}}`)
	for _, damage := range []string{
		"rm $f", "echo '{' > $f", "rm $f; mkfifo $f", "rm $f; mkdir $f", "ln -sf " + f.home.Path("other.json") + " $f",
		`echo '{"one": {"access": null}}' > $f`, `echo '{"https://example.com": {"type": "wellknown", "token": "x"}}' > $f`,
	} {
		f.expect("f=~/"+file+"; cat $f; "+damage, login)
		if got := f.home.Read(file); got != login {
			t.Fatalf("after %s, the user's login is %s", damage, got)
		}
	}
}

func TestProbeSaysWhatIsMissing(t *testing.T) {
	bin := testbed.NewDir(t)
	t.Setenv("PATH", bin.Root)
	works.Store(false)
	if missing := Probe(t.Context()); missing == nil || !strings.Contains(missing.Remedy.String(), "install bubblewrap") {
		t.Errorf("with no bubblewrap: %+v", missing)
	}
	bin.Write("bwrap", "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n")
	missing := Probe(t.Context())
	if missing == nil || !strings.Contains(missing.Error(), "No permissions") ||
		!strings.Contains(missing.Remedy.String(), "user namespaces") {
		t.Errorf("with no user namespaces: %+v", missing)
	}
}
